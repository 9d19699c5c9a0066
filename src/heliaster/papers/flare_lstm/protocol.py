"""He et al.'s LSTM and its five baselines, under three splits.

This is the only place where a region's samples are split between training and testing.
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
PUBLISHED = {"recall": 0.7483, "tss": 0.7402, "raw_threshold": 0.7334}
BEST_PUBLISHED_F1 = 0.60
OURS, OURS_FOR_F1 = "ensemble", "ensemble, threshold for F1"
STORM, WITHIN, DISJOINT = "SOLAR-STORM2", "within regions", "region-disjoint"

_BASELINES = ("svm", "c45", "xgboost", "random-forest", "logistic")
_ILLUSTRATED = {1: pd.Timestamp("2012-03-09T09:36"), 0: pd.Timestamp("2011-11-17T12:48")}
_QUICK_EVERY = pd.Timedelta(hours=24)

Fitted = TypeVar("Fitted", bound=Method)


@dataclass(frozen=True)
class Reproduction:
    """What the paper's protocol gives here.

    Attributes
    ----------
    ranking : of the ten keywords, on SOLAR-STORM2's training rows.
    seeds : the LSTM's scores on SOLAR-STORM2 for each `seed`, with its `epochs` and `raw_threshold`.
    splits : the methods under each split. The last two are tested on the same cases.
    illustrated, illustrated_probability : the paper's two cases, and what the region-disjoint LSTM gave them.
    """

    ranking: Ranking
    seeds: pd.DataFrame
    splits: dict[str, Comparison]
    illustrated: Cases
    illustrated_probability: np.ndarray
    quick: bool

    @property
    def scores(self) -> pd.DataFrame:
        """The scores of every `split` and `method`."""
        tables = {split: comparison.scores for split, comparison in self.splits.items()}
        return pd.concat(tables, names=["split"]).reset_index("split").reset_index(drop=True)

    @property
    def inflation(self) -> pd.DataFrame:
        """Each method's scores within regions less its region-disjoint ones, in the columns `*_difference*`."""
        both = pd.concat(self.splits[split].cases.assign(split=split) for split in (DISJOINT, WITHIN))
        rows = {
            name: Comparison(cases.assign(method=cases["split"]), "")
            .scores.filter(like="_difference")
            .iloc[1]
            for name, cases in both.groupby("method", sort=False)
        }
        return pd.DataFrame(rows).T.reset_index(names="method")


def reproduce(data: Path, quick: bool = False) -> Reproduction:
    """Run the protocol on the flare data folder. `quick` trains briefly on a sample a day, to check that it runs."""
    lstm = LSTM(SIX_KEYWORDS, epochs=1) if quick else LSTM(SIX_KEYWORDS)
    methods: dict[str, Classifier] = {"lstm": lstm}
    methods |= {name: cast(Classifier, make_method(name, keywords=SIX_KEYWORDS)) for name in _BASELINES}
    storm, described = solar_storm2_trial(data), described_cases(data)
    training, test = storm.cases[storm.folds[0].train], storm.cases[storm.folds[0].test]
    if quick:
        training, described = training.thinned(_QUICK_EVERY), described.thinned(_QUICK_EVERY)

    log.info("Split 1 of 3: %s.", STORM)
    networks = [_fitted(replace(lstm, seed=seed), training) for seed in range(2 if quick else 5)]
    fitted = {"lstm": networks[0]} | {name: _fitted(methods[name], training) for name in _BASELINES}
    predictions = {name: predictions_of(method, test) for name, method in fitted.items()}
    splits = {STORM: comparison_of(storm, predictions | _our_predictions(training, test))}

    illustrated = [_nearest_case(described, label, time) for label, time in _ILLUSTRATED.items()]
    tested, held_out = _tenths_of_each_region(described)
    tested[illustrated] = True
    trial = Trial(
        described, [Fold("test", ~tested, tested)], SIX_KEYWORDS, "a tenth of each region's samples"
    )
    log.info("Split 2 of 3: %s.", WITHIN)
    splits[WITHIN] = comparison_of(trial, _within_regions(methods, described, tested, held_out))
    log.info("Split 3 of 3: %s.", DISJOINT)
    predictions = _across_regions(methods, described, tested, 2 if quick else 5)
    splits[DISJOINT] = comparison_of(replace(trial, split="folds of whole regions"), predictions)

    return Reproduction(
        rank_cases(training, PAPER_KEYWORDS, len(SIX_KEYWORDS)),
        pd.DataFrame([_seed_scores(network, test) for network in networks]),
        splits,
        described[np.array(illustrated)],
        predictions["lstm"].loc[np.cumsum(tested)[illustrated] - 1, "probability"].to_numpy(),
        quick,
    )


