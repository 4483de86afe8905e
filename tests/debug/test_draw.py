"""Pictures of the graph, and the page in a real browser."""

import json
import os
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support.checks import leaf
from support.programs import command

import glassgrad as gg
from glassgrad import debug

HOSTILE = '</script><script>document.title="hacked"</script> "q" \\N [bold] &amp; @FACTS@'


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


VISIT = """<script>
const seen = {title: document.title}, width = view.width, left = view.x;
const send = (target, Kind, type, options) =>
  target.dispatchEvent(new Kind(type, {bubbles: true, ...options}));
$("search").value = "tanhback";
send($("search"), Event, "input");
const matches = [...svg.querySelectorAll(".node:not(.faded)")];
seen.matches = matches.length;
send(matches[0], MouseEvent, "click");
seen.details = $("details").textContent;
send(svg.querySelector("#n" + (boxes.length - 1)), MouseEvent, "click");
seen.leaf = $("details").querySelector("h2").textContent;
send(svg, PointerEvent, "pointerdown", {clientX: 200, clientY: 200});
send(svg, PointerEvent, "pointermove", {clientX: 260, clientY: 200});
send(svg, PointerEvent, "pointerup");
seen.panned = view.x < left;
send(svg, WheelEvent, "wheel", {deltaY: -300, clientX: 200, clientY: 200});
seen.zoomed = view.width < width;
document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "END";
</script>"""


def test_page_searches_pans_zooms_and_shows_details_in_a_browser(tmp_path):
    from urllib.parse import unquote

    pytest.importorskip("pygraphviz")
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    w, page = leaf([0.5]), tmp_path / "graph.html"
    debug.draw((w * w).tanh().sum(), page, {HOSTILE: w})
    text = page.read_text("utf-8")
    assert not re.search(r"(src|href)=\"http", text)
    page.write_text(text.replace("</body>", VISIT + "</body>"), "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    shown = subprocess.run(arguments, capture_output=True, text=True, timeout=120).stdout
    seen = json.loads(unquote(re.search(r"SEEN(%7B.*?)END", shown)[1]))
    assert (seen["title"], seen["matches"], seen["leaf"]) == ("Autograd graph", 1, HOSTILE)
    assert all(
        part in seen["details"]
        for part in ("(w * w).tanh()", "tanh_backward", "result: float64[1]")
    )
    assert seen["panned"] and seen["zoomed"]
