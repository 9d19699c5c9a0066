"""Train the stellar model that ships with Heliaster.

Usage: python scripts/train_spectra_model.py $HELIASTER_DATA [--out MODEL]

The training set is the `train` split of the LAMOST DR10 pack, the MILES library, LAMOST's M dwarfs and SDSS templates
of late M dwarfs. The script prints the offsets between these sources' parameter scales, and cross-validated errors.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from spectra_magnesium import add_magnesium
from spectra_rr_lyrae import read_rr_lyrae

from heliaster.spectra import Evaluation, Spectrum, StellarModel
from heliaster.spectra.diagnostics.rare_stars import (
    ErrorFloor,
    RrLyraeSignature,
    apply_error_floors,
    covered_by_floors,
    rare_star_flags,
)
from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.diagnostics.uncertainty import ONE_SIGMA
from heliaster.spectra.evaluation import GIANT_LOGG
from heliaster.spectra.examples import MILES_FWHM, MILES_SAMPLES
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.packs import read_pack
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.model import SHIPPED_MODEL
from heliaster.spectra.preprocessing.continuum import NormalisedFlux
from heliaster.spectra.preprocessing.window import Window
from heliaster.spectra.training import TrainingSet

LABELS = ["teff", "logg", "feh"]
ERRORS = [f"{name}_err" for name in LABELS]
SHARED_RANGE = (3750, 6860)  # the angstroms that both LAMOST and MILES cover, blueward of the telluric bands
MILES_SNR, SDSS_POWER = 200, 2000
# The typical Teff and log g of each spectral type.
LATE_DWARFS = {"M5": (3050, 5.1), "M6": (2800, 5.2), "M7": (2650, 5.25), "M8": (2550, 5.3)}
COOLEST_DWARF_K = 3200  # no cooler dwarf in the training set has a measured [Fe/H]
SETTINGS = {"networks": 10, "hidden": (96, 96, 96), "passes": 800, "copies": 120, "reobserved": 300_000}
# Without more weight, rare stars are drawn towards common dwarfs: MILES's warm ones, and LAMOST's giants and
# metal-poor stars.
RARE_WEIGHT, GIANT_WEIGHT = 2, 1.6
# LAMOST's pipeline stops at -2.5, so only a few MILES stars have a lower [Fe/H].
VERY_METAL_POOR, VERY_METAL_POOR_WEIGHT = -2.2, 3
# MILES's parameters are noisier than LAMOST's, so they get little weight where LAMOST has many similar stars.
MILES_WEIGHT, MILES_WEIGHT_AMONG_LAMOST = 0.5, 0.1
# The pack is one third A stars, far more than the survey, which would bias noisy spectra towards high Teff.
HOT, HOT_WEIGHT = 8500, 0.5
# Nine in ten of LAMOST's giants lie from 4,300 to 5,300 K. The M, late K and warm giants are learned mostly from
# MILES, and get a minimum error. Each region is a lower and an upper limit of (Teff, log g, [Fe/H]).
RARE_REGIONS = (
    ([2000, -9, -9], [3900, GIANT_LOGG, 9]),
    ([3900, -9, -9], [4300, GIANT_LOGG, 9]),
    ([5300, -9, -9], [7500, GIANT_LOGG, 9]),
)
# Below -2 in [Fe/H] the lines all but vanish, and the most metal-poor stars are measured too metal-rich.
VERY_METAL_POOR_REGION = ([4300, -9, -9], [6800, 9, -2])

Stars = tuple[list[Spectrum], pd.DataFrame]
"""Spectra and their catalogue, in the same order."""


def select(stars: Stars, keep: pd.Series) -> Stars:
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
    spectra = list(on_grid(spectra, LAMOST))
    examples = pd.read_parquet(MILES_SAMPLES)["miles_id"]
    keep = table[LABELS].notna().all(axis=1) & ~table["miles_id"].isin(examples)
    return select((spectra, table.assign(star_id=table["miles_id"])), keep)


def read_late_dwarfs(folder: Path) -> Stars:
    """Return the SDSS templates of dwarfs from M5 to M8, with the temperature and gravity of each type.

    They get no [Fe/H], because their metallicity classes are on no measured scale.
    """
    with np.load(folder / "late_type_templates.npz") as library:
        wavelength, fluxes, names = library["wave_vac"], library["flux"].astype(float), library["name"]
    table = pd.DataFrame({"name": names, "star_id": [name[:2] for name in names]})
    spectra = [
        Spectrum.from_arrays(wavelength, flux, medium="vacuum", resolving_power=SDSS_POWER, file=name, rv=0)
        for flux, name in zip(fluxes, names, strict=True)
    ]
    table = table.join(pd.DataFrame(LATE_DWARFS, ["teff", "logg"]).T, on="star_id").assign(feh=np.nan)
    return select((list(on_grid(spectra, LAMOST)), table), table["teff"].notna())


def training_weights(table: pd.DataFrame) -> np.ndarray:
    """Return each star's weight in training, from its source and its stellar parameters."""
    teff, logg, feh = (table[name] for name in LABELS)
    common_in_lamost = teff.between(5200, 7500) & (logg > 3.3) & (feh > -1.2)
    miles_weights = np.where(common_in_lamost, MILES_WEIGHT_AMONG_LAMOST, MILES_WEIGHT)
    miles_weights *= np.where(~common_in_lamost & (teff > 5800), RARE_WEIGHT, 1)
    miles_weights *= np.where(feh < VERY_METAL_POOR, VERY_METAL_POOR_WEIGHT, 1)
    other_weights = np.where((logg < GIANT_LOGG) | (feh < -1), GIANT_WEIGHT, 1)
    weights = np.where(table["source"] == "MILES", miles_weights, other_weights)
    return weights * np.where(teff > HOT, HOT_WEIGHT, 1)


