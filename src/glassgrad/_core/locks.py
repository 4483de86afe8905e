"""Locks that are safe at module level."""

from __future__ import annotations

import os
import threading


def process_lock() -> threading.RLock:
    """A re-entrant lock that a forked child finds open, whichever thread held it at the fork."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]
    return lock
