import inspect

import pytest

from scripts.write_api_page import MODULES, PAGE, listing, public_names


def test_the_page_lists_every_name_as_it_is_today():
    assert PAGE.read_text(encoding="utf-8").endswith(listing()), "run scripts/write_api_page.py"


@pytest.mark.parametrize("module", MODULES)
def test_every_public_function_has_an_example(module):
    functions = {name: thing for name, thing in public_names(module).items() if inspect.isroutine(thing)}
    assert not [name for name, function in functions.items() if ">>>" not in function.__doc__]
