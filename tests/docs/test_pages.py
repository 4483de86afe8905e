"""The examples in the README and in docs/ run, and print what the pages say."""

import re

import pytest
from support.programs import ROOT, command, run

from glassgrad._kernels import compiler

RUNNER = ROOT / "tests" / "support" / "pages.py"
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
}


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if "```python" in text], ids=lambda p: p.name
)
def test_examples_print_what_the_page_shows(page, tmp_path):
    if not compiler.can_build() and re.search(r"native:\w|\d replayed|Kernel\(", PAGES[page]):
        pytest.skip("it shows native code at work")
    run(RUNNER, page, cwd=tmp_path)


@pytest.mark.parametrize(
    "ending",
    ["print(1)\n```\n\n```text\n2\n```\n", "1 / 0\n```\n", "1 / 0\n```\n```text\n...\n```\n"],
)
def test_a_wrong_example_is_caught(ending, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\n{ending}")

    assert command("run", RUNNER, page).returncode == 1


def test_no_example_is_left_unrun():
    assert [page.name for page, text in PAGES.items() if re.search(r"```py\b", text)] == []


def anchors(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page, text in PAGES.items():
        prose = re.sub(r"(?s)(`+).*?\1", "", text)
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []


def test_the_source_files_that_pages_name_exist():
    named = {path for text in PAGES.values() for path in re.findall(r"`(\w+/[\w/]+\.py)`", text)}
    folders = ROOT, ROOT / "src" / "glassgrad"

    assert named
    assert [path for path in named if not any((f / path).exists() for f in folders)] == []
