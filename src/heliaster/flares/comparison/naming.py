"""The methods and the tables of predictions in a comparison, each under a name of its own."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.method import Method
from heliaster.flares.methods.classifier import as_method
from heliaster.tables import TableSource

Methods: TypeAlias = Sequence[Any] | Mapping[str, Any]
"""Names, unfitted methods or scikit-learn classifiers. A mapping also says what to call each."""
Predictions: TypeAlias = TableSource | Sequence[TableSource] | Mapping[str, TableSource]

_WITHOUT = ":without="


class Entry(NamedTuple):
    """One method of a comparison.

    Attributes
    ----------
    method : the unfitted method.
    own_keywords : whether the user chose the method's keywords. Otherwise it takes those of the trial.
    without : the groups and columns to leave out. These are set once the method has its keywords.
    """

    method: Method
    own_keywords: bool
    without: tuple[str, ...]


def named_methods(methods: Methods, settings: Mapping[str, Any], without: Sequence[str]) -> dict[str, Entry]:
    """Return the methods by name. Each gets those of the `settings` that it has, and leaves out `without`."""
    given = dict(methods) if isinstance(methods, Mapping) else _by_name(methods, _method_name)
    entries = {}
    for name, one in given.items():
        method, own_without = _method_and_ablation(one)
        method.set_params(**{key: settings[key] for key in method.get_params() if key in settings})
        own_keywords = isinstance(one, Method) or "keywords" in settings
        entries[name] = Entry(
            method, own_keywords, tuple(dict.fromkeys([*method.without, *own_without, *without]))
        )
    for setting in settings:
        if entries and not any(setting in entry.method.get_params() for entry in entries.values()):
            raise InputError(f"None of {', '.join(entries)} has a setting {setting}. Check its spelling.")
    return entries


def named_predictions(predictions: Predictions, taken: Mapping[str, Entry]) -> dict[str, TableSource]:
    """Return the tables by name, which for a file is its own."""
    if isinstance(predictions, str | os.PathLike | pd.DataFrame):
        predictions = [predictions]
    named = dict(predictions) if isinstance(predictions, Mapping) else _by_name(predictions, _table_name)
    _by_name([*taken, *named], str)
    return named


def reference_first(names: Sequence[str], reference: str | None) -> list[str]:
    """Put the reference before the other names. By default the first name is the reference."""
    if reference is None:
        return list(names)
    reference = reference if reference in names else _in_words(reference)
    if reference not in names:
        raise InputError(
            f"The reference {reference} is not among those compared. Choose from: {', '.join(names)}."
        )
    return sorted(names, key=lambda name: name != reference)


def _method_and_ablation(given: Any) -> tuple[Method, Sequence[str]]:
    """Return the method and what it leaves out, which a name gives as in "rate:without=spots+history"."""
    if isinstance(given, str) and _WITHOUT in given:
        name, _, groups = given.partition(_WITHOUT)
        return as_method(name), groups.split("+")
    method = as_method(given)
    return method, method.without


def _method_name(given: Any) -> str:
    method, without = _method_and_ablation(given)
    return f"{method.name} without {' and '.join(without)}" if without else method.name


def _in_words(name: str) -> str:
    return name.replace(_WITHOUT, " without ").replace("+", " and ")


def _table_name(source: TableSource) -> str:
    return "predictions" if isinstance(source, pd.DataFrame) else Path(source).stem


def _by_name(entries: Sequence[Any], name_of: Callable[[Any], str]) -> dict[str, Any]:
    names = [name_of(given) for given in entries]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two entries are called {repeated[0]}. Give each once, under a name of its own.")
    return dict(zip(names, entries, strict=True))
