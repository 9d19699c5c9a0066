"""Train and test He et al.'s LSTM and its five baseline methods, under three splits into training and test cases.

The splits are SOLAR-STORM2's own split by years, the paper's random split within each region, and folds of whole
regions. Nowhere else in Heliaster are one region's samples divided between training and testing.
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import pandas as pd

from heliaster.flares import Comparison, Ranking
from heliaster.flares.comparison.fitting import predictions_of
from heliaster.flares.comparison.folds import Fold, region_folds
from heliaster.flares.comparison.ranking import rank_cases
from heliaster.flares.comparison.running import comparison_of
from heliaster.flares.comparison.trial import Trial
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.features.cases import Cases
from heliaster.flares.method import Method, make_method
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.windowed.lstm import LSTM
from heliaster.flares.verification.metrics import score
from heliaster.papers.flare_lstm.cases import described_cases, solar_storm2_trial

log = logging.getLogger(__name__)

SIX_KEYWORDS = ("TOTUSJH", "SAVNCPP", "ABSNJZH", "AREA_ACR", "R_VALUE", "SHRGT45")
"""The six SHARP keywords that the paper selected from its ten."""
PUBLISHED = {"recall": 0.7483, "tss": 0.7402, "raw_threshold": 0.7334}
"""The paper's scores for its LSTM, and its alert threshold on the network's uncalibrated output."""
BEST_PUBLISHED_F1 = 0.60
OURS, OURS_FOR_F1 = "ensemble", "ensemble, threshold for F1"
STORM, WITHIN, DISJOINT = "SOLAR-STORM2", "within regions", "region-disjoint"

_BASELINES = ("svm", "c45", "xgboost", "random-forest", "logistic")
# The paper shows two example forecasts: one that a flare followed (label 1), and one that none did (label 0).
_TIMES_OF_EXAMPLES = {1: pd.Timestamp("2012-03-09T09:36"), 0: pd.Timestamp("2011-11-17T12:48")}
_QUICK_EVERY = pd.Timedelta(hours=24)

Fitted = TypeVar("Fitted", bound=Method)


@dataclass(frozen=True)
class Reproduction:
    """The results of reproducing He et al.'s LSTM paper.

    Attributes
    ----------
    ranking
        The ranking of the paper's ten keywords, fitted to SOLAR-STORM2's training rows.
    seeds
        The LSTM's scores on SOLAR-STORM2, with a row for each random `seed`. `epochs` is the epoch that was kept,
        and `raw_threshold` and `raw_bss` are the alert threshold and the Brier skill of the uncalibrated output.
    splits
        The comparison of the methods under each split, by the split's name. The splits "within regions" and
        "region-disjoint" have the same test cases.
    illustrated
        The two cases that stand for the paper's example forecasts.
    illustrated_probability
        The probabilities of those two cases, from an LSTM that had not seen their regions.
    quick
        Whether this was a brief run that only checks that the command works.
    """

    ranking: Ranking
    seeds: pd.DataFrame
    splits: dict[str, Comparison]
    illustrated: Cases
    illustrated_probability: np.ndarray
    quick: bool

    @property
    def scores(self) -> pd.DataFrame:
        """A table of the scores, with a row for each `split` and `method`."""
        tables = {split: comparison.scores for split, comparison in self.splits.items()}
        return pd.concat(tables, names=["split"]).reset_index("split").reset_index(drop=True)

    @property
    def inflation(self) -> pd.DataFrame:
        """A table of how much the split within regions overstates each method's scores.

        A column such as `tss_difference` holds the score within regions minus the region-disjoint score, and the
        columns that end in `_low` and `_high` hold its 95% interval.
        """
        both = pd.concat(self.splits[split].cases.assign(split=split) for split in (DISJOINT, WITHIN))
        rows = {}
        for name, cases in both.groupby("method", sort=False):
            # The two splits are compared as if they were two methods, with the region-disjoint one as the reference.
            scores = Comparison(cases.assign(method=cases["split"]), "").scores
            rows[name] = scores.filter(like="_difference").iloc[1]
        return pd.DataFrame(rows).T.reset_index(names="method")


def reproduce(data: Path, quick: bool = False) -> Reproduction:
    """Run the paper's experiment on the flare data folder `data`, which holds papers_split/, sharp/ and events/.

    With `quick`, the methods train briefly on one sample a day for each region, only to check that everything runs.
    """
    lstm = LSTM(SIX_KEYWORDS, epochs=1) if quick else LSTM(SIX_KEYWORDS)
    methods: dict[str, Classifier] = {"lstm": lstm}
    methods |= {name: cast(Classifier, make_method(name, keywords=SIX_KEYWORDS)) for name in _BASELINES}
    storm = solar_storm2_trial(data)
    described = described_cases(data)
    training = storm.cases[storm.folds[0].train]
    test = storm.cases[storm.folds[0].test]
    if quick:
        training, described = training.thinned(_QUICK_EVERY), described.thinned(_QUICK_EVERY)

    log.info("Running test 1 of 3, on the training and test years of the benchmark SOLAR-STORM2.")
    networks = [_fitted(replace(lstm, seed=seed), training) for seed in range(2 if quick else 5)]
    fitted = {"lstm": networks[0]} | {name: _fitted(methods[name], training) for name in _BASELINES}
    predictions = {name: predictions_of(method, test) for name, method in fitted.items()}
    splits = {STORM: comparison_of(storm, predictions | _our_predictions(training, test))}

    illustrated = [_nearest_case(described, label, time) for label, time in _TIMES_OF_EXAMPLES.items()]
    tested, held_out = _tenths_of_each_region(described)
    tested[illustrated] = True
    trial = Trial(
        described, [Fold("test", ~tested, tested)], SIX_KEYWORDS, "a tenth of each region's samples"
    )
    log.info(
        "Running test 2 of 3, with each region's samples split between training and testing, as in the paper."
    )
    splits[WITHIN] = comparison_of(trial, _within_regions(methods, described, tested, held_out))
    log.info("Running test 3 of 3, with each test region left out of training.")
    predictions = _across_regions(methods, described, tested, 2 if quick else 5)
    splits[DISJOINT] = comparison_of(replace(trial, split="folds of whole regions"), predictions)

    illustrated_among_tested = np.cumsum(tested)[illustrated] - 1
    return Reproduction(
        ranking=rank_cases(training, PAPER_KEYWORDS, len(SIX_KEYWORDS)),
        seeds=pd.DataFrame([_seed_scores(network, test) for network in networks]),
        splits=splits,
        illustrated=described[np.array(illustrated)],
        illustrated_probability=predictions["lstm"].loc[illustrated_among_tested, "probability"].to_numpy(),
        quick=quick,
    )


def _fitted(method: Fitted, cases: Cases) -> Fitted:
    """Return a copy of the method that is fitted to the cases."""
    return replace(method).fit(cases.samples, cases.labels[:, None])


def _seed_scores(lstm: LSTM, test: Cases) -> dict[str, float]:
    """Return one trained LSTM's scores on the test cases, as a row of `Reproduction.seeds`."""
    probability, alert = predictions_of(lstm, test).to_numpy().T
    return {
        "seed": lstm.seed,
        "epochs": len(lstm.estimator_.history_.validation) - lstm.estimator_.history_.epochs_since_best,
        "raw_threshold": lstm.uncalibrated(lstm.thresholds_)[0],
        "raw_bss": score(test.labels, lstm.uncalibrated(probability), alert)["bss"],
    } | score(test.labels, probability, alert)


