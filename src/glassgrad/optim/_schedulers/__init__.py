"""The schedules, by kind. Their attribute names are the keys of PyTorch checkpoints."""
