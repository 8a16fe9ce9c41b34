"""Where a change is: the few segments, of up to three columns each, that hold it."""
