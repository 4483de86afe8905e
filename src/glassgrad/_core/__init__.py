"""Errors, dtypes, devices, thread state, Storage and Tensor."""