def _our_predictions(training: Cases, test: Cases) -> dict[str, pd.DataFrame]:
    """Return the test predictions of Heliaster's method `ensemble`, with two different alert thresholds.

    The first threshold is the method's own, and the second gives the best F1 score on held-out training regions. The
    method `rate` cannot take part, because SOLAR-STORM2 has no flare list.
    """
    from sklearn.metrics import precision_recall_curve

    method = make_method(OURS, keywords=PAPER_KEYWORDS, targets=[training.target])
    training = training.thinned(method.sample_every)
    method = _fitted(method, training)
    assert method.held_out_ is not None
    precision, recall, levels = precision_recall_curve(training.labels, method.held_out_[:, 0])
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    # The curve's last point has no threshold.
    best_threshold = levels[np.argmax(f1[:-1])]
    predictions = predictions_of(method, test)
    alerts_for_f1 = (predictions["probability"] >= best_threshold).astype("int64")
    return {OURS: predictions, OURS_FOR_F1: predictions.assign(alert=alerts_for_f1)}


def _tenths_of_each_region(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks: a random tenth of each HARP's samples for testing, and another tenth for validation."""
    generator = np.random.default_rng(0)
    order = np.lexsort([generator.random(len(cases)), cases.samples.table["harpnum"]])
    tenth = np.argsort(order) % 10
    return tenth == 0, tenth == 1


def _within_regions(
    methods: dict[str, Classifier], cases: Cases, tested: np.ndarray, held_out: np.ndarray
) -> dict[str, pd.DataFrame]:
    """Return each method's predictions of the `tested` cases, after training on the other cases of the same regions.

    The cases that `held_out` marks serve for early stopping, calibration and the alert threshold.
    """
    training = cases[~tested]
    arguments = training.samples, training.labels[:, None], held_out[~tested]
    return {
        name: predictions_of(replace(method).fit(*arguments), cases[tested])
        for name, method in methods.items()
    }


def _across_regions(
    methods: dict[str, Classifier], cases: Cases, tested: np.ndarray, count: int
) -> dict[str, pd.DataFrame]:
    """Return each method's predictions of the `tested` cases, each from a model that never saw the case's region.

    Whole regions are split into `count` folds. The predictions come in the same order as the cases.
    """
    folds = [fold._replace(test=fold.test & tested) for fold in region_folds(cases, count)]
    order = np.argsort(np.concatenate([np.flatnonzero(fold.test) for fold in folds]))
    predictions = {}
    for name, method in methods.items():
        of_folds = [predictions_of(_fitted(method, cases[fold.train]), cases[fold.test]) for fold in folds]
        predictions[name] = pd.concat(of_folds).take(order).reset_index(drop=True)
    return predictions


def _nearest_case(cases: Cases, label: int, time: pd.Timestamp) -> int:
    """Return the index of the case that stands for one of the paper's examples, whose regions the paper does not name.

    The case has the given `label` and at least a day of records, and is the nearest such case to `time`. Among
    equally near cases, the one with the most magnetic flux is chosen.
    """
    time_apart = (cases.samples.table["issue_time"] - time).abs()
    flux = cases.samples.latest(["USFLUX"])["USFLUX"]
    short_window = cases.samples.days_tracked() < 1
    # `lexsort` sorts by its last key first.
    return int(np.lexsort([-flux, time_apart, short_window, cases.labels != label])[0])
