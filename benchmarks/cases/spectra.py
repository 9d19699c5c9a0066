"""The spectra commands, beside a plain astropy, PyWavelets and scikit-learn loop.

The files are links to the real DR10 files under $HELIASTER_DATA or, without it, to simulated ones. So they
come from the page cache: these are timings of the processor, not of a disk.
"""

import logging
import os
import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.case import Case, Job, command, preload

PEER_FILES = 1500
"""The plain loop is timed on this many files, and scaled."""
_FILES_PER_FOLDER = 4000
_PLAIN_GRID = np.arange(3850, 8800, 1.4)


def write_survey(folder: Path, size: int) -> None:
    from heliaster.spectra.examples.simulation import write_simulated_survey

    write_simulated_survey(folder / "labelled", size)


def link_files(folder: Path, size: int) -> None:
    if "HELIASTER_DATA" in os.environ:
        originals = sorted(Path(os.environ["HELIASTER_DATA"]).resolve().glob("spectra/native/dr10_table/*"))
    else:
        write_survey(folder, 20)
        originals = sorted(folder.glob("labelled/*.gz"))
    for number in range(size):
        link = folder / "files" / str(number // _FILES_PER_FOLDER) / f"spec-{number}.fits.gz"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(originals[number % len(originals)])


def plain_flux(path: Path) -> np.ndarray:
    from astropy.io import fits

    with fits.open(path) as units:
        row = units[1].data[0]
        return plain_features(row["WAVELENGTH"] / (1 + units[0].header["Z"]), row["FLUX"])


def plain_features(wavelength: np.ndarray, flux: np.ndarray) -> np.ndarray:
    import pywt

    flux = np.interp(_PLAIN_GRID, wavelength, flux)
    smooth, *details = pywt.wavedec(flux, "db4", level=3)
    threshold = np.median(np.abs(details[-1])) / 0.6745 * np.sqrt(2 * np.log(len(flux)))
    flux = pywt.waverec([smooth, *(pywt.threshold(part, threshold) for part in details)], "db4")
    return flux / np.linalg.norm(flux)


def plain_model() -> Any:
    from sklearn.decomposition import PCA
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.pipeline import make_pipeline

    preload("astropy.io.fits")
    training = np.random.default_rng(0).normal(size=(1586, len(plain_features(_PLAIN_GRID, _PLAIN_GRID))))
    model = make_pipeline(PCA(300, svd_solver="randomized", iterated_power=0), KernelRidge(kernel="rbf"))
    return model.fit(training, training[:, :3])


def plain_measure(folder: Path, size: int) -> Job:
    """One file at a time, then one prediction for all."""
    paths, model = sorted(folder.glob("files/0/*"))[:PEER_FILES], plain_model()

    def job() -> dict[str, float]:
        start = time.perf_counter()
        model.predict(np.array([plain_flux(path) for path in paths]))
        return {"seconds": (time.perf_counter() - start) * size / len(paths), "files timed": len(paths)}

    return job


def measure_command(folder: Path, size: int) -> Job:
    return command("spectra", "measure", folder / "files", "--out", "stars.csv")


def measure_api(folder: Path, size: int) -> Job:
    from heliaster import spectra

    model = spectra.StellarModel.load()
    return lambda: spectra.measure(folder / "files", model)


def write_library(folder: Path, size: int) -> None:
    """Noisy copies of the example stars in one table: off LAMOST's grid, sharper, with no errors or velocities."""
    import pandas as pd

    from heliaster.spectra.examples import MILES_SAMPLES

    generator = np.random.default_rng(0)
    stars = pd.read_parquet(MILES_SAMPLES).sample(size, replace=True, random_state=0)
    noisy = [flux + np.float32(generator.normal(0, 0.02, len(flux))) for flux in stars["flux"]]
    stars[["wavelength_air"]].assign(flux=noisy).to_parquet(folder / "library.parquet", index=False)


def plain_library(folder: Path, size: int) -> Job:
    """It measures no velocity and estimates no noise."""
    import pandas as pd
    from scipy.ndimage import gaussian_filter1d

    model = plain_model()

    def job() -> None:
        stars = pd.read_parquet(folder / "library.parquet").itertuples(index=False)
        model.predict(np.array([plain_features(waves, gaussian_filter1d(flux, 1)) for waves, flux in stars]))

    return job


def library_api(folder: Path, size: int) -> Job:
    from heliaster import spectra

    preload("scipy.sparse")
    model = spectra.StellarModel.load()
    return lambda: spectra.measure(folder / "library.parquet", model, fwhm=2.5)


def parts_command(folder: Path, size: int) -> Job:
    return command("spectra", "measure", folder / "files", "--parts", "parts")


def parts_api(folder: Path, size: int) -> Job:
    from heliaster import spectra

    return lambda: spectra.measure_survey(folder / "files", "parts")


def parts_on_cluster(folder: Path, size: int) -> Job:
    from distributed import LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    )
    arguments = ["--parts", "cluster", "--scheduler", cluster.scheduler_address]

    def job() -> dict[str, float]:
        with cluster:
            start = time.perf_counter()
            command("spectra", "measure", folder / "files", *arguments)()
            return {"seconds": time.perf_counter() - start}

    return job


