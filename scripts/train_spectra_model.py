"""Make the shipped stellar model and the velocity templates.

Usage: python scripts/train_spectra_model.py $HELIASTER_DATA [--out MODEL]

Trains on the `train` stars of the LAMOST pack, on MILES and on the M dwarfs, and prints the label offsets
and the held-out scores.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from heliaster.spectra import Evaluation, Spectrum, StellarModel
from heliaster.spectra.evaluation import GIANT_LOGG, accuracy
from heliaster.spectra.examples import MILES_FWHM, MILES_SAMPLES
from heliaster.spectra.io.packs import read_pack
from heliaster.spectra.model import SHIPPED_MODEL
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.velocity import TEMPLATES
from heliaster.spectra.training import TrainingSet

LABELS = ["teff", "logg", "feh"]
HOTTEST = 14_000  # LAMOST's own labels end here
MILES_SNR = 200
# MILES labels scatter more, so they count for little where LAMOST has plenty of its own.
MILES_WEIGHT, MILES_WEIGHT_AMONG_LAMOST = 0.5, 0.05
# The pack is one third A stars, far more than the survey, which would pull doubtful stars towards them.
HOT, HOT_WEIGHT = 8500, 0.5

Stars = tuple[list[Spectrum], pd.DataFrame]


def chosen(stars: Stars, keep: pd.Series) -> Stars:
    spectra, table = stars
    return [spectra[row] for row in np.flatnonzero(keep)], table[keep].reset_index(drop=True)


def read_miles(folder: Path) -> Stars:
    """Return the labelled MILES stars at LAMOST's resolution, without those that ship as examples."""
    table = pd.read_csv(folder / "miles_v9.1.csv")
    with np.load(folder / "miles_v9.1.npz") as library:
        wavelength, fluxes = library["wave_air"], library["flux_scaled"].astype(float)
    spectra = [
        Spectrum.from_arrays(
            wavelength,
            flux,
            (MILES_SNR / flux.clip(min=1e-3)) ** 2,
            mask=flux <= 0,
            medium="air",
            fwhm=MILES_FWHM,
            file=name,
            rv=0,
        )
        for flux, name in zip(fluxes, table["name"], strict=True)
    ]
    examples = pd.read_parquet(MILES_SAMPLES)["miles_id"]
    keep = table[LABELS].notna().all(axis=1) & (table["teff"] < HOTTEST) & ~table["miles_id"].isin(examples)
    return chosen((spectra, table.assign(star_id=table["miles_id"])), keep)


def write_templates(spectra: list[Spectrum], count: int = 24) -> None:
    """Cluster the denoised spectra whose velocities are known."""
    batch = Batch.of([spectrum for spectrum in spectra if np.isfinite(spectrum.rv)])
    centres = KMeans(count, random_state=0).fit(batch.coefficients).cluster_centers_
    np.save(TEMPLATES, batch.pca.inverse_transform(centres).astype(np.float16))


def joined(sets: dict[str, Stars]) -> tuple[TrainingSet, pd.Series]:
    """Return one training set, and the source of each of its spectra."""
    table = pd.concat([table.assign(source=name) for name, (_, table) in sets.items()], ignore_index=True)
    well_covered = table["teff"].between(5200, 11_000) & (table["logg"] > 3.3) & (table["feh"] > -1.2)
    weights = np.where(well_covered, MILES_WEIGHT_AMONG_LAMOST, MILES_WEIGHT)
    weights = np.where(table["source"] == "MILES", weights, 1) * np.where(table["teff"] > HOT, HOT_WEIGHT, 1)
    return TrainingSet(
        [spectrum for spectra, _ in sets.values() for spectrum in spectra],
        table[LABELS],
        table.groupby(["source", "star_id"]).ngroup().to_numpy(),
        weights,
    ), table["source"]


def excess(model: StellarModel, stars: Stars, among: pd.Series) -> pd.Series:
    """Return the median of the model's labels less the stars' own."""
    spectra, table = chosen(stars, among)
    return (model.predict(spectra)[LABELS] - table[LABELS]).median()


def shared_ground(table: pd.DataFrame, size: str) -> pd.Series:
    """Mark the ordinary giants or dwarfs of which both LAMOST and MILES have many."""
    teff, logg = table["teff"], table["logg"]
    giants = teff.between(4500, 5400) & logg.between(1.8, GIANT_LOGG)
    dwarfs = teff.between(5000, 6600) & (logg > GIANT_LOGG)
    return (giants if size == "giants" else dwarfs) & (table["feh"] > -1)


def label_offsets(lamost: Stars, miles: Stars, m_dwarfs: Stars) -> pd.DataFrame:
    """Return LAMOST's scale less each other one, from models of one library applied to the other.

    Each model draws stars towards its own mean, which cancels in the average of the two directions.
    """
    by_lamost, by_miles = (joined({"alone": stars})[0].fit(networks=4) for stars in (lamost, miles))
    offsets = {}
    for size in ("giants", "dwarfs"):
        forth = excess(by_lamost, miles, shared_ground(miles[1], size))
        back = excess(by_miles, lamost, shared_ground(lamost[1], size))
        offsets[f"MILES {size}"] = (forth - back) / 2
    offsets["M dwarfs"] = excess(by_miles, m_dwarfs, m_dwarfs[1]["teff"] > 3700) + offsets["MILES dwarfs"]
    return pd.DataFrame(offsets).round(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED_MODEL)
    options = parser.parse_args()
    folder = options.data / "spectra"
    lamost = read_pack(folder / "packs" / "lamost_dr10_afg.npz")
    lamost = chosen(lamost, lamost[1]["split"] == "train")
    miles, m_dwarfs = read_miles(folder), read_pack(folder / "packs" / "lamost_dr7_mdwarfs.npz")
    if options.out == SHIPPED_MODEL:
        write_templates(lamost[0] + miles[0] + m_dwarfs[0])

    # LAMOST's pipeline has no scale for M dwarfs, and none that agrees with MILES for hot stars: both stay.
    offsets, table = label_offsets(lamost, miles, m_dwarfs), miles[1]
    giant, cool = table["logg"] < GIANT_LOGG, table["teff"] < 7000
    table.loc[cool & giant, LABELS] += offsets["MILES giants"]
    table.loc[cool & ~giant, LABELS] += offsets["MILES dwarfs"]

    training, source = joined({"LAMOST": lamost, "MILES": miles, "M dwarfs": m_dwarfs})
    model = training.fit()
    model.card |= {"scale": "LAMOST DR10 (LASP)", "offsets": offsets.to_dict()}
    model.card["training"]["sources"] = source.value_counts().to_dict()
    model.save(options.out)

    print("Offsets to LAMOST's scale", offsets.T, sep="\n")
    rows = model.held_out
    giants = pd.Series(giant.to_numpy(), rows.index[source == "MILES"]).reindex(rows.index, fill_value=False)
    for title, members in {
        "LAMOST, 3,763 to 8,363 K": (source == "LAMOST") & rows["teff_true"].between(3763, 8363),
        "LAMOST giants": (source == "LAMOST") & (rows["logg_true"] < GIANT_LOGG),
        "MILES giants below 5,500 K": giants & (rows["teff_true"] < 5500),
        "MILES giants, all": giants,
        "M dwarfs": source == "M dwarfs",
    }.items():
        print(
            f"\nHeld out: {title}", accuracy(rows[members], LABELS).round(4).to_string(index=False), sep="\n"
        )
    groups = Evaluation(rows[source == "LAMOST"], LABELS).by_group()
    print("\nHeld out: LAMOST", groups.round(3).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