def joined(sets: dict[str, Stars], window: Window) -> tuple[TrainingSet, pd.Series]:
    """Join named sets of stars into one training set, and return it with the name of each spectrum's source."""
    table = pd.concat([table.assign(source=name) for name, (_, table) in sets.items()], ignore_index=True)
    all_spectra = [spectrum for spectra, _ in sets.values() for spectrum in spectra]
    star_numbers = table.groupby(["source", "star_id"]).ngroup().to_numpy()
    published = None
    if "teff_published" in table:
        published = table.filter(like="_published").set_axis(LABELS, axis=1).fillna(table[LABELS])
    training = TrainingSet(
        all_spectra, table[LABELS], star_numbers, window, training_weights(table), published
    )
    return training, table["source"]


def median_bias(model: StellarModel, stars: Stars, among: pd.Series) -> pd.Series:
    """Return the median of measured minus catalogued parameters, over the stars that `among` selects."""
    spectra, table = select(stars, among)
    return (model.predict(spectra)[LABELS] - table[LABELS]).median()


def in_both_libraries(table: pd.DataFrame, size: str) -> pd.Series:
    """Return a mask of the ordinary "giants" or "dwarfs" (`size`) that are common in both LAMOST and MILES."""
    teff, logg = table["teff"], table["logg"]
    giants = teff.between(4500, 5400) & logg.between(1.8, GIANT_LOGG)
    dwarfs = teff.between(5000, 6600) & (logg > GIANT_LOGG)
    return (giants if size == "giants" else dwarfs) & (table["feh"] > -1)


def label_offsets(lamost: Stars, miles: Stars, m_dwarfs: Stars) -> pd.DataFrame:
    """Return the offsets to add to the parameters of MILES giants, MILES dwarfs and M dwarfs to reach LAMOST's scale.

    A model that is trained on one library is applied to the other, in both directions. Each model biases stars towards
    the mean of its own library, and this bias cancels in the average of the two directions.
    """
    by_lamost, by_miles = (
        joined({"alone": stars}, Window.of_lamost(*SHARED_RANGE))[0].fit(networks=4, copies=20)
        for stars in (lamost, miles)
    )
    offsets = {}
    for size in ("giants", "dwarfs"):
        on_miles = median_bias(by_lamost, miles, in_both_libraries(miles[1], size))
        on_lamost = median_bias(by_miles, lamost, in_both_libraries(lamost[1], size))
        offsets[f"MILES {size}"] = (on_miles - on_lamost) / 2
    offsets["M dwarfs"] = (
        median_bias(by_miles, m_dwarfs, m_dwarfs[1]["teff"] > 3700) + offsets["MILES dwarfs"]
    )
    return pd.DataFrame(offsets).round(3)


def error_floors(rows: pd.DataFrame) -> list[ErrorFloor]:
    """Return the minimum errors for rare kinds of star: the 68th percentile of the true errors of such MILES stars.

    `rows` holds the cross-validated measurements of the training stars.
    """

    def one_sigma_errors(stars: pd.DataFrame) -> list[float]:
        errors = [(stars[name] - stars[f"{name}_true"]).abs().quantile(ONE_SIGMA) for name in LABELS]
        return np.round(errors, 3).tolist()

    miles = rows[rows["source"] == "MILES"]
    unflagged = miles[miles["flags"] == ""]
    floors = []
    for lower, upper in RARE_REGIONS:
        inside = ((unflagged[LABELS] >= lower) & (unflagged[LABELS] < upper)).all(axis=1)
        floors.append(ErrorFloor(lower=lower, upper=upper, errors=one_sigma_errors(unflagged[inside])))
    # A search for very metal-poor stars must not lose them to the flag `thinly_covered`. So this floor takes the place
    # of that flag, and flagged stars count towards it.
    lower, upper = VERY_METAL_POOR_REGION
    inside = miles["teff"].between(lower[0], upper[0]) & (miles["feh_true"] < upper[2])
    floors.append(ErrorFloor(lower=lower, upper=upper, errors=one_sigma_errors(miles[inside]), covers=True))
    return floors


