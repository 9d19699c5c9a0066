"""The examples in docstrings run."""

import doctest
import inspect
import re
from importlib import import_module

import pytest

from heliaster.errors import MissingExtraError
from tests.manual.blocks import ROOT

SUBJECTS = ["flares", "cycle", "spectra", "kernel_ridge", "outlook"]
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


@pytest.mark.parametrize("subject", SUBJECTS)
def test_every_public_name_is_on_its_api_page(subject):
    page = ROOT / "docs" / "reference" / "api" / f"{subject.replace('_', '-')}.rst"
    listed = re.findall(r"(?m)^\.\. auto\w+:: (\w+)$", page.read_text(encoding="utf-8"))
    assert sorted(listed) == sorted(import_module(f"heliaster.{subject}").__all__)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_every_public_function_has_an_example(subject):
    module = import_module(f"heliaster.{subject}")
    functions = [name for name in module.__all__ if inspect.isroutine(getattr(module, name))]
    assert functions
    assert not [name for name in functions if ">>>" not in getattr(module, name).__doc__]
