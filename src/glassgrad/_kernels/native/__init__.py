"""Whether there is native code at all, and the pool of memory for results."""
