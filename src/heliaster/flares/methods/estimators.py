"""Fit, score and store anything in the manner of a scikit-learn classifier."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from heliaster.core.methods import State
from heliaster.errors import InputError
from heliaster.flares.methods.logistic_fit import logit

Part = TypeVar("Part")

_SCORED_AT_ONCE = 2048
_WEIGHTS = "estimator.skops"
# What common estimators hold once fitted, beyond the types that skops trusts unasked.
_FITTED_PARTS = (
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
)


def is_estimator(candidate: object) -> bool:
    """Tell whether this is an instance with `fit`, and `decision_function` or `predict_proba`."""
    scores = hasattr(candidate, "decision_function") or hasattr(candidate, "predict_proba")
    return scores and hasattr(candidate, "fit") and not isinstance(candidate, type)


def fit_estimator(estimator: Any, inputs: Any, labels: np.ndarray, held: np.ndarray) -> None:
    """Fit outside the mask `held`. An estimator whose `fit` takes `validation` gets those to stop early on."""
    stops_early = "validation" in inspect.signature(estimator.fit).parameters
    validation = {"validation": (inputs[held], labels[held])} if stops_early else {}
    estimator.fit(inputs[~held], labels[~held], **validation)


def estimator_scores(estimator: Any, inputs: Any) -> np.ndarray:
    """Return (inputs,) scores that rise with the risk, about as log odds do."""

    def of_batch(start: int) -> np.ndarray:
        batch = inputs[start : start + _SCORED_AT_ONCE]
        if hasattr(estimator, "decision_function"):
            return np.reshape(estimator.decision_function(batch), len(batch))
        return logit(np.asarray(estimator.predict_proba(batch), np.float64).reshape(len(batch), -1)[:, -1])

    return np.concatenate([np.empty(0), *map(of_batch, range(0, len(inputs), _SCORED_AT_ONCE))])


def dump_estimator(fitted: Any, make: Callable[[], Any]) -> State:
    """Return a fitted estimator's own `dump`, or else the estimator in skops's format, which holds no code."""
    if hasattr(fitted, "dump"):
        return fitted.dump()
    import skops.io

    try:
        content = skops.io.dumps(fitted)
        skops.io.loads(content, _trusted_types(make()))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{type(fitted).__name__} holds objects that a model file cannot. Give it the methods `dump` and "
            "`restore`."
        ) from error
    return {}, {_WEIGHTS: content}


def restore_estimator(unfitted: Any, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> Any:
    """Return the estimator that `dump_estimator` was given."""
    if hasattr(unfitted, "restore"):
        unfitted.restore(arrays, weights)
        return unfitted
    import skops.io

    return skops.io.loads(weights[_WEIGHTS], _trusted_types(unfitted))


def prefixed(prefix: str, parts: dict[str, Part]) -> dict[str, Part]:
    """Put `prefix` before each name, so that the stored parts of several estimators can share a file."""
    return {prefix + name: part for name, part in parts.items()}


def parts_with_prefix(prefix: str, parts: dict[str, Part]) -> dict[str, Part]:
    """Take back what `prefixed` gave."""
    return {name.removeprefix(prefix): part for name, part in parts.items() if name.startswith(prefix)}


def _trusted_types(unfitted: Any) -> list[str]:
    """The registered code says which types a file may hold, never the file itself."""
    import skops.io

    return [*skops.io.get_untrusted_types(data=skops.io.dumps(unfitted)), *_FITTED_PARTS]
