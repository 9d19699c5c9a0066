"""Ma et al.'s multimodal flare forecast: two convolutional networks, a keyword network and their fusion."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.extras import require_extra
from heliaster.core.files import PathLike
from heliaster.flares.comparison.fitting import predictions_of
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labels import M48
from heliaster.flares.method import make_method
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.logistic_fit import sigmoid
from heliaster.flares.methods.magnetograms.fusion import Fusion
from heliaster.flares.methods.magnetograms.multimodal import Multimodal
from heliaster.flares.methods.magnetograms.rules import fuse, post_process
from heliaster.flares.methods.windowed.logistic import Logistic
from heliaster.papers.flare_multimodal.data import DataSet, read_data_set

log = logging.getLogger(__name__)

SIZES: dict[str, dict[str, Any]] = {
    "full": {},
    "reduced": {"resnet_size": 64, "inception_size": 75, "epochs": 10},
    "quick": {"resnet_size": 32, "inception_size": 75, "epochs": 1, "keyword_epochs": 2},
}
PAPERS_FUSION = "fusion, published, post-processed"
SINGLE_MODELS = ("logistic", "resnet34", "inception-v4", "keyword-network")

_QUICK_STEP = pd.Timedelta(hours=6)


@dataclass(frozen=True)
class Reproduction:
    """Every model's answers on the test cases, with the paper's fusion as the reference.

    Attributes
    ----------
    size : a key of `SIZES`.
    networks : the settings of that size, and the three networks, trained on all training cases.
    """

    comparison: Comparison
    data: DataSet
    size: str
    networks: Multimodal


def reproduce(folder: PathLike, size: str = "reduced") -> Reproduction:
    """Train every model on the data set in `folder`, and test it on the later regions."""
    require_extra("deep", "The multimodal paper")
    data = read_data_set(folder, Multimodal(**SIZES[size]).resnet_size)
    if size == "quick":
        data = data._replace(training=data.training.thinned(_QUICK_STEP), test=data.test.thinned(_QUICK_STEP))
    networks = Multimodal(data.keywords, **SIZES[size])
    networks.networks_ = networks.make_networks()
    answers = {network.name: _as_published(network, data) for network in networks.networks_}
    answers |= _fusions(answers, data.test) | _others(data, size)
    answers["logistic"] = _as_published(Logistic(data.keywords, steps=1, penalty=1), data)
    cases = pd.DataFrame({"fold": "test", "group": data.test.groups, "happened": data.test.labels})
    cases = data.test.samples.table[["issue_time", "harpnum"]].join(cases)
    # The first method is the reference.
    order = sorted(answers, key=lambda name: name != PAPERS_FUSION)
    table = pd.concat([cases.assign(method=name).join(answers[name]) for name in order], ignore_index=True)
    return Reproduction(Comparison(table, data.description, data.test.simulated), data, size, networks)


def _as_published(model: Classifier, data: DataSet) -> pd.DataFrame:
    """Learn from all training cases, and answer with the likelier class."""
    log.info(f"Training {model.name} on {len(data.training):,} cases.")
    model.fit_estimator(data.training.samples, data.training.labels, np.zeros(len(data.training), bool))
    return _answers(sigmoid(model.scores(data.test.samples)))


def _fusions(networks: dict[str, pd.DataFrame], test: Cases) -> dict[str, pd.DataFrame]:
    resnet, inception, keyword = (answers["alert"].to_numpy(bool) for answers in networks.values())
    regions, times = test.groups, test.samples.table["issue_time"].to_numpy()
    fusions = {"either CNN": resnet | inception}
    for form, causal in (("published", False), ("causal", True)):
        fused = fuse(resnet | inception, keyword, regions, causal=causal)
        fusions[f"fusion, {form}"] = fused
        fusions[f"fusion, {form}, post-processed"] = post_process(fused, regions, times, causal=causal)
    return {name: _answers(positive.astype(np.float64)) for name, positive in fusions.items()}


def _others(data: DataSet, size: str) -> dict[str, pd.DataFrame]:
    """These set their thresholds on held-out training regions."""
    fusion = Fusion(data.keywords, (M48,), inception=False, **SIZES[size])
    methods = {
        "lstm": make_method("lstm", keywords=data.keywords, **({"epochs": 1} if size == "quick" else {})),
        "calibrated fusion": fusion,
    }
    for name, method in methods.items():
        log.info(f"Training {name}.")
        method.fit(data.training.samples, data.training.labels[:, None])
    methods["ensemble"] = fusion.ensemble_
    return {name: predictions_of(method, data.test) for name, method in methods.items()}


def _answers(probability: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"probability": probability, "alert": (probability > 0.5).astype(np.int64)})
