"""Arithmetic, reductions, products and transforms."""
