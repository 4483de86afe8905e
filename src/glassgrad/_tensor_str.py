"""The parts of printing that libraries borrow, under PyTorch's private names."""

from glassgrad._tensor import printing

PRINT_OPTS = printing._options
_tensor_str = printing.describe


def _add_suffixes(tensor_str: str, suffixes: list[str], indent: int, force_newline: bool) -> str:
    return printing.with_details(tensor_str, suffixes, indent, force_newline)