def plain_train(folder: Path, size: int) -> Job:
    """The paper's method, tuned over the same grid by scikit-learn's five-fold search.

    Above `PEER_FILES` spectra, the search is timed on one of the grid's 36 settings and scaled.
    """
    import pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import GridSearchCV, ParameterGrid

    preload("astropy.io.fits", "pywt")

    def job() -> dict[str, float]:
        start = time.perf_counter()
        labels = pd.read_csv(folder / "labelled/labels.csv")
        flux = np.array([plain_flux(folder / "labelled" / f"{name}.gz") for name in labels["filename"]])
        features = PCA(min(300, size - 1)).fit_transform(flux)
        grid = {"alpha": np.logspace(-5, -1, 9), "gamma": [0.03, 0.1, 0.3, 1]}
        timed = grid if size <= PEER_FILES else {name: values[-1:] for name, values in grid.items()}
        ready = time.perf_counter()
        search = GridSearchCV(KernelRidge(kernel="rbf"), timed).fit(features, labels[["teff", "logg", "feh"]])
        searching = time.perf_counter() - ready - search.refit_time_
        share = len(ParameterGrid(timed)) / len(ParameterGrid(grid))
        return {"seconds": ready - start + searching / share + search.refit_time_}

    return job


def labelled(folder: Path) -> list[object]:
    return [folder / "labelled", "--labels", folder / "labelled/labels.csv"]


def train_api(folder: Path, size: int, method: str = "ensemble") -> Job:
    from heliaster import spectra

    preload("pywt", "scipy.ndimage", "sklearn.cluster", "sklearn.decomposition", "sklearn.model_selection")
    return lambda: spectra.train(folder / "labelled", folder / "labelled/labels.csv", method=method)


def plain_reading(folder: Path, size: int) -> Job:
    preload("astropy.io.fits", "pywt")
    return lambda: list(map(plain_flux, folder.glob("labelled/*.gz")))


def evaluate_api(folder: Path, size: int) -> Job:
    from heliaster import spectra

    preload("scipy.sparse.csgraph", "scipy.spatial")
    return lambda: spectra.evaluate(folder / "labelled", folder / "labelled/labels.csv")


def report_command(folder: Path, size: int) -> Job:
    """The command with its page. The size of the page is printed too."""
    run = command("spectra", "measure", folder / "files", "--out", "stars.csv", "--report", "stars.html")

    def job() -> dict[str, float]:
        run()
        return {"page MB": round(Path("stars.html").stat().st_size / 1e6, 1)}

    return job


def open_report(folder: Path, size: int) -> Job:
    """The time until Chromium has drawn the table and the first spectrum."""
    from playwright.sync_api import sync_playwright

    report_command(folder, size)()

    def job() -> dict[str, float]:
        with sync_playwright() as driver:
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            start = time.perf_counter()
            page.goto(Path("stars.html").resolve().as_uri())
            page.wait_for_selector("#spectrum path.data")
            return {"seconds": time.perf_counter() - start}

    return job


_LABELLED = {"small": 100, "usual": 1500, "large": 15_000}
CASES = [
    Case(
        "spectra-measure",
        "files",
        {"small": 1, "usual": 20_000, "large": 200_000},
        {"plain loop": plain_measure, "command": measure_command, "Python": measure_api},
        link_files,
    ),
    Case(
        "spectra-report",
        "files",
        {"small": 1, "usual": 300, "large": 100_000},
        {"command": measure_command, "with --report": report_command, "opening the page": open_report},
        link_files,
        has_peer=False,
    ),
    Case(
        "spectra-library",
        "spectra",
        {"small": 100, "usual": 1000, "large": 10_000},
        {
            "plain loop": plain_library,
            "command": lambda folder, _: command(
                "spectra", "measure", folder / "library.parquet", "--fwhm", 2.5, "--out", "stars.csv"
            ),
            "Python": library_api,
        },
        write_library,
    ),
    Case(
        "spectra-survey",
        "files",
        {"small": 2000, "usual": 20_000, "large": 200_000},
        {
            "plain loop": plain_measure,
            "command": parts_command,
            "Python": parts_api,
            "Python, on a local cluster": parts_on_cluster,
        },
        link_files,
    ),
    Case(
        "spectra-train",
        "spectra",
        _LABELLED,
        {
            "plain grid search": plain_train,
            "Python, method paper": lambda folder, size: train_api(folder, size, "paper"),
            "Python": train_api,
            "command": lambda folder, _: command("spectra", "train", *labelled(folder), "--out", "m"),
        },
        write_survey,
    ),
    Case(
        "spectra-evaluate",
        "spectra",
        _LABELLED,
        {
            "plain reading alone": plain_reading,
            "command": lambda folder, _: command("spectra", "evaluate", *labelled(folder)),
            "Python": evaluate_api,
        },
        write_survey,
    ),
]
