"""Functions on tensors that are built from table ops, or that give one its public signature."""