def residuals(model: StellarModel, spectra: list[Spectrum], rows: pd.DataFrame) -> NormalisedFlux:
    """Return each normalised spectrum minus the model spectrum at its stellar parameters in `rows`."""
    batch = model.preparation.batch(list(on_grid(spectra, model.window.grid)))
    fit = Residuals.of(batch, model.scale.standardise(rows[LABELS].to_numpy()), model.checks.emulator)
    return NormalisedFlux(batch.flux.values - fit.model, batch.flux.ivar, model.window)


def add_signature(
    model: StellarModel, rr_lyrae: list[Spectrum], spectra: list[Spectrum], rows: pd.DataFrame
) -> None:
    """Train the model to tell RR Lyrae stars from dwarfs, and add the resulting flag to the cross-validated `rows`."""
    own = residuals(model, spectra, rows)
    dwarfs = rows["teff"].between(5700, 8000) & (rows["logg_true"] > 3.7) & (own.noise() < 0.025)
    model.signature = RrLyraeSignature.learn(
        residuals(model, rr_lyrae, model.predict(rr_lyrae)), own[dwarfs.to_numpy()]
    )
    named = rare_star_flags(rows, model.signature.strength(own, 0 * own.values))["horizontal_branch"]
    rows.loc[named & (rows["flags"] == ""), "flags"] = "horizontal_branch"


def report_held_out(rows: pd.DataFrame) -> None:
    """Print each source's cross-validated errors, and the share of unflagged MILES stars that are badly wrong."""
    for source, stars in rows.groupby("source"):
        groups = Evaluation(stars, LABELS).by_group()
        print(f"\nHeld out: {source}", groups.round(3).to_string(index=False), sep="\n")
    miles = rows[rows["source"] == "MILES"]
    teff, logg, feh = ((miles[name] - miles[f"{name}_true"]).abs() for name in LABELS)
    far_off, trusted = (teff > 0.1 * miles["teff_true"]) | (logg > 0.8) | (feh > 0.6), miles["flags"] == ""
    print(
        f"\nMILES: {trusted.mean():.1%} have no flag, and {far_off[trusted].mean():.1%} of those are far off."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder, which holds the folder spectra")
    parser.add_argument("--out", type=Path, default=SHIPPED_MODEL, help="the model file to write")
    parser.add_argument(
        "--held-out", type=Path, default=os.devnull, help="a CSV file for the cross-validated measurements"
    )
    parser.add_argument(
        "--copies",
        type=int,
        default=SETTINGS["copies"],
        help="the number of noisy copies of each training spectrum; use fewer for a quick trial",
    )
    options = parser.parse_args()
    folder = options.data / "spectra"
    lamost = read_pack(folder / "packs" / "lamost_dr10_afg.npz")
    lamost = select(lamost, lamost[1]["split"] == "train")
    miles, m_dwarfs = read_miles(folder), read_pack(folder / "packs" / "lamost_dr7_mdwarfs.npz")

    # MILES's parameters are moved onto LAMOST's scale. M dwarfs and hot stars keep their published values, because
    # LAMOST's pipeline has no scale for M dwarfs, and its scale for hot stars disagrees with MILES.
    offsets, table = label_offsets(lamost, miles, m_dwarfs), miles[1]
    table[[f"{name}_published" for name in LABELS]] = table[LABELS]
    giant = (table["logg"] < GIANT_LOGG).to_numpy()[:, None]
    # The offsets fade out beyond the temperatures at which they were measured.
    share = np.interp(table["teff"], [3900, 4500, 6600, 7400], [0, 1, 1, 0])[:, None]
    table[LABELS] += share * np.where(giant, offsets["MILES giants"], offsets["MILES dwarfs"])

    training, source = joined(
        {"LAMOST": lamost, "MILES": miles, "M dwarfs": m_dwarfs, "SDSS templates": read_late_dwarfs(folder)},
        Window.of_lamost(),
    )
    model = training.fit(**SETTINGS | {"copies": options.copies})
    rows = model.held_out.assign(**training.published.add_suffix("_true"), source=source)
    # Every second RR Lyrae star is left out of training, for `score_spectra_models.py` to score.
    add_signature(model, read_rr_lyrae(folder / "rr_lyrae.npz")[0][::2], training.spectra, rows)
    floors = error_floors(rows)
    measured = rows[LABELS].to_numpy()
    rows[ERRORS] = apply_error_floors(measured, rows[ERRORS].to_numpy(), floors)
    rows.loc[covered_by_floors(measured, floors) & (rows["flags"] == "thinly_covered"), "flags"] = ""
    model.card |= {
        "scale": "LAMOST DR10 (LASP)",
        "offsets": offsets.to_dict(),
        "error_floors": floors,
        "coolest_dwarf_k": COOLEST_DWARF_K,
    }
    model.card["training"]["sources"] = source.value_counts().to_dict()
    rows.loc[source == "MILES", "miles_id"] = miles[1]["miles_id"].to_numpy()
    rows["good"] = rows["flags"] == ""
    rows.to_csv(options.held_out, index=False)
    add_magnesium(model, folder, training.spectra, rows)
    model.save(options.out)

    print("Offsets to LAMOST's scale", offsets.T, sep="\n")
    report_held_out(rows)


if __name__ == "__main__":
    main()
