"""Changes to tables that keep history. A row stays unless it is shown to come from the fault."""
