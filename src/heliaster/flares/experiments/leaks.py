"""Signs that an experiment's scores will be too good."""

import numpy as np

from heliaster.errors import LeakageWarning, warn
from heliaster.flares.experiments.folds import Fold
from heliaster.flares.features.cases import Cases

_LEAST_TELLING_AUC = 0.65


def clock_predicts(cases: Cases) -> float | None:
    """Return the AUC of the other regions' flare rate in the same half hour of the day, if it is beyond chance."""
    times, flared = cases.samples.table["issue_time"].dt, cases.labels == 1
    table = cases.samples.table.assign(
        slot=times.hour * 2 + times.minute // 30, group=cases.groups, flared=flared
    )
    every, own = (table.groupby(keys)["flared"] for keys in ("slot", ["slot", "group"]))
    flares, count = (every.transform(total) - own.transform(total) for total in ("sum", "size"))
    ranks = ((flares + flared.mean()) / (count + 1)).rank()
    auc = (ranks[flared].mean() - (flared.sum() + 1) / 2) / (~flared).sum()
    # Chance moves an AUC by about 0.29 over the root of the rarer outcome's count.
    chance = 0.5 + 3 * 0.29 / np.sqrt(min(flared.sum(), (~flared).sum()))
    return float(auc) if auc > max(_LEAST_TELLING_AUC, chance) else None


def warn_of_shared_regions(cases: Cases, folds: list[Fold]) -> str:
    """Warn if a fold tests a region that it also learns from, and return words for the split's description."""
    shared = np.any([fold.test & np.isin(cases.groups, cases.groups[fold.train]) for fold in folds], axis=0)
    if shared.any():
        warn(
            f"{len(np.unique(cases.groups[shared])):,} regions lie on both sides of a fold, with {shared.sum():,} "
            "test cases. A method can learn them by heart, so its scores will be too good.",
            LeakageWarning,
        )
    return ", with regions on both sides" * bool(shared.any())
