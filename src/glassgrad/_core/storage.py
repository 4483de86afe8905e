"""One allocation, as the tensors that share it see it."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from glassgrad._core.layout import address, element_strides, span, strided
from glassgrad._core.sites import Site
from glassgrad._core.types import Array

if TYPE_CHECKING:  # It holds these for the graph, and never calls them.
    from glassgrad._graph.journal import Journal
    from glassgrad._graph.rebuilt import Origin
    from glassgrad._graph.staleness import Updates


class Storage:
    """Memory and its version counter, shared by a tensor, its views and its `detach()`.

    Every op makes one, so all but `array` are class defaults until something sets them.
    """

    array: Array  # the first tensor on this memory
    version = 0
    inference = False
    # NumPy or DLPack can reach the memory, and so write to it unseen.
    exported = False
    last_write: Site | None = None
    # Set where a write may be lost, as on a copy made by indexing. It is called before each.
    on_write: Callable[[Storage, Site], None] | None = None
    rebuilt_from: Origin | None = None

    # `.data` counts versions apart, so it gets a Storage of its own, whose `owner` is the first.
    owner: Storage | None = None
    # One more Storage, with no tensor, has the journal of all those aliases.
    for_aliases: Storage | None = None
    is_saved_alias = False
    last_hidden_write: Site | None = None

    # Saved values hold the journal. It is held here too until the first write, then only weakly.
    journal: Journal | None = None
    weak_journal: weakref.ref[Journal] | None = None
    retired_journals: weakref.WeakSet[Journal] | None = None
    needs_opening = False

    gradient_rank: float = 0  # when a leaf here last received a gradient
    # The leaves here that have had a gradient since the last write. None if none ever had one.
    awaiting_update: set[weakref.ref[Updates]] | None = None
    written = 0  # elements overwritten since the first gradient

    def alias(self) -> Storage:
        """The same memory under a version counter of its own."""
        alias = Storage()
        alias.array = self.array
        alias.owner = self.owner or self
        alias.inference = self.inference
        alias.needs_opening = True
        return alias

    def flat(self) -> Array:
        """All the memory, as one dimension."""
        array = self.array
        if array.flags.c_contiguous:
            return array.reshape(-1)
        return strided(array, (span(array.shape, element_strides(array)),), (1,))

    @property
    def nbytes(self) -> int:
        return self.flat().nbytes

    def byte_offset(self, array: Array) -> int:
        return address(array) - address(self.array)
