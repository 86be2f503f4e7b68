"""Runs the manual as a reader would, a page at a time, and follows its links.

A block fenced as `sh` or `python` must run. One fenced as `text` quotes what the block before it printed. What cannot
run here is indented instead: synopses, installation, MPI and GPUs.
"""

import contextlib
import importlib.util
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
RUN_HERE = {"sh", "python"}
RUN_BY_INSTALLED_TESTS = {"c", "cpp"}


def each_page(test):
    return pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)(test)


def blocks(page):
    return FENCE.findall(page.read_text(encoding="utf-8"))


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def shapes(text):
    """The lines without their numbers, whose last digits and counts of iterations depend on the processor."""
    return [re.sub(r"-?\d[\d.]*(e[-+]\d+)?", "0", line).split() for line in text.splitlines()]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Enters a scratch folder with the examples' data, where the command is both `cumix` and `build/cumix`."""
    command = shutil.which(os.environ.get("CUMIX") or Path(sys.executable).with_name("cumix"))
    assert command, "no cumix command: install the wheel, or set CUMIX"
    shutil.copytree(ROOT / "examples/data", tmp_path / "examples/data")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/cumix").symlink_to(Path(command).resolve())
    monkeypatch.setenv("PATH", str(tmp_path / "build"), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)


def run_shell(code):
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", code], input="", capture_output=True, text=True)
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout


def run_python(code, names):
    # PyTorch is too large to install for every run.
    if "import torch" in code and not importlib.util.find_spec("torch"):
        return ""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


@each_page
@pytest.mark.usefixtures("checkout")
def test_the_examples_run_and_print_what_is_quoted(page):
    names, printed = {}, ""
    for kind, code in blocks(page):
        if kind in RUN_HERE:
            printed = run_shell(code) if kind == "sh" else run_python(code, names)
        elif kind == "text":
            remaining = iter(shapes(printed))
            for line, shape in zip(code.splitlines(), shapes(code), strict=True):
                assert line == "..." or shape in remaining, f"{line!r} is not in:\n{printed}"
        else:
            assert kind in RUN_BY_INSTALLED_TESTS, f"no test runs a block fenced as {kind!r}"


@each_page
def test_the_links_resolve(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)\)", text) + re.findall(r'src="([^"]+)"', text):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme]
