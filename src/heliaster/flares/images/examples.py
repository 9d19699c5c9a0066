"""The example images: one simulated vector magnetogram, and pictures that match the simulated SHARP records."""

import shlex
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

from heliaster.core.files import replacing
from heliaster.flares.data.simulation import FIRST_HARP, simulate
from heliaster.flares.images.simulated import write_pictures_of, write_vector_record


def write_examples(folder: Path) -> list[str]:
    """Write the simulated images under `folder`, and return command lines that use them."""
    records, _ = simulate(30)
    segments = folder / "magnetograms" / "simulated_fits"
    archive = folder / "magnetograms" / "simulated_pictures.zip"
    write_vector_record(segments, FIRST_HARP, records["T_REC"].min())
    daily = records[records["T_REC"] == records["T_REC"].dt.floor(pd.Timedelta(days=1))]
    with (
        tempfile.TemporaryDirectory() as loose,
        replacing(archive) as draft,
        zipfile.ZipFile(draft, "w") as zipped,
    ):
        for picture in write_pictures_of(daily, daily["TOTPOT"] > 4e23, Path(loose)):
            zipped.write(picture, Path(picture).name)
    return [shlex.join(["heliaster", "flares", "keywords", str(segments)])]
