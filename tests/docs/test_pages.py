"""The examples in the README and in docs/ run, and print what the pages say."""

import re

import pytest
from support.programs import ROOT, command, run

RUNNER = ROOT / "tests" / "support" / "pages.py"
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if "```python" in text], ids=lambda p: p.name
)
def test_examples_print_what_the_page_shows(page, tmp_path):
    run(RUNNER, page, cwd=tmp_path)


@pytest.mark.parametrize(
    "ending",
    ["print(1)\n```\n\n```text\n2\n```\n", "1 / 0\n```\n", "1 / 0\n```\n```text\n...\n```\n"],
)
def test_a_wrong_example_is_caught(ending, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\n{ending}")

    assert command("run", RUNNER, page).returncode == 1


def test_links_lead_somewhere():
    broken = [
        f"{page.name}: {target}"
        for page, text in PAGES.items()
        for target in re.findall(
            r"\]\(([\w./-]+)(?:#[\w-]*)?\)", re.sub(r"(?s)(`+).*?\1", "", text)
        )
        if not (page.parent / target).exists()
    ]

    assert broken == []
