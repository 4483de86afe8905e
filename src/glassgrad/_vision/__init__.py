"""The operators of the compiled libraries of torchvision. Importing a module defines them."""
