"""Score the shipped stellar model and each method on the test stars, and print the figures of the accuracy page.

Usage: python scripts/score_spectra_models.py $HELIASTER_DATA
"""

import sys
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from spectra_rr_lyrae import read_rr_lyrae

from heliaster import spectra
from heliaster.core.plotting import BLUE, GREY, new_figure
from heliaster.papers.spectra_krr.protocol import RANGES
from heliaster.spectra.evaluation import GIANT_LOGG, accuracy
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.packs import read_pack

LABELS = ["teff", "logg", "feh"]


def report(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.round(4).to_string(index=False)}")


def without_velocities(stars: list[spectra.Spectrum]) -> pd.DataFrame:
    """Measure spectra as if their files stated no radial velocity, so that the model must find the velocity itself."""
    return spectra.measure([replace(star, rv=np.nan) for star in stars])


def degraded(test: list[spectra.Spectrum]) -> dict[str, list[spectra.Spectrum]]:
    """Return named sets of the test stars, each cut to part of the wavelength range or blurred to R = 1,000."""

    def cut(blue: float, red: float) -> list[spectra.Spectrum]:
        return [
            replace(star, ivar=star.ivar * (blue < LAMOST.wavelength) * (red > LAMOST.wavelength))
            for star in test
        ]

    def blurred(star: spectra.Spectrum) -> spectra.Spectrum:
        good = np.float32(star.ivar > 0)
        flux = gaussian_filter1d(star.flux, 1.5) / gaussian_filter1d(good, 1.5).clip(1e-9)
        return replace(star, flux=flux * good, excess_blur=1.5, other_instrument=True)

    ranges = [(4500, 9000), (4800, 6800), (3700, 5500), (3900, 4950)]
    other_instruments = {
        "R = 1,000": list(map(blurred, test)),
        "Gaia RVS's range": [replace(star, other_instrument=True) for star in cut(8460, 8700)],
        "LAMOST's medium-resolution arms": [
            replace(blue, ivar=blue.ivar + red.ivar, other_instrument=True)
            for blue, red in zip(cut(4950, 5350), cut(6300, 6800), strict=True)
        ],
    }
    return {f"{blue} to {red} A": cut(blue, red) for blue, red in ranges} | other_instruments


def faint(stars: list[spectra.Spectrum], snr: float) -> list[spectra.Spectrum]:
    """Add white noise, like the sky's, to lower each star's signal-to-noise ratio in the g band to about `snr`."""
    generator, copies = np.random.default_rng(0), []
    for star in stars:
        sigma = np.median(star.flux[340:1720]) / snr
        flux = star.flux + generator.normal(0, sigma, len(star.flux))
        copies.append(replace(star, flux=np.float32(flux), ivar=star.ivar / (1 + star.ivar * sigma**2)))
    return copies


def score_methods(
    training: list[spectra.Spectrum], test: list[spectra.Spectrum], table: pd.DataFrame
) -> None:
    """Train each method, and print its errors and the shipped model's on the test stars."""
    in_range = table[table["teff"].between(*RANGES["teff"])]
    models = {"shipped": None, "ensemble": spectra.train(training, table)}
    models["ensemble, 8400-8800"] = spectra.train(training, table, wavelength_range="8400-8800")
    models |= {method: spectra.train(training, in_range, method=method) for method in ("paper", "svr")}
    for name, model in models.items():
        evaluation = spectra.evaluate(test, table, model)
        rows = evaluation.rows[evaluation.rows["teff_true"].between(*RANGES["teff"])]
        report(f"{name}: all test stars", evaluation.overall())
        report(f"{name}: test stars in the paper's range", accuracy(rows, evaluation.labels))


