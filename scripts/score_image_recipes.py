"""Score the default way of training ResNet34 beside two other ways.

    python scripts/score_image_recipes.py $HELIASTER_DATA [VARIANT]...

The images are the 94 A patches of 2012, in two folds of whole regions. The 211 A patches are kept for the test of the
chosen settings. Each row is the mean of the two folds' AUC, for flares within 48 hours.
"""

import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from timm.models.resnet import BasicBlock
from torch.optim.lr_scheduler import LRScheduler

from heliaster.core.parallel import in_processes
from heliaster.flares.comparison.trial import make_trial
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.methods.magnetograms import recipes
from heliaster.flares.methods.magnetograms.cnn import ImageNetwork
from heliaster.flares.methods.magnetograms.recipes import DefaultRecipe, PapersRecipe

TARGETS = [Target("M", 48), Target("C", 48), Target("C5", 48)]
SIZE = 48
EPOCHS = 12


class ZeroResiduals(PapersRecipe):
    """A part of a recipe that starts each residual branch at zero, as timm does by default."""

    def optimisation(
        self, network: torch.nn.Module, learning_rate: float, epochs: int
    ) -> tuple[torch.optim.Optimizer, LRScheduler]:
        for block in network.modules():
            if isinstance(block, BasicBlock):
                block.zero_init_last()
        return super().optimisation(network, learning_rate, epochs)


class DefaultFromZero(ZeroResiduals, DefaultRecipe):
    """The default recipe, from residual branches of zero."""


class PapersFromZero(ZeroResiduals):
    """The paper's recipe on one image of each region and day, so that every variant sees as many images."""

    epoch_order = DefaultRecipe.epoch_order


@dataclass(frozen=True)
class Variant:
    recipe: type[PapersRecipe]
    batch_size: int = 32
    learning_rate: float = 3e-4


VARIANTS = {
    "default": Variant(DefaultRecipe),
    "default-from-zero": Variant(DefaultFromZero),
    "paper-from-zero": Variant(PapersFromZero, batch_size=64, learning_rate=0.01),
}


def fit_and_score(variant: Variant, fold: tuple[Cases, Cases]) -> dict[str, float]:
    """Train on the first cases of the `fold`, and return the AUC on the second and the processor time."""
    training, test = fold
    start = time.process_time()
    recipes.RECIPES["variant"] = variant.recipe()
    network = ImageNetwork(
        "resnet34", SIZE, EPOCHS, variant.batch_size, variant.learning_rate, recipe="variant"
    )
    table = training.samples.table
    region_days = table.groupby(["harpnum", table["issue_time"].dt.floor("D")]).ngroup().to_numpy()
    network.fit(training.samples.images, labels_of(training.samples, TARGETS), region_days)

    scores = network.decision_function(test.samples.images)
    labels = labels_of(test.samples, TARGETS)
    known = ~np.isnan(labels).any(axis=1)
    return {
        "auc_m": roc_auc_score(labels[known, 0], scores[known]),
        "auc_c": roc_auc_score(labels[known, 1], scores[known]),
        "seconds": time.process_time() - start,
    }


def main(data: Path, names: list[str]) -> None:
    trial = make_trial(
        data / "flares/sharp/definitive_96min_2010_2019.parquet",
        data / "flares/events/swpc_flares_2010_2024.csv",
        images=data / "magnetograms/euv/aia094_2012/index.csv",
        split="regions",
        folds=2,
    )
    has_image = trial.cases.samples.images.notna().to_numpy()
    folds = [
        (trial.cases[fold.train & has_image], trial.cases[fold.test].thinned(pd.Timedelta(hours=12)))
        for fold in trial.folds
    ]
    for name in names or VARIANTS:
        results = pd.DataFrame(in_processes(partial(fit_and_score, VARIANTS[name]), folds, jobs=2))
        print(name, results.mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
