"""The magnetogram examples: one simulated vector record, and pictures for the simulated SHARP records."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd

from heliaster.flares.images.simulated import write_pictures_of, write_vector_record
from heliaster.flares.simulation import FIRST_HARP, simulate


def write_examples(folder: Path) -> list[str]:
    """Write simulated images, and return commands to try on them."""
    records, _ = simulate(30)
    write_vector_record(folder / "magnetograms" / "simulated_fits", FIRST_HARP, records["T_REC"].min())
    daily = records[records["T_REC"] == records["T_REC"].dt.floor(pd.Timedelta(days=1))]
    with tempfile.TemporaryDirectory() as pictures:
        write_pictures_of(daily, daily["TOTPOT"] > 4e23, Path(pictures))
        shutil.make_archive(str(folder / "magnetograms" / "simulated_pictures"), "zip", pictures)
    return [f"heliaster flares keywords {folder / 'magnetograms' / 'simulated_fits'}"]
