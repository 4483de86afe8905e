"""Public functions: their signatures and checks, and those that are built from several ops."""
