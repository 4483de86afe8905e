"""Array in, array out. Each module here is a family: its NumPy version, and when to go native."""
