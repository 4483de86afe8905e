"""Batching: an interceptor for each `vmap`, which runs every op once for all the slices."""
