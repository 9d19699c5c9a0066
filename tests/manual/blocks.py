"""Run a page's `sh` and `python` blocks, in order. `console` blocks are left alone."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"))


def run_blocks(page, heliaster):
    needs_torch = page.name == "magnetograms.md" or any("import torch" in code for _, code in blocks(page))
    if needs_torch and not find_spec("torch"):
        pytest.skip("needs the deep extra")
    names = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                assert words[0] == "heliaster", line
                result = heliaster(*words[1:])
                assert result.code == 0, f"{line}\n{result.err}"
