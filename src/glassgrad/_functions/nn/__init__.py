"""The functions of neural networks that have a top-level name."""
