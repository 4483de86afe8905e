"""glassgrad beside PyTorch, on the scripts in `workloads/`. Run `python -m benchmarks -h`."""
