"""Explanations, sources and memory."""

import pytest
from support.checks import const, leaf, names, next_line
from support.programs import command

import glassgrad as gg
from glassgrad import debug


def about(*args, **kwargs):
    return str(debug.explain(*args, **kwargs))


def test_says_why_grad_is_none():
    w = leaf([1.0])
    assert "no backward has reached it" in about(w)
    assert "not a leaf" in about(w * 2)
    assert "does not require grad" in about(const([1.0]))
    w.sum().backward()
    w.grad = None
    assert "cleared" in about(w)


def test_grad_is_explained_like_its_leaf():
    w = leaf([1.0, 2.0])
    (w * 2).sum().backward()
    assert "adopted" in about(w.grad)
    (w * 2).sum().backward()
    assert "accumulated in place" in about(w.grad)
    w.grad = const([0.0, 0.0])
    assert "assigned" in about(w)


def test_names_the_other_leaf_that_holds_the_gradient():
    first, second = leaf([1.0]), leaf([1.0])
    ((first + second) * 2).sum().backward()
    assert "`second.grad`" in about(first) and "adopted" in about(second)


def test_computed_tensor_names_its_line_its_base_and_its_writes():
    made_at = next_line()
    table = leaf([1.0, 2.0]).exp()
    written_at = next_line()
    table[0] = 5.0
    names(about(table), made_at, written_at)
    assert "view of table" in about(table[1:])


def test_node_shows_its_formula_and_the_state_of_each_saved_value():
    y = leaf([1.0, 2.0]).exp()
    node = y.grad_fn
    assert all(
        part in about(node) for part in ("grad * result", "arithmetic.py:", "16 B, alive", "cycle")
    )
    y[0] = 0.0
    assert "kept from a write" in about(node)
    freed_at = next_line()
    y.sum().backward()
    names(about(node), freed_at)


def test_path_lists_the_ops_in_forward_order():
    w = leaf([1.0])
    text = about(w.exp().sum(), wrt=w)
    assert text.index("ExpBackward0") < text.index("SumBackward0")


@pytest.mark.parametrize(
    ("cut", "how"),
    [
        (lambda h: h.detach(), "detach"),
        (lambda h: const(h.item()), "item"),
        (lambda h: gg.tensor([h, h]), "torch.tensor"),
        (lambda h: h.long().double(), "cast"),
        (gg.no_grad(lambda h: h * 2), "no_grad"),
    ],
)
def test_anomaly_mode_finds_the_line_that_cut_the_path(cut, how):
    w, other = leaf(1.0), leaf(1.0)
    assert "detect_anomaly" in about((cut(w * 2) * other).sum(), wrt=w)
    with gg.autograd.detect_anomaly():
        loss = (cut(w * 2) * other).sum()
        w.tolist()
    text = about(loss, wrt=w)
    assert "no path" in text and how in text and "tolist" not in text


def test_memory_counts_each_storage_once_at_the_line_that_first_saved_it():
    x = gg.zeros(1000, requires_grad=True)
    first_at = next_line()
    y = x.exp()
    loss = (y[:10] * y[10:20]).sum()
    report = debug.memory(loss)
    assert report.total == 4000 and [line.endswith(first_at) for line in report.by_line] == [True]
    loss.backward()
    assert debug.memory(loss).total == 0


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("MulBackward1", ["@op(", "def scale(", "class MulBackward1", "table/arithmetic.py:"]),
        ("addcmul", ["class AddcmulBackward0", "generated/arithmetic.py:"]),
        ("CopySlices", ["class CopySlices", "def _backward"]),
    ],
)
def test_source_prints_declaration_and_generated_code(name, parts):
    text = str(debug.source(name)).replace("\\", "/")
    assert all(part in text for part in parts)


def test_source_command_suggests_near_names():
    done = command("source", "MulBackwrad1")
    assert done.returncode == 2 and "Did you mean MulBackward1" in done.stderr


def test_markup_and_terminal_codes_stay_text():
    report = debug.Report(["<script>[bold]\x1b[31m"])
    assert "\x1b" not in str(report) and "[bold]" in str(report)
    assert "<script>" not in report._repr_html_()
