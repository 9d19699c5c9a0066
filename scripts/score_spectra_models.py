"""Score the shipped stellar model and each method on stars that none was trained or tuned on.

Usage: python scripts/score_spectra_models.py $HELIASTER_DATA
"""

import sys
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster import spectra
from heliaster.papers.spectra_krr.protocol import RANGES
from heliaster.spectra.evaluation import accuracy
from heliaster.spectra.io.packs import read_pack


def report(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(4).to_string(index=False)}")


def without_velocities(stars: list[spectra.Spectrum]) -> pd.DataFrame:
    return spectra.measure([replace(star, rv=np.nan) for star in stars])


def main(packs: Path) -> None:
    stars, table = read_pack(packs / "lamost_dr10_afg.npz")
    training, test = (list(compress(stars, table["split"] == split)) for split in ("train", "test"))
    in_range = table[table["teff"].between(*RANGES["teff"])]
    models = {"shipped": None, "ensemble": spectra.train(training, table)}
    models |= {method: spectra.train(training, in_range, method=method) for method in ("paper", "svr")}
    evaluations = {name: spectra.evaluate(test, table, model) for name, model in models.items()}
    for name, evaluation in evaluations.items():
        rows = evaluation.rows[evaluation.rows["teff_true"].between(*RANGES["teff"])]
        report(f"{name}: test stars in the paper's range", accuracy(rows, evaluation.labels))
        report(f"{name}: all test stars", evaluation.overall())
    report("shipped: by group", evaluations["shipped"].by_group())
    report(
        "shipped: repeated visits", spectra.evaluate(*read_pack(packs / "lamost_dr8_repeats.npz")).repeats()
    )

    miss = (without_velocities(test)["rv"] - [star.rv for star in test]).abs()
    print(
        f"\nMeasured velocities: median error {miss.median():.1f} km/s, {(miss > 40).mean():.1%} beyond 40."
    )
    objects, classes = read_pack(packs / "lamost_dr12_outliers.npz")
    flags = without_velocities(objects)["flags"]
    counts = pd.DataFrame(
        {"spectra": 1, "flagged": flags != "", "by_shape": flags.str.contains("poor|outside")}
    )
    report("shipped: other objects", counts.groupby(classes["cls"]).sum().reset_index())


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "spectra" / "packs")