def _fitted(method: Fitted, cases: Cases) -> Fitted:
    return replace(method).fit(cases.samples, cases.labels[:, None])


def _seed_scores(lstm: LSTM, test: Cases) -> dict[str, float]:
    probability, alert = predictions_of(lstm, test).to_numpy().T
    return {
        "seed": lstm.seed,
        "epochs": len(lstm.estimator_.history_.validation) - lstm.estimator_.history_.epochs_since_best,
        "raw_threshold": lstm.uncalibrated(lstm.thresholds_)[0],
        "raw_bss": score(test.labels, lstm.uncalibrated(probability), alert)["bss"],
    } | score(test.labels, probability, alert)


def _our_predictions(training: Cases, test: Cases) -> dict[str, pd.DataFrame]:
    """Test the default forecaster, also at the threshold that gave the best F1 on held-out training regions."""
    from sklearn.metrics import precision_recall_curve

    method = make_method(OURS, keywords=PAPER_KEYWORDS, targets=[training.target])
    training = training.thinned(method.sample_every)
    method = _fitted(method, training)
    assert method.held_out_ is not None
    precision, recall, levels = precision_recall_curve(training.labels, method.held_out_[:, 0])
    best = levels[np.argmax((precision * recall / np.maximum(precision + recall, 1e-9))[:-1])]
    usual = predictions_of(method, test)
    return {OURS: usual, OURS_FOR_F1: usual.assign(alert=(usual["probability"] >= best).astype("int64"))}


def _tenths_of_each_region(cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of a random tenth of each HARP's samples to test on, and of another to validate on."""
    generator = np.random.default_rng(0)
    order = np.lexsort([generator.random(len(cases)), cases.samples.table["harpnum"]])
    dealt = np.argsort(order) % 10
    return dealt == 0, dealt == 1


def _within_regions(
    methods: dict[str, Classifier], cases: Cases, tested: np.ndarray, held_out: np.ndarray
) -> dict[str, pd.DataFrame]:
    training = cases[~tested]
    arguments = training.samples, training.labels[:, None], held_out[~tested]
    return {
        name: predictions_of(replace(method).fit(*arguments), cases[tested])
        for name, method in methods.items()
    }


def _across_regions(
    methods: dict[str, Classifier], cases: Cases, tested: np.ndarray, count: int
) -> dict[str, pd.DataFrame]:
    """Predict each `tested` case from the folds that lack its region, in the cases' own order."""
    folds = [fold._replace(test=fold.test & tested) for fold in region_folds(cases, count)]
    order = np.argsort(np.concatenate([np.flatnonzero(fold.test) for fold in folds]))
    predictions = {}
    for name, method in methods.items():
        of_folds = [predictions_of(_fitted(method, cases[fold.train]), cases[fold.test]) for fold in folds]
        predictions[name] = pd.concat(of_folds).take(order).reset_index(drop=True)
    return predictions


def _nearest_case(cases: Cases, label: int, time: pd.Timestamp) -> int:
    """Find the largest region with that outcome and a day's records then. The paper does not name its regions."""
    away = (cases.samples.table["issue_time"] - time).abs()
    flux, short_window = cases.samples.latest(["USFLUX"])["USFLUX"], cases.samples.days_tracked() < 1
    return int(np.lexsort([-flux, away, short_window, cases.labels != label])[0])
