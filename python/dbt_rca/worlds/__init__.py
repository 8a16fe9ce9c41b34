"""What the warehouse would hold with other data or code. Every world is only a query."""
