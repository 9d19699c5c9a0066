"""The entries of a comparison: each method and each table of outside predictions, under a unique name."""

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
"""Names of methods, unfitted methods or scikit-learn classifiers. A mapping also gives each method a label."""
Predictions: TypeAlias = TableSource | Sequence[TableSource] | Mapping[str, TableSource]

_WITHOUT = ":without="


class Entry(NamedTuple):
    """One method in a comparison.

    Attributes
    ----------
    method
        The unfitted method.
    own_keywords
        True if the user chose this method's keywords. Otherwise the method takes the keywords of the trial.
    without
        The groups of features and the columns to leave out. They are set on the method after its keywords,
        because they are checked against those keywords.
    """

    method: Method
    own_keywords: bool
    without: tuple[str, ...]


def named_methods(methods: Methods, settings: Mapping[str, Any], without: Sequence[str]) -> dict[str, Entry]:
    """Return an entry for each method, by name.

    Each of the `settings` is applied to every method that has it. Every method leaves out the features `without`.
    """
    by_name = dict(methods) if isinstance(methods, Mapping) else _by_name(methods, _method_name)
    entries = {}
    for name, given in by_name.items():
        method, own_without = _method_and_ablation(given)
        method.set_params(**{key: settings[key] for key in method.get_params() if key in settings})
        own_keywords = isinstance(given, Method) or "keywords" in settings
        left_out = tuple(dict.fromkeys([*method.without, *own_without, *without]))
        entries[name] = Entry(method, own_keywords, left_out)
    for setting in settings:
        if entries and not any(setting in entry.method.get_params() for entry in entries.values()):
            raise InputError(
                f"None of the compared methods ({', '.join(entries)}) has a setting {setting}. Check its "
                "spelling, or leave it out."
            )
    return entries


def named_predictions(predictions: Predictions, taken: Mapping[str, Entry]) -> dict[str, TableSource]:
    """Return the tables of outside predictions by name. A file is named after its stem.

    The names must differ from each other and from the names of the methods in `taken`.
    """
    if isinstance(predictions, str | os.PathLike | pd.DataFrame):
        predictions = [predictions]
    named = dict(predictions) if isinstance(predictions, Mapping) else _by_name(predictions, _table_name)
    _refuse_repeated_names([*taken, *named])
    return named


def reference_first(names: Sequence[str], reference: str | None) -> list[str]:
    """Return the names with the reference moved to the front. If `reference` is None, the order is unchanged."""
    if reference is None:
        return list(names)
    reference = reference if reference in names else _in_words(reference)
    if reference not in names:
        raise InputError(
            f"The reference {reference} is not one of the compared methods or tables. Choose from: "
            f"{', '.join(names)}."
        )
    return sorted(names, key=lambda name: name != reference)


def _method_and_ablation(given: Any) -> tuple[Method, Sequence[str]]:
    """Return a method and the features that it leaves out, as given by a name like "rate:without=spots+history"."""
    if isinstance(given, str) and _WITHOUT in given:
        name, _, groups = given.partition(_WITHOUT)
        return as_method(name), groups.split("+")
    method = as_method(given)
    return method, method.without


def _method_name(given: Any) -> str:
    """Return the label of a method in the results, such as "rate" or "rate without spots and history"."""
    method, without = _method_and_ablation(given)
    return f"{method.name} without {' and '.join(without)}" if without else method.name


def _in_words(name: str) -> str:
    """Turn a name like "rate:without=spots+history" into its label, "rate without spots and history"."""
    return name.replace(_WITHOUT, " without ").replace("+", " and ")


def _table_name(source: TableSource) -> str:
    return "predictions" if isinstance(source, pd.DataFrame) else Path(source).stem


def _by_name(entries: Sequence[Any], name_of: Callable[[Any], str]) -> dict[str, Any]:
    names = [name_of(given) for given in entries]
    _refuse_repeated_names(names)
    return dict(zip(names, entries, strict=True))


def _refuse_repeated_names(names: Sequence[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"Two of the compared methods or tables are called {repeated[0]}. Give each only once, and give "
            "different ones different names."
        )
