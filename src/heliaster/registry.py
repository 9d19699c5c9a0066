"""Methods by name. A method is one module of a package, so adding a file registers it."""

import pkgutil
from importlib import import_module
from typing import Any

from heliaster.errors import InputError


def method_names(package: str) -> list[str]:
    """List a package's methods without importing them: `random_forest.py` is "random-forest"."""
    modules = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))


def method_name(method: object) -> str:
    """Return the name under which a method's class is found."""
    return type(method).__module__.rpartition(".")[2].replace("_", "-")


def method_class(package: str, name: str) -> Any:
    """Return the class that the method's module names `METHOD`."""
    names = method_names(package)
    if name.lower() not in names:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(names)}.")
    return import_module(f"{package}.{name.lower().replace('-', '_')}").METHOD
