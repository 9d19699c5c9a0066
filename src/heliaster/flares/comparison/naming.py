"""The methods and the tables of predictions in a comparison, each under a name of its own."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.method import Method
from heliaster.flares.methods.classifier import as_method
from heliaster.tables import TableSource

Methods: TypeAlias = Sequence[Any] | Mapping[str, Any]
"""Names, unfitted methods or scikit-learn classifiers. A mapping also says what to call each."""
Predictions: TypeAlias = TableSource | Sequence[TableSource] | Mapping[str, TableSource]


def named_methods(methods: Methods, settings: Mapping[str, Any]) -> tuple[dict[str, Method], set[str]]:
    """Return the methods by name, each with those of the `settings` that it has, and those that came as objects."""
    given = (
        dict(methods) if isinstance(methods, Mapping) else _by_name(methods, lambda one: as_method(one).name)
    )
    named = {name: as_method(one) for name, one in given.items()}
    for setting in settings:
        if named and not any(setting in method.get_params() for method in named.values()):
            raise InputError(f"None of {', '.join(named)} has a setting {setting}. Check its spelling.")
    for method in named.values():
        method.set_params(**{key: settings[key] for key in method.get_params() if key in settings})
    return named, {name for name in named if isinstance(given[name], Method) or "keywords" in settings}


def named_predictions(predictions: Predictions, taken: Mapping[str, Method]) -> dict[str, TableSource]:
    """Return the tables by name, which for a file is its own."""
    if isinstance(predictions, str | os.PathLike | pd.DataFrame):
        predictions = [predictions]
    named = dict(predictions) if isinstance(predictions, Mapping) else _by_name(predictions, _table_name)
    _by_name([*taken, *named], str)
    return named


def _table_name(source: TableSource) -> str:
    return "predictions" if isinstance(source, pd.DataFrame) else Path(source).stem


def _by_name(entries: Sequence[Any], name_of: Callable[[Any], str]) -> dict[str, Any]:
    names = [name_of(given) for given in entries]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two entries are called {repeated[0]}. Give each once, under a name of its own.")
    return dict(zip(names, entries, strict=True))
