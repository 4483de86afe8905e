"""opt_einsum, which `einsum` does not use."""

__all__ = ["enabled", "is_available", "strategy"]

enabled = False
strategy: str | None = None


def is_available() -> bool:
    """Return False."""
    return False
