"""The manual's `bash` and `python` blocks run, page by page, and its links lead somewhere."""

import os
import re
import runpy
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {page.relative_to(ROOT).as_posix(): page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])}


def examples(name):
    return re.findall(r"^```(bash|python)\n(.*?)^```", PAGES[name].read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("name", list(filter(examples, PAGES)))
def test_examples_run(name, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, blocks in groupby(examples(name), key=lambda block: block[0]):
        program = ["bash", "-euo", "pipefail"] if language == "bash" else [sys.executable]
        script = "\n".join(code for _, code in blocks)
        run = subprocess.run([*program, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, f"{script}\n{run.stderr}"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", PAGES[name].read_text("utf-8")):
        linked = PAGES[name].parent / target if target else PAGES[name]
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_reference_pages_are_current():
    for page, text in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["pages"]().items():
        assert page.read_text(encoding="utf-8") == text, "run scripts/write_reference.py"
