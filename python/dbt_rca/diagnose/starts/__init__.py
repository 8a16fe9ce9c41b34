"""Where a diagnosis begins: the walk or the experiments that fit a failure."""
