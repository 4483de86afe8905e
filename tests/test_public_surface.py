"""Every public name and signature is pinned, so that no change breaks users unseen."""

from pathlib import Path

import pytest

import glassgrad as gg
from tools import surface

# Unlike public_surface.txt, these copies are never regenerated.
RELEASES = sorted(Path(__file__).with_name("released").glob("surface-*.txt"))
# In 0.1.0 these took any arguments, and always raised NotImplementedError.
NEVER_WORKED = "coalesce sparse_mask to_sparse to_sparse_coo to_sparse_csc to_sparse_csr".split()


@pytest.fixture(scope="module")
def current():
    return surface.current()


def test_every_promised_name_still_takes_the_same_calls(current):
    if problems := surface.broken_promises(surface.read(), current):
        heading = "These changes would break programs that use glassgrad. Keep the old form too:"
        pytest.fail("\n".join([heading, *problems]), pytrace=False)


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.stem)
def test_every_released_name_still_takes_the_same_calls(path, current):
    released = surface.read(path)
    if path.stem == "surface-0.1.0":
        for name in NEVER_WORKED:
            del released[f"glassgrad.Tensor.{name}"]

    assert surface.broken_promises(released, current) == []


def test_additions_are_recorded(current):
    pinned = surface.read()

    added = [
        f"{path}: {now}"
        for path, now in sorted(current.items())
        if path not in pinned
        or (pinned[path] != now and not surface.incompatibility(pinned[path], now))
    ]

    if added:
        heading = "These are new. Make them private, or run `make generate` to promise them:"
        pytest.fail("\n".join([heading, *added]), pytrace=False)


def test_using_a_module_leaves_the_surface_as_it_was(current):
    layer = gg.nn.Identity()
    layer.extra = gg.nn.Linear(1, 1)

    layer.extra(gg.ones(1))

    assert surface.current() == current


def test_every_public_module_lists_its_names():
    assert [m.__name__ for m in surface.public_modules() if "__all__" not in vars(m)] == []


def test_a_removal_is_reported_but_a_move_to_a_base_class_is_not():
    pinned = {
        "glassgrad.gone": "def()",
        "glassgrad.nn.Linear.eval": "def()",
        "glassgrad.nn.Linear < glassgrad.Tensor": "subclass",
    }

    assert surface.broken_promises(pinned, {}) == [
        "glassgrad.gone: removed",
        "glassgrad.nn.Linear < glassgrad.Tensor: removed",
    ]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("def(a)", "def(a, b=1, *, c=2)", None),
        ("def(a, *, b)", "def(a, b=1)", None),
        ("def(a, /)", "def(b)", None),
        ("read-only", "attribute", None),
        ("attribute", "read-only", "its kind changed"),
        ("def(a, b)", "def(b, a)", "`a` is no longer argument 1"),
        ("def(a, b=1)", "def(a, *, b=1)", "`b` is no longer argument 2"),
        ("def(a)", "def(a, /)", "`a` is no longer a keyword"),
        ("def(*, a=1)", "def()", "`a` is no longer a keyword"),
        ("def(a=None)", "def(a)", "`a` is now required"),
        ("class(a)", "class(a, b)", "`b` is now required"),
        ("def(a=1)", "def(a=2)", "the default of `a` changed"),
        ("def(*sizes)", "def()", "it takes fewer arguments"),
    ],
)
def test_only_changes_that_can_break_a_caller_are_incompatible(old, new, reason):
    assert surface.incompatibility(old, new) == reason
