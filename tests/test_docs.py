"""The manual's Python examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PAGES = [
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("benchmarks/*.md")),
    *sorted(ROOT.glob("examples/*/*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def script_of(page):
    """The page with all but its Python blanked, so that a traceback gives the page's lines."""
    text, script = read(page), ""
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            gap = text.count("\n", 0, block.start(2)) - script.count("\n")
            script += "\n" * gap + block[2]
    return script


def prose_of(page):
    return BLOCK.sub("", read(page))


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(script_of, MANUAL)), ids=name_of)
def test_examples_run(page, tmp_path):
    if "import torch" in script_of(page):
        pytest.importorskip("torch")
    script = tmp_path / "page.py"
    script.write_text(script_of(page), encoding="utf-8")
    result = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", MANUAL + OTHER_PAGES, ids=name_of)
def test_links_and_pictures_resolve(page):
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    broken = []
    for link in re.findall(r'(?:\]\(|\b(?:src|href)=")(?!\w+:)([^\s)"]+)', prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        has_headings = anchor and target.suffix == ".md"
        if not target.exists() or (has_headings and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken
