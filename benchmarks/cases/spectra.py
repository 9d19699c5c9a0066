"""The spectra commands, beside a plain astropy, PyWavelets and scikit-learn loop.

The files are links to the real DR10 files under $HELIASTER_DATA or, without it, to simulated ones. So they
come from the page cache: these are timings of the processor, not of a disk.
"""

import logging
import os
import time
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Job, command

PEER_FILES = 1500
"""The plain loop is timed on this many files, and scaled."""
_FILES_PER_FOLDER = 4000
_PLAIN_GRID = np.arange(3850, 8800, 1.4)


def write_survey(folder: Path, size: int) -> None:
    from heliaster.spectra.simulation import write_simulated_survey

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
    import pywt
    from astropy.io import fits

    with fits.open(path) as units:
        row = units[1].data[0]
        flux = np.interp(_PLAIN_GRID, row["WAVELENGTH"] / (1 + units[0].header["Z"]), row["FLUX"])
    smooth, *details = pywt.wavedec(flux, "db4", level=3)
    threshold = np.median(np.abs(details[-1])) / 0.6745 * np.sqrt(2 * np.log(len(flux)))
    flux = pywt.waverec([smooth, *(pywt.threshold(part, threshold) for part in details)], "db4")
    return flux / np.linalg.norm(flux)


def plain_measure(folder: Path, size: int) -> Job:
    """One file at a time, then one prediction for all. Imports and the model's loading are not timed."""
    from sklearn.decomposition import PCA
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.pipeline import make_pipeline

    paths = sorted(folder.glob("files/0/*"))[:PEER_FILES]
    training = np.random.default_rng(0).normal(size=(1586, len(plain_flux(paths[0]))))
    model = make_pipeline(PCA(300, svd_solver="randomized", iterated_power=0), KernelRidge(kernel="rbf"))
    model.fit(training, training[:, :3])

    def job() -> dict[str, float]:
        start = time.perf_counter()
        model.predict(np.array([plain_flux(path) for path in paths]))
        return {"seconds": (time.perf_counter() - start) * size / len(paths), "files timed": len(paths)}

    return job


def measure_command(folder: Path, size: int) -> Job:
    return command("spectra", "measure", folder / "files", "--out", folder / "stars.csv")


def measure_api(folder: Path, size: int) -> Job:
    from heliaster import spectra

    return lambda: spectra.measure(folder / "files")


def parts_command(folder: Path, size: int) -> Job:
    return command("spectra", "measure", folder / "files", "--parts", folder / "parts")


def parts_on_cluster(folder: Path, size: int) -> Job:
    from distributed import LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    )
    arguments = ["--parts", folder / "cluster", "--scheduler", cluster.scheduler_address]

    def job() -> dict[str, float]:
        with cluster:
            start = time.perf_counter()
            command("spectra", "measure", folder / "files", *arguments)()
            return {"seconds": time.perf_counter() - start}

    return job


def plain_train(folder: Path, size: int) -> Job:
    """The paper's method, tuned over the same grid by scikit-learn's five-fold search."""
    import pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import GridSearchCV

    def job() -> None:
        labels = pd.read_csv(folder / "labelled/labels.csv")
        flux = np.array([plain_flux(folder / "labelled" / f"{name}.gz") for name in labels["filename"]])
        features = PCA(min(300, size - 1)).fit_transform(flux)
        grid = {"alpha": np.logspace(-5, -1, 9), "gamma": [0.03, 0.1, 0.3, 1]}
        GridSearchCV(KernelRidge(kernel="rbf"), grid).fit(features, labels[["teff", "logg", "feh"]])

    return job


def labelled(folder: Path) -> list[object]:
    return [folder / "labelled", "--labels", folder / "labelled/labels.csv"]


def train_api(folder: Path, size: int, method: str = "ensemble") -> Job:
    from heliaster import spectra

    return lambda: spectra.train(folder / "labelled", folder / "labelled/labels.csv", method=method)


def evaluate_api(folder: Path, size: int) -> Job:
    from heliaster import spectra

    return lambda: spectra.evaluate(folder / "labelled", folder / "labelled/labels.csv")


def reproduce_api(folder: Path, size: int) -> Job:
    from heliaster.papers.spectra_krr import reproduce

    return lambda: reproduce(folder / "labelled")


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
        "spectra-survey",
        "files",
        {"small": 2000, "usual": 20_000, "large": 200_000},
        {
            "plain loop": plain_measure,
            "command --parts": parts_command,
            "on a local cluster": parts_on_cluster,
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
            "command": lambda folder, _: command(
                "spectra", "train", *labelled(folder), "--out", folder / "m"
            ),
        },
        write_survey,
    ),
    Case(
        "spectra-evaluate",
        "spectra",
        _LABELLED,
        {
            "plain reading alone": lambda folder, _: (
                lambda: list(map(plain_flux, folder.glob("labelled/*.gz")))
            ),
            "command": lambda folder, _: command("spectra", "evaluate", *labelled(folder)),
            "Python": evaluate_api,
        },
        write_survey,
    ),
    Case(
        "spectra-reproduce",
        "spectra",
        {"small": 100, "usual": 1500, "large": 5000},
        {
            "command": lambda folder, _: command(
                "reproduce", "spectra-krr", "--data", folder / "labelled", "--out", folder / "paper"
            ),
            "Python": reproduce_api,
        },
        write_survey,
    ),
]
