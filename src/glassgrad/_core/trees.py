"""Nested containers, taken apart into leaves and put together again.

They are the classes in `NODES`, which `utils._pytree` adds to, and subclasses of tuple, list and
dict.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class NodeDef(NamedTuple):
    """How a container gives its children and a context, and is made again from them."""

    type: Any
    flatten_fn: Callable[[Any], tuple[list[Any], Any]]
    unflatten_fn: Callable[[Any, Any], Any]
    flatten_with_keys_fn: Callable[[Any], tuple[list[Any], Any]] | None = None


def _entries(mapping: dict[Any, Any]) -> tuple[list[Any], Any]:
    return list(mapping.values()), list(mapping)


NODES: dict[Any, NodeDef] = {
    node.type: node
    for node in (
        NodeDef(tuple, lambda tree: (list(tree), None), lambda values, _: tuple(values)),
        NodeDef(list, lambda tree: (list(tree), None), lambda values, _: list(values)),
        NodeDef(namedtuple, lambda tree: (list(tree), type(tree)), lambda v, cls: cls._make(v)),
        NodeDef(deque, lambda tree: (list(tree), tree.maxlen), deque),
        NodeDef(dict, _entries, lambda values, keys: dict(zip(keys, values))),
        NodeDef(OrderedDict, _entries, lambda values, keys: OrderedDict(zip(keys, values))),
        NodeDef(
            defaultdict,
            lambda tree: (list(tree.values()), [tree.default_factory, list(tree)]),
            lambda values, context: defaultdict(context[0], zip(context[1], values)),
        ),
    )
}


def _children(tree: Any) -> list[Any] | None:
    if node := NODES.get(type(tree)):
        return list(node.flatten_fn(tree)[0])
    if isinstance(tree, dict):
        return list(tree.values())
    return list(tree) if isinstance(tree, tuple | list) else None


def leaves(tree: Any) -> list[Any]:
    children = _children(tree)
    return [tree] if children is None else [leaf for child in children for leaf in leaves(child)]


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if node := NODES.get(type(tree)):
        parts, context = node.flatten_fn(tree)
        return node.unflatten_fn([map_leaves(function, part) for part in parts], context)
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
        mine = (
            mine
            if type(tree) is type(like) and list(tree) == list(like)
            else [tree[key] for key in like]
        )
    found = []
    for child, other in zip(mine, theirs):
        if (part := aligned(child, other, spread)) is None:
            return None
        found += part
    return found


def outline(tree: Any) -> str:
    """The structure, for an error message."""
    return repr(map_leaves(lambda _: ..., tree)).replace("Ellipsis", "*")
