"""The examples in docstrings run."""

import doctest
from importlib import import_module

import pytest

from heliaster.errors import MissingExtraError
from tests.manual.blocks import ROOT

SOURCE = ROOT / "src"
MODULES = [
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, beside_demo):
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    try:
        module = import_module(name)
    except MissingExtraError:
        pytest.skip("needs the deep extra")
    failed, attempted = doctest.testmod(module, optionflags=options, verbose=False)
    assert attempted and not failed
