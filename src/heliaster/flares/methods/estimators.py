"""Fit, apply, save and load any estimator that has the interface of a scikit-learn classifier."""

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
# Common estimators hold objects of these types once they are fitted, and skops does not trust them by default.
_FITTED_PARTS = (
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
)


def is_estimator(candidate: object) -> bool:
    """Tell whether an object is a classifier instance, with `fit` and either `decision_function` or `predict_proba`."""
    gives_scores = hasattr(candidate, "decision_function") or hasattr(candidate, "predict_proba")
    return gives_scores and hasattr(candidate, "fit") and not isinstance(candidate, type)


def fit_estimator(estimator: Any, inputs: Any, labels: np.ndarray, held: np.ndarray) -> None:
    """Fit an estimator to the rows that the boolean mask `held` does not hold out.

    If the estimator's `fit` takes `validation`, it receives the held-out inputs and labels, for early stopping.
    """
    stops_early = "validation" in inspect.signature(estimator.fit).parameters
    validation = {"validation": (inputs[held], labels[held])} if stops_early else {}
    estimator.fit(inputs[~held], labels[~held], **validation)


def estimator_scores(estimator: Any, inputs: Any) -> np.ndarray:
    """Return the estimator's score for each row of inputs. A higher score means that a flare is more likely.

    The score is the estimator's `decision_function` if it has one, and otherwise the log odds of its `predict_proba`.
    """

    def of_batch(start: int) -> np.ndarray:
        batch = inputs[start : start + _SCORED_AT_ONCE]
        if hasattr(estimator, "decision_function"):
            return np.reshape(estimator.decision_function(batch), len(batch))
        # An estimator may give a column for each outcome, or only the probability of a flare.
        probabilities = np.asarray(estimator.predict_proba(batch), np.float64).reshape(len(batch), -1)
        return logit(probabilities[:, -1])

    batches = [of_batch(start) for start in range(0, len(inputs), _SCORED_AT_ONCE)]
    # The empty array lets the concatenation succeed when there are no inputs.
    return np.concatenate([np.empty(0), *batches])


def dump_estimator(fitted: Any, make: Callable[[], Any]) -> State:
    """Return the arrays and bytes that save a fitted estimator in a model file.

    An estimator that has a method `dump` saves itself. Any other is stored in the format of the skops library, which
    holds no code. `make` returns an unfitted estimator of the same kind, and serves to check that the bytes will load.
    """
    if hasattr(fitted, "dump"):
        return fitted.dump()
    import skops.io

    try:
        content = skops.io.dumps(fitted)
        skops.io.loads(content, _trusted_types(make()))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"The estimator {type(fitted).__name__} cannot be saved, because it holds objects that a model file "
            "cannot store. Give its class the methods `dump` and `restore`."
        ) from error
    return {}, {_WEIGHTS: content}


def restore_estimator(unfitted: Any, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> Any:
    """Rebuild the fitted estimator that `dump_estimator` saved. `unfitted` is a new estimator of the same kind."""
    if hasattr(unfitted, "restore"):
        unfitted.restore(arrays, weights)
        return unfitted
    import skops.io

    return skops.io.loads(weights[_WEIGHTS], _trusted_types(unfitted))


def prefixed(prefix: str, parts: dict[str, Part]) -> dict[str, Part]:
    """Put `prefix` before each key of a dictionary, so that the arrays of several estimators can share a model file."""
    return {prefix + name: part for name, part in parts.items()}


def parts_with_prefix(prefix: str, parts: dict[str, Part]) -> dict[str, Part]:
    """Return the entries whose keys begin with `prefix`, with the prefix removed. This undoes `prefixed`."""
    return {name.removeprefix(prefix): part for name, part in parts.items() if name.startswith(prefix)}


def _trusted_types(unfitted: Any) -> list[str]:
    """Return the Python types that may be loaded from a model file.

    For safety, the types come from the user's own `unfitted` estimator and from a fixed list, never from the file.
    """
    import skops.io

    return [*skops.io.get_untrusted_types(data=skops.io.dumps(unfitted)), *_FITTED_PARTS]
