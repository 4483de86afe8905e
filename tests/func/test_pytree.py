"""`utils._pytree`, and the classes that it teaches to `func`."""

import dataclasses
from collections import OrderedDict, defaultdict, deque, namedtuple

import pytest

import glassgrad as gg
from glassgrad.utils import _pytree as pytree

Pair = namedtuple("Pair", "a b")


def test_a_tree_is_put_together_as_it_was():
    tree = {"z": [1, (None,)], "a": Pair(deque([2], 3), OrderedDict(k=defaultdict(int, n=4)))}
    leaves, spec = pytree.tree_flatten(tree)
    assert leaves == [1, None, 2, 4]
    assert repr(pytree.tree_unflatten(leaves, spec)) == repr(tree)
    paths = [pytree.keystr(path) for path, _ in pytree.tree_leaves_with_path(tree)]
    assert paths == ["['z'][0]", "['z'][1][0]", "['a'].a[0]", "['a'].b['k']['n']"]


def test_trees_are_matched_by_key_and_must_agree():
    assert pytree.tree_map(pow, {"a": 2, "b": 3}, {"b": 2, "a": 3}) == {"a": 8, "b": 9}
    with pytest.raises(ValueError, match="arity mismatch"):
        pytree.tree_map(pow, [1, 2], [1])
    with pytest.raises(ValueError, match="has length 1"):
        pytree.tree_structure([1, 2]).unflatten([1])


def test_func_takes_a_registered_class_apart():
    @dataclasses.dataclass
    class Point:
        x: gg.Tensor
        y: gg.Tensor

    pytree.register_dataclass(Point)
    points = Point(gg.tensor([1.0, 2.0]), gg.tensor([3.0, 4.0]))
    grads = gg.func.vmap(gg.func.grad(lambda p: p.x * p.y))(points)
    assert (grads.x.tolist(), grads.y.tolist()) == ([3, 4], [1, 2])
