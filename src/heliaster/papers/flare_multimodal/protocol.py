"""Train and test the models of Ma et al.: two image networks, a keyword network, and their fusion by rules."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.extras import require_extra
from heliaster.core.files import PathLike
from heliaster.flares.comparison.fitting import predictions_of
from heliaster.flares.comparison.folds import Fold
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.features.cases import Cases
from heliaster.flares.method import make_method
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.logistic_fit import sigmoid
from heliaster.flares.methods.magnetograms.multimodal import Multimodal
from heliaster.flares.methods.magnetograms.rules import fuse, post_process
from heliaster.flares.methods.windowed.logistic import Logistic
from heliaster.papers.flare_multimodal.data import DataSet, read_data_set

log = logging.getLogger(__name__)

PAPERS_FUSION = "fusion, published, post-processed"
CAUSAL_FUSION = "fusion, causal, post-processed"
SINGLE_MODELS = ("logistic", "resnet34", "inception-v4", "keyword-network")
SEEDS = (0, 1, 2)

PAPERS_NETWORKS = Multimodal(
    PAPER_KEYWORDS,
    recipe="paper",
    resnet_size=128,
    inception_size=512,
    epochs=40,
    batch_size=64,
    learning_rate=0.01,
    keyword_epochs=100,
)


class Size(NamedTuple):
    """The size of a reproduction: the paper's own, or a smaller size that runs on a CPU.

    Attributes
    ----------
    networks : the settings of the three networks.
    folds : the number of folds of whole regions, for a data set that has no split of its own.
    lstm_epochs : the epochs of the LSTM from the other flare paper, which is scored beside the image networks.
    training_hours, test_hours : each HARP keeps one case in this many hours. With None, it keeps every case.
    """

    networks: Multimodal
    folds: int
    lstm_epochs: int = 20
    training_hours: int | None = None
    test_hours: int | None = None


SIZES = {
    "full": Size(PAPERS_NETWORKS, folds=5),
    "reduced": Size(
        replace(PAPERS_NETWORKS, resnet_size=48, inception_size=75, epochs=8),
        folds=2,
        training_hours=12,
    ),
    "quick": Size(
        replace(PAPERS_NETWORKS, resnet_size=32, inception_size=75, epochs=1, keyword_epochs=2),
        folds=2,
        lstm_epochs=1,
        training_hours=96,
        test_hours=48,
    ),
}


@dataclass(frozen=True)
class Reproduction:
    """The result of a reproduction.

    Attributes
    ----------
    comparison : every model's forecast of every test case, for each seed. The reference is the paper's fusion.
    data : the data set and its folds.
    size : a key of `SIZES`.
    networks, their_test_cases : the three networks of the last fold and seed, and that fold's test cases.
    """

    comparison: Comparison
    data: DataSet
    size: str
    networks: Multimodal
    their_test_cases: Cases


def reproduce(folder: PathLike, size: str = "reduced") -> Reproduction:
    """Train and test every model on the data set in `folder`, once for each fold and seed."""
    require_extra("deep", "The multimodal paper")
    plan = SIZES[size]
    data = read_data_set(folder, plan.networks.resnet_size, plan.folds)
    tables = []
    for seed in SEEDS:
        for fold in data.folds:
            networks = replace(plan.networks, seed=seed)
            tables.append(train_and_test(networks, data, fold, plan))
    comparison = Comparison(pd.concat(tables, ignore_index=True), data.description, data.cases.simulated)
    return Reproduction(comparison, data, size, networks, _thinned(data.cases[fold.test], plan.test_hours))


def train_and_test(networks: Multimodal, data: DataSet, fold: Fold, plan: Size) -> pd.DataFrame:
    """Train the `networks` and the other models in one fold, and return each model's answer to each test case."""
    training = _thinned(data.cases[fold.train], plan.training_hours)
    test = _thinned(data.cases[fold.test], plan.test_hours)
    log.info(f"Seed {networks.seed}, fold {fold.name}: training on {len(training):,} cases.")
    cases = test.samples.table[["issue_time", "harpnum"]].assign(
        fold=fold.name, group=_groups(data, test), happened=test.labels, seed=networks.seed
    )
    probabilities = _probabilities(networks, training, test)
    # The first method of a comparison is its reference.
    answers = _answers_of_rules(probabilities, test) | probabilities
    tables = [
        cases.assign(
            method=name, probability=answer.astype(np.float64), alert=(answer > 0.5).astype(np.int64)
        )
        for name, answer in answers.items()
    ]
    lstm = make_method("lstm", keywords=PAPER_KEYWORDS, epochs=plan.lstm_epochs, seed=networks.seed)
    lstm.fit(training.samples, training.labels[:, None])
    tables.append(cases.assign(method="lstm").join(predictions_of(lstm, test)))
    return pd.concat(tables, ignore_index=True)


def _thinned(cases: Cases, hours: int | None) -> Cases:
    return cases if hours is None else cases.thinned(pd.Timedelta(hours=hours))


def _groups(data: DataSet, test: Cases) -> np.ndarray:
    """Return each test case's group of regions, numbered over the whole data set so that folds share no number."""
    group_of_harp = pd.Series(data.cases.groups).groupby(data.cases.samples.table["harpnum"]).first()
    return test.samples.table["harpnum"].map(group_of_harp).to_numpy()


def _probabilities(networks: Multimodal, training: Cases, test: Cases) -> dict[str, np.ndarray]:
    """Train the three `networks` and the paper's baseline, and return each one's probabilities for the test cases.

    As in the paper, a model learns from all the training cases and is not calibrated.
    """
    from heliaster.networks import choose_device, mixed_precision

    networks.networks_ = networks.make_networks()
    models: list[Classifier] = [*networks.networks_, Logistic(PAPER_KEYWORDS, steps=1, penalty=1)]
    probabilities = {}
    for model in models:
        model.fit_estimator(training.samples, training.labels, np.zeros(len(training), bool))
        # The image networks are tested in the precision of their training, which can halve the time of the test.
        with mixed_precision(choose_device(), wanted=model.reads_images):
            probabilities[model.name] = sigmoid(model.scores(test.samples))
    return probabilities


def _answers_of_rules(probabilities: dict[str, np.ndarray], test: Cases) -> dict[str, np.ndarray]:
    """Return the yes or no of each form of the paper's rules. A network says yes above a probability of one half."""
    image = (probabilities["resnet34"] > 0.5) | (probabilities["inception-v4"] > 0.5)
    keyword = probabilities["keyword-network"] > 0.5
    harps = test.samples.table["harpnum"].to_numpy()
    times = test.samples.issue_times
    published = fuse(image, keyword, harps, causal=False)
    causal = fuse(image, keyword, harps, causal=True)
    return {
        PAPERS_FUSION: post_process(published, harps, times, causal=False),
        CAUSAL_FUSION: post_process(causal, harps, times, causal=True),
        "fusion, published": published,
        "fusion, causal": causal,
        "either CNN": image,
    }