def score_conditions(test: list[spectra.Spectrum], table: pd.DataFrame) -> None:
    """Print the shipped model's errors by kind of star, on degraded and on faint spectra, and in radial velocity."""
    evaluation = spectra.evaluate(test, table)
    rows = evaluation.rows
    report("By group", evaluation.by_group())
    print("Flags:", rows["flags"].str.split().explode().value_counts().to_dict())
    metal_poor = rows["good"][rows["feh_true"] < -1]
    print(f"Of {len(metal_poor)} stars below -1 in [Fe/H], {1 - metal_poor.mean():.0%} are flagged.")
    standardised_errors = pd.DataFrame(
        {name: (rows[name] - rows[f"{name}_true"]) / rows[f"{name}_err"] for name in LABELS}
    )
    print(
        "Rank correlations of the true errors, and then the mean correlations that the model states:",
        standardised_errors.corr("spearman").round(2),
        rows.filter(like="_corr").mean(),
        sep="\n",
    )
    for name, stars in degraded(test).items():
        report(name, spectra.evaluate(stars, table).overall())
    giants = list(compress(test, (rows["logg_true"] < GIANT_LOGG) & (rows["snr"] > 30)))
    report("Giants at an S/N of 12", spectra.evaluate(faint(giants, 12), table).overall())
    measured = without_velocities(test)
    difference = (measured["rv"] - rows["rv_file"]).abs()
    print(
        f"\nVelocities against LAMOST's: median difference {difference.median():.1f} km/s, "
        f"{(difference > 40).mean():.1%} beyond 40 km/s, "
        f"{(difference <= measured['rv_err']).mean():.0%} within one sigma, "
        f"{difference.isna().mean():.1%} with no velocity."
    )


def score_other_stars(folder: Path) -> None:
    """Print the shipped model's scores on repeated visits, against APOGEE, on unusual objects and on RR Lyrae stars."""
    packs = folder / "packs"
    report("Repeated visits", spectra.evaluate(*read_pack(packs / "lamost_dr8_repeats.npz")).repeats())
    stars, table = read_pack(packs / "lamost_mixed.npz")
    apogee = table.rename(columns=lambda name: name.removeprefix("apogee_"))
    report("Against APOGEE", spectra.evaluate(stars, apogee).overall())
    objects, classes = read_pack(packs / "lamost_dr12_outliers.npz")
    flags = without_velocities(objects)["flags"]
    counts = pd.DataFrame({"spectra": 1, "flagged": flags != "", "not_for_snr": ~flags.isin(["", "low_snr"])})
    report("Other objects", counts.groupby(classes["cls"]).sum().reset_index())

    stars, table = read_rr_lyrae(folder / "rr_lyrae.npz")
    # Every second star is scored, because the model was trained to recognise RR Lyrae stars on the others.
    rows, table = spectra.measure(stars[1::2]), table[1::2].reset_index()
    shares = rows["flags"].str.split().explode().value_counts() / len(rows)
    excess = (rows["feh"] - table["feh"]).median()
    print(f"\nRR Lyrae: median log g {rows['logg'].median():.2f}, [Fe/H] off by {excess:+.2f}")
    print(shares.round(3).to_dict())
    cool = rows["flags"][rows["teff"] < 6500]
    print(
        f"Below 6,500 K, {cool.str.contains('horizontal_branch').mean():.0%} of {len(cool)} "
        "have the flag horizontal_branch."
    )


def score_magnesium(folder: Path, test: list[spectra.Spectrum]) -> None:
    """Print the scatter of [Mg/Fe] between visits above S/N 30, and plot [Mg/Fe] against [Fe/H] for the manual."""
    visits = spectra.evaluate(*read_pack(folder / "packs" / "lamost_dr8_repeats.npz"))
    report(
        "Repeated visits above S/N 30", spectra.Evaluation(visits.rows.query("snr > 30"), ["mg_fe"]).repeats()
    )
    stars = spectra.measure([*test, *read_pack(folder / "packs" / "lamost_mixed.npz")[0]]).query(
        "good and snr > 30"
    )
    stars = stars.dropna(subset="mg_fe")
    known = pd.read_csv(folder / "miles_abundances.csv").merge(
        pd.read_csv(folder / "miles_v9.1.csv"), on="miles_id"
    )
    figure, axes = new_figure(size=(7, 4))
    axes.scatter(known["feh"], known["mg_fe"], 10, GREY, linewidths=0, label="MILES, published")
    axes.scatter(
        stars["feh"], stars["mg_fe"], 10, BLUE, linewidths=0, label=f"{len(stars)} LAMOST stars, measured"
    )
    axes.set(xlabel="[Fe/H]", ylabel="[Mg/Fe]")
    axes.legend()
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "spectra-magnesium.png", dpi=100)


def main(folder: Path) -> None:
    stars, table = read_pack(folder / "packs" / "lamost_dr10_afg.npz")
    training, test = (list(compress(stars, table["split"] == split)) for split in ("train", "test"))
    score_methods(training, test, table)
    score_conditions(test, table)
    score_other_stars(folder)
    score_magnesium(folder, test)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "spectra")
