"""`torch.utils._pytree`: nested containers, taken apart into leaves and put together again.

The containers are tuples, named tuples, lists, dicts, deques and the classes that are registered,
which `func` takes apart too. Anything else is a leaf, None and unregistered subclasses included.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Iterator
from types import UnionType
from typing import Any, TypeAlias

from glassgrad._core.size import Size
from glassgrad._core.trees import NODES, NodeDef

PyTree: TypeAlias = Any
Context: TypeAlias = Any
KeyPath: TypeAlias = tuple[Any, ...]
FlattenFunc: TypeAlias = Callable[[Any], tuple[list[Any], Any]]
UnflattenFunc: TypeAlias = Callable[[Iterable[Any], Any], Any]
_IsLeaf: TypeAlias = Callable[[Any], bool] | None

SUPPORTED_NODES = NODES


def _size_or_tuple(values: Iterable[Any], _: Context) -> tuple[Any, ...]:
    parts = tuple(values)
    return Size(parts) if all(type(part) is int for part in parts) else parts


# Pyro maps over every tuple, and would never end on one that is a leaf.
NODES[Size] = NodeDef(Size, lambda size: (list(size), None), _size_or_tuple)


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    """A step of a path: an index."""

    idx: int

    def __str__(self) -> str:
        return f"[{self.idx!r}]"

    def get(self, sequence: Any) -> Any:
        return sequence[self.idx]


@dataclasses.dataclass(frozen=True)
class MappingKey:
    """A step of a path: a key."""

    key: Any

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        return mapping[self.key]


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    """A step of a path: an attribute."""

    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, obj: Any) -> Any:
        return getattr(obj, self.name)


def register_pytree_node(
    cls: type,
    flatten_fn: FlattenFunc,
    unflatten_fn: UnflattenFunc,
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: Any = None,
    from_dumpable_context: Any = None,
    flatten_with_keys_fn: Any = None,
) -> None:
    """Make `cls` a container. Specs are never serialized, so three of the options have no use."""
    if cls in NODES:
        raise ValueError(f"{cls} is already registered as pytree node.")
    NODES[cls] = NodeDef(cls, flatten_fn, unflatten_fn, flatten_with_keys_fn)


_register_pytree_node = register_pytree_node


def register_dataclass(cls: type, *, serialized_type_name: str | None = None) -> None:
    """Make a dataclass a container of those of its fields that are not None."""
    names = [field.name for field in dataclasses.fields(cls) if field.init]

    def flatten(value: Any) -> tuple[list[Any], Any]:
        held = [name for name in names if getattr(value, name) is not None]
        return [getattr(value, name) for name in held], held

    def unflatten(values: Iterable[Any], held: Any) -> Any:
        return cls(**dict.fromkeys(names) | dict(zip(held, values)))

    def with_keys(value: Any) -> tuple[list[Any], Any]:
        children, held = flatten(value)
        return list(zip(map(GetAttrKey, held), children)), held

    register_pytree_node(cls, flatten, unflatten, flatten_with_keys_fn=with_keys)


def _dict_flatten_with_keys(mapping: Any) -> tuple[list[Any], Context]:
    return [(MappingKey(key), value) for key, value in mapping.items()], list(mapping)


def _deregister_pytree_node(cls: type) -> None:
    del NODES[cls]


def _get_node_type(tree: Any) -> Any:
    cls = type(tree)
    is_named = cls not in NODES and isinstance(tree, tuple) and hasattr(cls, "_fields")
    return namedtuple if is_named else cls


def tree_is_leaf(tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Return whether `tree` is not taken apart."""
    return bool(is_leaf and is_leaf(tree)) or _get_node_type(tree) not in NODES


class TreeSpec:
    """The structure of a tree, without its leaves."""

    def __init__(self, type: Any, context: Context, children_specs: Iterable[TreeSpec]) -> None:
        self.type, self.context, self.children_specs = type, context, list(children_specs)
        self.num_children = len(self.children_specs)
        self.num_nodes: int = 1 + sum(child.num_nodes for child in self.children_specs)
        self.num_leaves: int = sum(child.num_leaves for child in self.children_specs) + (not type)

    def is_leaf(self) -> bool:
        return self.type is None

    def children(self) -> list[TreeSpec]:
        return list(self.children_specs)

    def child(self, index: int) -> TreeSpec:
        return self.children_specs[index]

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        leaves = list(leaves)
        if len(leaves) != self.num_leaves:
            raise ValueError(
                f"treespec.unflatten(leaves): `leaves` has length {len(leaves)} but the spec "
                f"refers to a pytree that holds {self.num_leaves} items ({self})."
            )
        return self._build(iter(leaves))

    def _build(self, leaves: Iterator[Any]) -> PyTree:
        if self.type is None:
            return next(leaves)
        children = [child._build(leaves) for child in self.children_specs]
        return NODES[self.type].unflatten_fn(children, self.context)

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """Return the branches of `tree` that stand where this structure has leaves."""
        if self.type is None:
            return [tree]
        kind = _get_node_type(tree)
        if self.type in _MAPPINGS and kind in _MAPPINGS:
            keys = self.context if self.type in _PLAIN_MAPPINGS else self.context[1]
            if tree.keys() != set(keys):
                raise ValueError(f"Node keys mismatch; expected {keys}, but got {list(tree)}.")
            children = [tree[key] for key in keys]
        elif kind is not self.type:
            raise ValueError(f"Node type mismatch; expected {self.type}, but got {kind}.")
        else:
            children, context = NODES[kind].flatten_fn(tree)
            if len(children) != self.num_children:
                raise ValueError(
                    f"Node arity mismatch; expected {self.num_children}, but got {len(children)}."
                )
            if context != self.context:
                raise ValueError(f"Node context mismatch; expected {self.context}, got {context}.")
        pairs = zip(self.children_specs, children)
        return [branch for spec, child in pairs for branch in spec.flatten_up_to(child)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TreeSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, *self.children_specs))

    def __repr__(self) -> str:
        if self.type is None:
            return "*"
        return f"TreeSpec({self.type.__name__}, {self.context}, {self.children_specs})"


