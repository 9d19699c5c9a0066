"""Score the default way of training ResNet34 beside variants that each change one thing.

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

from heliaster.core.parallel import in_processes
from heliaster.flares.comparison.trial import make_trial
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.methods.magnetograms import recipes
from heliaster.flares.methods.magnetograms.cnn import ImageNetwork
from heliaster.flares.methods.magnetograms.recipes import DefaultRecipe, PapersRecipe

TARGETS = [Target("M", 48), Target("C", 48), Target("C5", 48)]
POSITIVE_WEIGHT = 10.0


class PapersTraining(PapersRecipe):
    """The paper's recipe on one image of each region and day, so that every variant sees as many images."""

    epoch_order = DefaultRecipe.epoch_order


class PapersGreyScale(DefaultRecipe):
    grey_scale = PapersRecipe.grey_scale


class PapersOptimiser(DefaultRecipe):
    initialise_last_layer = PapersRecipe.initialise_last_layer
    optimisation = PapersRecipe.optimisation


class FlipsOnly(DefaultRecipe):
    augmented = PapersRecipe.augmented


class MFlaresOnly(DefaultRecipe):
    def loss(self, scores: torch.Tensor, labels: torch.Tensor, base_log_odds: torch.Tensor) -> torch.Tensor:
        return super().loss(scores, labels[:, :1], base_log_odds[:1])


class WeightedMFlares(DefaultRecipe):
    def loss(self, scores: torch.Tensor, labels: torch.Tensor, base_log_odds: torch.Tensor) -> torch.Tensor:
        weight = torch.tensor(POSITIVE_WEIGHT)
        log_odds = scores + base_log_odds[0] + weight.log()
        return torch.nn.functional.binary_cross_entropy_with_logits(log_odds, labels[:, 0], pos_weight=weight)


@dataclass(frozen=True)
class Variant:
    recipe: type[PapersRecipe] = DefaultRecipe
    size: int = 48
    epochs: int = 12
    batch_size: int = 32
    learning_rate: float = 3e-4
    pretrained: bool = False


VARIANTS = {
    "default": Variant(),
    "paper": Variant(PapersTraining, batch_size=64, learning_rate=0.01),
    "papers-grey-scale": Variant(PapersGreyScale),
    "papers-optimiser": Variant(PapersOptimiser, learning_rate=0.01),
    "m-only": Variant(MFlaresOnly),
    "m-only-weighted": Variant(WeightedMFlares),
    "flips-only": Variant(FlipsOnly),
    "imagenet": Variant(pretrained=True),
    "4-epochs": Variant(epochs=4),
    "batch-16": Variant(batch_size=16),
    "96-pixels": Variant(size=96),
}


def fit_and_score(variant: Variant, fold: tuple[Cases, Cases]) -> dict[str, float]:
    """Train on the first cases of the `fold`, and return the AUC on the second and the processor time."""
    training, test = fold
    start = time.process_time()
    recipes.RECIPES["variant"] = variant.recipe()
    settings = (variant.size, variant.epochs, variant.batch_size, variant.learning_rate, variant.pretrained)
    network = ImageNetwork("resnet34", *settings, recipe="variant")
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
