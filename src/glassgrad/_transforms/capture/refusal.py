"""Why a call runs eagerly."""

from __future__ import annotations

from glassgrad._core.interrupts import is_from_signal
from glassgrad._core.sites import Site


class Refusal(Exception):
    """A call cannot be replayed. It never reaches the user, whose function just runs as it is."""

    def __init__(self, cause: str, repair: str, site: Site | None = None) -> None:
        super().__init__(cause)
        self.cause, self.repair, self.site = cause, repair, site


class Retry(Exception):
    """The call was not like the one before it. The next may be like this one."""


class TooSmall(Refusal):
    """A replay would cost as much as the call."""


class Miss(Exception):
    """A replay has met other values than it was made for, and has changed nothing."""

    def __init__(self, cause: str, site: Site | None = None) -> None:
        super().__init__(cause)
        self.cause, self.site = cause, site


MOVE_OUT = "Move that out of the compiled function."
# What capturing can meet where the plain call would not: no memory, objects nested too deeply, or
# a dict that another thread is changing.
MISHAPS = (MemoryError, RuntimeError)


def refusal_for(error: Exception) -> Refusal:
    if is_from_signal(error):
        raise error
    return Refusal(f"capturing it gave {error!r}", "Compile a smaller part.")
