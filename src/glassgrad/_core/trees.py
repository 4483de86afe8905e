"""Nested tuples, lists and dicts, taken apart into leaves and put together again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any


def _children(tree: Any) -> list[Any] | None:
    if isinstance(tree, dict):
        return list(tree.values())
    return list(tree) if isinstance(tree, tuple | list) else None


def leaves(tree: Any) -> list[Any]:
    children = _children(tree)
    return [tree] if children is None else [leaf for child in children for leaf in leaves(child)]


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    children = _children(tree)
    if children is None:
        return function(tree)
    mapped = [map_leaves(function, child) for child in children]
    if isinstance(tree, defaultdict):
        return defaultdict(tree.default_factory, zip(tree, mapped))
    if isinstance(tree, dict):
        return type(tree)(zip(tree, mapped))
    return getattr(type(tree), "_make", type(tree))(mapped)


def rebuild(like: Any, values: Iterable[Any]) -> Any:
    """A tree with the structure of `like`, and `values` as its leaves."""
    remaining = iter(values)
    return map_leaves(lambda _: next(remaining), like)


def aligned(tree: Any, like: Any, spread: bool = False) -> list[Any] | None:
    """The leaf of `tree` that belongs to each leaf of `like`, or None if their structures differ.

    With `spread`, a leaf of `tree` may stand for a whole branch of `like`.
    """
    mine, theirs = _children(tree), _children(like)
    if mine is None:
        return [tree] * len(leaves(like)) if spread or theirs is None else None
    if (
        theirs is None
        or len(mine) != len(theirs)
        or isinstance(tree, dict) != isinstance(like, dict)
    ):
        return None
    if isinstance(tree, dict):
        if tree.keys() != like.keys():
            return None
        mine = [tree[key] for key in like]
    found = []
    for child, other in zip(mine, theirs):
        if (part := aligned(child, other, spread)) is None:
            return None
        found += part
    return found


def outline(tree: Any) -> str:
    """The structure, for an error message."""
    return repr(map_leaves(lambda _: ..., tree)).replace("Ellipsis", "*")
