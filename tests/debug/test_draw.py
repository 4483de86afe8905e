"""Pictures of the graph: the tree, DOT, SVG and PNG."""

import re
import sys
from xml.etree import ElementTree

import pytest
from support.checks import leaf
from support.programs import command

import glassgrad as gg
from glassgrad import debug

HOSTILE = '</script><script>document.title="hacked"</script> "q" \\N [bold] &amp;'


def recurrence(steps):
    w = h = leaf([0.5])
    for _ in range(steps):
        h = (h * w).tanh()
    return h.sum()


def test_tree_is_printed_with_the_names_of_the_leaves(capsys):
    weight = leaf([1.0])
    debug.draw((weight * weight.exp()).sum())
    lines = capsys.readouterr().out.splitlines()
    assert [line.strip("│├└─ ").split()[0] for line in lines[:-1]] == [
        "SumBackward0",
        "MulBackward0",
        "weight",
        "ExpBackward0",
        "weight",
    ]


def test_loop_bodies_fold(tmp_path):
    picture = debug.draw(recurrence(50_000), tmp_path / "loop.dot")
    assert "TanhBackward0 ×50,000" in str(picture) and "100,002 nodes, folded into 4 boxes" in str(
        picture
    )
    assert "dashed" in (tmp_path / "loop.dot").read_text("utf-8")


def test_modules_fold(tmp_path):
    model = gg.nn.Sequential(*[gg.nn.Linear(2, 2) for _ in range(40)])
    text = str(debug.draw(model(gg.ones(1, 2)).sum(), tmp_path / "model.dot", model))
    assert "*.weight ×40" in text and "AddmmBackward0 ×40" in text


def test_trouble_stands_out_before_backward_runs(tmp_path):
    w = leaf([-1.0])
    copy, product = w + 1, w * w
    copy.sum().backward()
    with gg.no_grad():
        w -= 1
    text = str(debug.draw([copy, product, w.sqrt()], tmp_path / "trouble.dot"))
    assert re.search(r"Add.*\[stale\]", text) and re.search(r"Mul.*\[overwritten\]", text)
    assert re.search(r"Sqrt.*\[NaN\]", text)


def test_svg_and_png_of_a_double_backward_graph(tmp_path):
    pytest.importorskip("pygraphviz")
    x = leaf([1.0])
    (slope,) = gg.autograd.grad(x.tanh().sum(), x, create_graph=True)
    debug.draw(slope, tmp_path / "g.svg", {HOSTILE: x}).save(tmp_path / "g.png")
    texts = "".join(ElementTree.parse(tmp_path / "g.svg").getroot().itertext()).replace("\xa0", " ")
    assert "TanhBackwardBackward0" in texts and HOSTILE in texts
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_missing_graphviz_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(ImportError, match="`viz` extra"):
        debug.draw(recurrence(1), tmp_path / "g.svg")
    assert not (tmp_path / "g.svg").exists()


SCRIPT = """import torch
w = torch.ones(1, requires_grad=True)
w.exp().sum().backward()
w.sin().sum().backward()
w.cos()
raise KeyError
"""


@pytest.mark.parametrize(("nth", "node"), [(1, "Exp"), (2, "Sin"), (3, "Cos")])
def test_graph_command_draws_the_nth_backward_or_what_a_failed_script_built(tmp_path, nth, node):
    (tmp_path / "train.py").write_text(SCRIPT)
    done = command("graph", "train.py", "-o", "g.dot", "--backward", nth, cwd=tmp_path)
    assert done.returncode == 1 and "KeyError" in done.stderr
    assert re.findall(r"(Exp|Sin|Cos)Backward0", (tmp_path / "g.dot").read_text("utf-8")) == [node]


def test_a_folded_box_gives_the_line_of_its_node_in_trouble():
    w = leaf([-1.0])
    broken, line = w.sqrt(), sys._getframe().f_lineno
    loss = (broken + w.abs().sqrt()).sum()
    assert f"py:{line}  [NaN]" in str(debug.draw(loss, max_boxes=2))


def test_a_subscript_stays_one_box_as_python_specialises_it():
    w, out = leaf([0.01] * 100), gg.zeros(100, dtype=gg.float64)
    for i in range(100):
        out[i] = gg.dot(out[:i], w[:i]).tanh()
    slices = re.findall(r"SliceBackward0 ×(\d+)  ", str(debug.draw(out.sum())))
    assert sorted(slices) == ["100", "99"]
