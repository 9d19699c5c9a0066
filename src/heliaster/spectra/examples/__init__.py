"""Small inputs for the spectra commands: six real stars, and a simulated survey."""

import shlex
from pathlib import Path

import pandas as pd

from heliaster.core.files import write_text
from heliaster.spectra.examples.simulation import write_simulated_survey
from heliaster.tables import write_table

MILES_SAMPLES = Path(__file__).parents[1] / "data" / "miles_samples.parquet"
MILES_FWHM = 2.5
_SIMULATED_SPECTRA = 80
_CREDIT = """\
miles.parquet, miles_labels.csv and mu_leonis.csv hold real stars from the MILES library (Instituto de
Astrofisica de Canarias), version 9.1, as distributed with sdss-mangadap 4.5.0 (BSD-3-Clause).
Their labels are on the MILES scale. The shipped model was not trained on them.

simulated/ holds toy spectra in LAMOST's format. They are for trying commands and say nothing of accuracy.
"""


def write_examples(folder: Path) -> list[str]:
    """Write the example spectra and labels into `folder/spectra`, and return shell commands to try on them."""
    folder = folder / "spectra"
    stars, arrays = pd.read_parquet(MILES_SAMPLES), ["wavelength_air", "flux"]
    write_table(stars[["file", *arrays]], folder / "miles.parquet")
    write_table(stars.drop(columns=arrays), folder / "miles_labels.csv")
    giant = stars.set_index("file").loc["mu_Leonis", arrays]
    write_table(pd.DataFrame(giant.to_dict()), folder / "mu_leonis.csv")
    write_simulated_survey(folder / "simulated", _SIMULATED_SPECTRA)
    write_text(folder / "README.txt", _CREDIT)
    here = shlex.quote(str(folder))
    miles, simulated = f"{here}/miles.parquet --fwhm {MILES_FWHM}", f"{here}/simulated"
    return [
        f"heliaster spectra measure {miles} --report {here}/stars.html",
        f"heliaster spectra evaluate {miles} --labels {here}/miles_labels.csv",
        f"heliaster spectra train {simulated} --labels {simulated}/labels.csv --out {here}/simulated.model",
        f"heliaster reproduce spectra-krr --data {simulated} --quick --out {here}/paper",
    ]
