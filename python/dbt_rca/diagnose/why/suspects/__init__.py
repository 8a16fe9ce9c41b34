"""Each module looks for one kind of fault, and proposes it with a cure. None decides."""
