"""`quarantine` and `release`, by hand and unattended, and what a run says of them."""
