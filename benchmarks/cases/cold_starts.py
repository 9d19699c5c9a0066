"""One answer from a cold start, on the examples, beside the bare import of each library beneath it."""

import subprocess
import sys
from pathlib import Path

from benchmarks.case import Case, Contender, Job, command

FLARES = "--sharp {}/flares/simulated_sharp.csv --events {}/flares/simulated_flares.csv"
IMAGES = f"{FLARES} --images {{}}/magnetograms/simulated_pictures.zip"


def line(words: str) -> Contender:
    """Each {} in `words` stands for the folder of the examples."""
    return lambda folder, _: command(*(word.format(folder) for word in words.split()))


def write_examples(folder: Path, size: int) -> None:
    for words in (
        "examples {}",
        f"flares train {FLARES} --method lstm --set epochs=1 --out {{}}/lstm.model",
        f"flares train {IMAGES} --method resnet34 --set epochs=1 --out {{}}/resnet34.model",
    ):
        line(words)(folder, size)()


def importing(module: str) -> Contender:
    def contender(folder: Path, size: int) -> Job:
        return lambda: subprocess.run([sys.executable, "-c", f"import {module}"], check=True)

    return contender


CASES = [
    Case(
        "cold-start",
        "run",
        {"usual": 1},
        {
            **{f"import {module}": importing(module) for module in ("pandas", "xgboost", "torch", "timm")},
            "--help": line("--help"),
            "flares forecast": line(f"flares forecast {FLARES}"),
            "flares forecast, LSTM": line(f"flares forecast {FLARES} --model {{}}/lstm.model"),
            "flares forecast, ResNet34": line(f"flares forecast {IMAGES} --model {{}}/resnet34.model"),
            "cycle forecast": line("cycle forecast --offline"),
            "spectra measure": line("spectra measure {}/spectra/simulated/simulated-000001.fits.gz"),
            "examples": line("examples demo"),
        },
        write_examples,
        has_peer=False,
    )
]
