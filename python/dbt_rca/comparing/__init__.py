"""What a change to the code does to the data, by replaying both versions on the same rows."""
