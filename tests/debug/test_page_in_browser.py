"""The graph's page in Chromium. One run of `visit.js` serves all these tests."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from support.checks import leaf

import glassgrad as gg
from glassgrad import debug, nn

HOSTILE = '</script><script>document.title="hacked"</script><!-- "q" \\N &amp; @facts@'


def draw_model(path):
    """Returns some links into the page."""
    blocks = [nn.Sequential(nn.Linear(5, 7), nn.Tanh(), nn.Linear(7, 5)) for _ in range(6)]
    model = nn.Sequential(*blocks)
    error = model(gg.ones(1, 5)).square()
    loss = error.sum()
    debug.draw(loss, path)
    line = f"{Path(__file__).name}:{draw_model.__code__.co_firstlineno + 5}"
    return [{"node": error.grad_fn._sequence_nr()}, {"name": "3.2"}, {"node": -1, "line": line}]


def draw_loop(path):
    w = h = leaf([0.5])
    for _ in range(2000):
        h = (h * w).tanh()
    debug.draw(h.sum(), path, {HOSTILE: w})


def draw_two_nans(path):
    w = leaf([1.0])
    total = gg.where(w > 0, w, (w - 2).detach().requires_grad_().log())
    for t in range(1, 100):
        total = total + ((w * t - 5) ** 2).sqrt()
    with pytest.warns(gg.NanGradientWarning):
        total.backward(inputs=[w])
    debug.draw(total, path)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    folder = tmp_path_factory.mktemp("pages")
    links = draw_model(folder / "model.html")
    draw_loop(folder / "loop.html")
    draw_two_nans(folder / "nans.html")
    embedded = html.escape((folder / "model.html").read_text("utf-8"))
    (folder / "all.html").write_text(
        f"""<meta charset="utf-8">
        <iframe id="model" width="1280" height="800" srcdoc="{embedded}"></iframe>
        <iframe id="loop" width="1280" height="800" src="loop.html"></iframe>
        <iframe id="narrow" width="390" height="700" src="nans.html"></iframe>
        <iframe id="hashed" width="500" height="700" src="model.html#name=4.0.bias"></iframe>
        <script>const LINKS = {json.dumps(links)};</script>
        <script src="{Path(__file__).with_name("visit.js").as_uri()}"></script>""",
        "utf-8",
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files"
    flags += " --virtual-time-budget=5000 --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile, page = f"--user-data-dir={folder / 'profile'}", (folder / "all.html").as_uri()
    arguments = [browser, *flags.split(), profile, page]
    shown = subprocess.run(arguments, capture_output=True, text=True, timeout=180).stdout
    found = json.loads(unquote(re.search(r"SEEN(%7B.*?)END", shown)[1]))
    assert "error" not in found, found["error"]
    return found


def test_it_opens_legibly_on_the_models_structure(seen):
    blocks = [f"model.{index}" for index in range(6)]
    assert seen["opening"] == ["model", *blocks, "PowBackward0", "SumBackward0"]
    assert seen["titlePixels"] >= 11 and seen["allInView"]
    assert len(seen["arrowsDown"]) >= 9 and all(seen["arrowsDown"])


def test_boxes_open_and_close_in_place(seen):
    opening = seen["opening"]
    assert seen["afterDrag"] == seen["afterEscape"] == opening
    assert seen["afterClick"] == [*opening[:4], "2.0", "TanhBackward0", "2.2", *opening[4:]]
    assert seen["afterSecondClick"] == seen["afterClick"]
    assert seen["turn"] == ["turn 1234", "MulBackward0", "TanhBackward0"]


def test_search_finds_what_is_folded(seen):
    assert seen["found"] == [f"{count} found" for count in (12, 1, 6, 6, 0, 6)]
    assert seen["steps"] == ["1 of 6", "2 of 6", "1 of 6", "6 of 6"] and seen["matchInView"]
    for part in ("model(gg.ones(1, 5))", "tanh_backward", "result: float32[1, 7]"):
        assert part in seen["details"]


def test_keys_reach_pan_and_zoom_within_limits(seen):
    assert (seen["focused"], seen["slash"]) == ("TanhBackward0", "search")
    assert seen["panned"] < 0 and seen["scales"] == pytest.approx([3, 0.3])
    assert seen["scrolled"][0] > 0 == seen["scrolled"][1]


def test_a_narrow_window_opens_at_the_blamed_nan_and_can_be_pinched(seen):
    title, trail, is_in_view = seen["blamed"]
    assert title == "PowBackward0" and trail.endswith("turn 5") and is_in_view
    width, height, page_width = seen["narrow"]
    assert width == page_width == 390 and height > 300
    assert seen["pinched"] == pytest.approx(2)


def test_links_open_at_a_node_a_name_or_a_line(seen):
    assert seen["hashed"] == "model.4.0.bias"
    assert seen["linked"] == [
        [title, "1 of 1"] for title in ("PowBackward0", "model.3.2", "SumBackward0")
    ]


def test_users_text_stays_text(seen):
    assert (seen["leaf"], seen["pageTitle"]) == (HOSTILE, "Autograd graph")


def test_the_page_fetches_nothing_and_credits_its_layout_library(tmp_path):
    draw_model(tmp_path / "graph.html")
    text = (tmp_path / "graph.html").read_text("utf-8")
    assert not re.search(r"<\w+ [^>]*(src|href)=|@import|url\(|fetch\(", text)
    assert "Chris Pettitt" in text and "Permission is hereby granted" in text