class LeafSpec(TreeSpec):
    """The structure of a leaf."""

    def __init__(self) -> None:
        super().__init__(None, None, ())


_LEAF = LeafSpec()
_PLAIN_MAPPINGS = (dict, OrderedDict)
_MAPPINGS = (*_PLAIN_MAPPINGS, defaultdict)


def treespec_leaf() -> LeafSpec:
    """Return the structure of a leaf."""
    return _LEAF


def _take_apart(tree: PyTree, is_leaf: _IsLeaf, leaves: list[Any]) -> TreeSpec:
    if tree_is_leaf(tree, is_leaf):
        leaves.append(tree)
        return _LEAF
    kind = _get_node_type(tree)
    children, context = NODES[kind].flatten_fn(tree)
    return TreeSpec(kind, context, [_take_apart(child, is_leaf, leaves) for child in children])


def tree_flatten(tree: PyTree, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """Return the leaves, and the structure that puts them together again."""
    leaves: list[Any] = []
    return leaves, _take_apart(tree, is_leaf, leaves)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """Return the tree of that structure with these leaves."""
    if not isinstance(treespec, TreeSpec):
        raise TypeError(f"Expected `treespec` to be a TreeSpec, but got {type(treespec)}.")
    return treespec.unflatten(leaves)


def tree_leaves(tree: PyTree, is_leaf: _IsLeaf = None) -> list[Any]:
    """Return the leaves."""
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: _IsLeaf = None) -> Iterator[Any]:
    """Iterate over the leaves."""
    return iter(tree_leaves(tree, is_leaf))


def arg_tree_leaves(*args: PyTree, **kwargs: PyTree) -> list[Any]:
    """Return the leaves of a call's arguments."""
    return tree_leaves((args, kwargs))


def tree_structure(tree: PyTree, is_leaf: _IsLeaf = None) -> TreeSpec:
    """Return the structure."""
    return tree_flatten(tree, is_leaf)[1]


def tree_map(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None
) -> PyTree:
    """Return the tree of `func`'s results, for each leaf and its counterparts in `rests`."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten(map(func, leaves, *map(spec.flatten_up_to, rests)))


def tree_map_(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None
) -> PyTree:
    """Call `func` as `tree_map` does, and return `tree` itself."""
    tree_map(func, tree, *rests, is_leaf=is_leaf)
    return tree


def _test(which: Any) -> Callable[[Any], Any]:
    if isinstance(which, type | tuple | UnionType):
        return lambda leaf: isinstance(leaf, which)
    if not callable(which):
        raise TypeError("Argument must be a type, a tuple of types, or a callable.")
    return functools.partial(which)


def tree_map_only(
    which: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None
) -> PyTree:
    """Map only the leaves of a type, or those that pass a test."""
    chosen = _test(which)
    return tree_map(lambda leaf: func(leaf) if chosen(leaf) else leaf, tree, is_leaf=is_leaf)


def tree_map_only_(
    which: Any, /, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None
) -> PyTree:
    """Call `func` as `tree_map_only` does, and return `tree` itself."""
    tree_map_only(which, func, tree, is_leaf)
    return tree


def tree_all(pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Return whether every leaf passes."""
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Return whether some leaf passes."""
    return any(map(pred, tree_leaves(tree, is_leaf)))


def _paths(tree: PyTree, is_leaf: _IsLeaf, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if tree_is_leaf(tree, is_leaf):
        yield path, tree
        return
    kind = _get_node_type(tree)
    steps: Iterable[tuple[Any, Any]]
    if with_keys := NODES[kind].flatten_with_keys_fn:
        steps = with_keys(tree)[0]
    elif kind in _MAPPINGS:
        steps = zip(map(MappingKey, tree), tree.values())
    elif kind is namedtuple:
        steps = zip(map(GetAttrKey, tree._fields), tree)
    elif kind in (tuple, list, deque):
        steps = zip(map(SequenceKey, range(len(tree))), tree)
    else:
        raise ValueError(f"Did not find a flatten_with_keys_fn for type: {kind}.")
    for key, child in steps:
        yield from _paths(child, is_leaf, (*path, key))


def tree_leaves_with_path(tree: PyTree, is_leaf: _IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    """Return each leaf, after the steps that lead to it."""
    return list(_paths(tree, is_leaf, ()))


def tree_flatten_with_path(
    tree: PyTree, is_leaf: _IsLeaf = None
) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    """Return the leaves with their paths, and the structure."""
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(
    func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None
) -> PyTree:
    """As `tree_map`, with each leaf's path as the first argument."""
    paths = (path for path, _ in _paths(tree, is_leaf, ()))
    return tree_map(lambda *leaves: func(next(paths), *leaves), tree, *rests, is_leaf=is_leaf)


def keystr(kp: KeyPath) -> str:
    """Return a path as Python would spell it."""
    return "".join(map(str, kp))
