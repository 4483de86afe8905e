"""The rest of Tensor: its history, memory, conversions, text and pickles."""
