"""Writes into the copy that indexing makes."""

import pytest
from support.alarms import one_warning
from support.checks import close, leaf, next_line

import glassgrad as gg

pytestmark = pytest.mark.filterwarnings("error")


def run(statement, scope):
    """Run it often enough for the interpreter to specialise it, and return `x`."""
    kept = []

    def keep(value):
        kept.append(value)
        return value

    names = {"gg": gg, "x": gg.ones(3, 2), "keep": keep, "kept": kept}
    names |= {"mask": gg.tensor([True, False, True]), "rows": gg.tensor([0, 2])}
    loop = f"for _ in range(20):\n  {statement}"
    source = loop if scope == "module" else f"def f(x):\n {loop}\nf(x)"
    exec(compile(source, "program.py", "exec"), names)
    return names["x"]


def test_assignment_through_a_mask_and_then_a_column():
    x, grid = leaf([1.0, 2.0]), gg.zeros(3, 2, dtype=gg.float64)
    with one_warning() as places:
        places.append(next_line())
        grid[gg.tensor([True, False, True])][:, 0] = x
        (grid.sum() + x.sum()).backward()
    close(x.grad, [1.0, 1.0])


@pytest.mark.parametrize("scope", ["module", "function"])
@pytest.mark.parametrize(
    "statement",
    [
        "x[mask][0] = 0",
        "x[mask][:1] = 0",
        "x[rows][0][1] = 0",
        "x[[0, 2]][:, 0] += 1",
        "x[mask][rows // 2] = keep(gg.zeros(2))",
        "x[:, [0]].t()[0] = 0",
        "x[x > 0].zero_()",
        "x[rows].mul_(2).add_(x[rows])",
        "x.data[rows].copy_(x[mask] * 2)",
        "x[rows].data.normal_()",
        "x[rows].data = gg.zeros(2, 2)",
        "gg.nn.init.normal_(x[rows], std=keep(0.1))",
        "gg.add(x[:2], 1, out=x[rows])",
        "x[mask][0], y = 0, 1",
        "x.index_select(0, rows).zero_()",
        "x.masked_select(x > 0)[0] = 0",
        "gg.take(x, rows).add_(1)",
        "x.gather(0, rows[None] // 2).zero_()",
    ],
)
def test_write_that_nobody_can_read_warns(statement, scope):
    with pytest.warns(gg.GradientWarning, match=r"(?s)write is lost.*program\.py") as caught:
        x = run(statement, scope)
    assert len(caught) == 20
    assert x.eq(1).all()


@pytest.mark.parametrize("scope", ["module", "function"])
@pytest.mark.parametrize(
    ("statement", "total"),
    [
        ("x[mask] += 1", 86),
        ("x[rows, 0] *= 0", 4),
        ("x[0][[0]] += 1", 26),
        ("x[:, 0][mask] = 0", 4),
        ("x[gg.tensor(1)].zero_()", 4),
        ("x[rows] = x[rows].zero_()", 2),
        ("x.index_copy_(0, rows, x[rows].zero_())", 2),
        ("x[:2].copy_(x[rows].zero_())", 2),
        ("y = x[mask]; y[0] = 0; y.add_(1); y[[0]] += 1", 6),
        ("(y := x[mask])[0] = 0", 6),
        ("(y := x[mask]).zero_()", 6),
        ("keep(x[mask])[0] = 0", 6),
        ("keep(x[mask]).zero_()", 6),
        ("kept.append(x[mask].zero_())", 6),
        ("kept.append(x[mask]); kept[-1][0] = 0", 6),
        ("y = x[mask].mul_(2).sum()", 6),
        ("gg.nn.functional.embedding(rows, x, max_norm=9.0)", 6),
    ],
)
def test_write_that_lands_or_is_kept_is_quiet(statement, total, scope):
    assert run(statement, scope).sum() == total
