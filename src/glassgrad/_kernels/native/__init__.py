"""Machine code, and the pools of threads and memory that it runs on.

`compiler`, `buffers` and `walks` are plain Python. The other modules need Numba, so
nothing imports them but `compiler.load`.
"""
