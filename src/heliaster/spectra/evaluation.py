"""Measurements against known labels, and visits of one star against each other."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.errors import DataWarning, InputError, LeakageWarning, warn
from heliaster.spectra import plots
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.sources import Sources, read_spectra
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.io.visits import number_stars
from heliaster.spectra.measuring import ModelSource, as_model, measure
from heliaster.spectra.model import StellarModel
from heliaster.tables import ColumnNames, TableSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure


GIANT_LOGG = 3.5
_MOST_READ_AGAIN = 200
_SNR = {"below 10": 10, "10 to 20": 20, "20 to 50": 50, "50 to 100": 100, "above 100": np.inf}
_TYPES = {"M": 3900, "K": 5300, "G": 6000, "F": 7300, "A": 10_000, "B": np.inf}
_FEH = {
    "below -1.5": -1.5,
    "from -1.5 to -1": -1,
    "from -1 to -0.5": -0.5,
    "from -0.5 to 0": 0,
    "above 0": np.inf,
}


@dataclass(frozen=True)
class Evaluation:
    """Measured rows, with the known value of each of `labels` in `<label>_true`.

    `catalogue` is the table that the known values came from. Reports take the stars' names from it.
    """

    rows: pd.DataFrame
    labels: list[str]
    catalogue: Catalogue | None = None

    def __repr__(self) -> str:
        errors = (f"{row.label} {row.mae:.3g}" for row in self.overall().itertuples())
        return f"<Evaluation of {len(self.rows):,} spectra, mean absolute error: {', '.join(errors) or 'no labels'}>"

    def overall(self) -> pd.DataFrame:
        """Return one row for each label; see `accuracy`."""
        return accuracy(self.rows, self.labels)

    def by_group(self) -> pd.DataFrame:
        """Return the accuracy of all rows, then by S/N, by type, and by [Fe/H] with giants apart.

        Types and metallicities are those of the known labels. Giants have log g below 3.5.
        """
        tables = [
            accuracy(rows, self.labels).assign(by=by, group=group)
            for by, groups in self._groupings().items()
            for group, rows in self.rows.groupby(groups, observed=True)
        ]
        return pd.concat(tables).set_index(["by", "group"]).reset_index()

    def repeats(self) -> pd.DataFrame:
        """Compare every two visits of a star, and return one row for each label and one for `rv`.

        `scatter` is what one visit contributes to their difference, as a robust standard deviation, and
        `error` the median stated error. Honest errors put 68% or more `within_1sigma`. Binaries add to the
        scatter of `rv`.
        """
        visits = (
            self.rows.dropna(subset=self.labels, how="all").reset_index() if "star" in self.rows else None
        )
        if visits is None or not visits["star"].duplicated().any():
            return pd.DataFrame()
        pairs = visits.merge(visits, on="star", suffixes=("", "_2")).query("index < index_2")
        summaries = []
        for name in [*self.labels, "rv"]:
            both = pairs.dropna(subset=[name, f"{name}_2"])
            gap = (both[name] - both[f"{name}_2"]).abs() / np.sqrt(2)
            error = np.hypot(both[f"{name}_err"], both[f"{name}_err_2"]) / np.sqrt(2)
            summaries.append((name, len(both), gap.quantile(0.683), error.median(), (gap <= error).mean()))
        return pd.DataFrame(summaries, columns=["label", "pairs", "scatter", "error", "within_1sigma"]).query(
            "pairs > 0"
        )

    def plot(self, ax: Panels = None) -> "Figure":
        """Plot each label against its known value, with its errors."""
        return plots.plot_comparison(self.rows, list(self.overall()["label"]), ax)

    def _groupings(self) -> dict[str, pd.Series]:
        rows = self.rows
        groupings = {"all": pd.Series("all", rows.index), "S/N": _binned(rows["snr"], _SNR)}
        sizes = {"stars": pd.Series(True, rows.index)}
        if "logg_true" in rows:
            sizes = {"dwarfs": rows["logg_true"] >= GIANT_LOGG, "giants": rows["logg_true"] < GIANT_LOGG}
        for title, column, bins in (("type", "teff_true", _TYPES), ("[Fe/H]", "feh_true", _FEH)):
            for size, chosen in sizes.items() if column in rows else ():
                groupings[f"{title} of {size}"] = _binned(rows[column].where(chosen), bins)
        return groupings


def accuracy(rows: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Return a row for each label with known values: the mean error (`bias`), the errors' standard deviation
    (`std`), the mean and median absolute errors, and the shares of errors `within_1sigma` and of `flagged` rows."""
    summaries = []
    for name in labels:
        miss = (rows[name] - rows.get(f"{name}_true", np.nan)).dropna()
        if len(miss):
            known = rows.loc[miss.index]
            shares = (miss.abs() <= known[f"{name}_err"]).mean(), (~known["good"]).mean()
            errors = miss.mean(), miss.std(), miss.abs().mean(), miss.abs().median()
            summaries.append((name, len(miss), *errors, *shares))
    columns = ["label", "spectra", "bias", "std", "mae", "median_error", "within_1sigma", "flagged"]
    return pd.DataFrame(summaries, columns=columns)


def evaluate(
    sources: Sources,
    labels: TableSource,
    model: ModelSource = None,
    *,
    columns: ColumnNames = None,
    **options: Any,
) -> Evaluation:
    """Measure spectra, and compare them with a catalogue's labels and with other visits of their stars.

    `columns` and `options` are those of `measure`. A label is a role too: `{"teff": "T_lit"}`.

    >>> scores = evaluate("demo/spectra/miles.parquet", "demo/spectra/miles_labels.csv", fwhm=2.5).overall()
    >>> scores["spectra"].tolist()
    [6, 6, 6]
    """
    model = as_model(model)
    catalogue = Catalogue(labels, model.labels, columns=columns)
    known = catalogue.labels([name for name in model.labels if catalogue.has(name)])
    pixel_columns = Instrument(columns=columns or {}).pixel_columns
    rows = measure(sources, model, columns=pixel_columns, **options)
    found = catalogue.rows_of(rows["file"], rows["obsid"])
    rows = rows.join(known.reindex(found).add_suffix("_true").set_axis(rows.index))
    rows["star"] = number_stars(
        catalogue.stars().reindex(found), rows["ra"].to_numpy(), rows["dec"].to_numpy()
    )
    evaluation = Evaluation(rows, model.labels, catalogue)
    if evaluation.overall().empty and evaluation.repeats().empty:
        raise InputError(
            f"{catalogue.table.name}: gives {', '.join(model.labels)} for none of the spectra, and no star has "
            "two visits. Check its columns."
        )
    reading = {
        name: value for name, value in options.items() if name not in ("catalogue", "jobs", "scheduler")
    }
    _warn_of_training_spectra(rows, model, partial(read_spectra, sources, columns=pixel_columns, **reading))
    return evaluation


def _warn_of_training_spectra(
    rows: pd.DataFrame, model: StellarModel, read: Callable[..., list[Spectrum]]
) -> None:
    """Warn if the model was trained on scored spectra. Some of those with no obsid are read again, to tell by flux."""
    unnumbered = rows["file"][rows["obsid"].isna()]
    sample = unnumbered.iloc[:: len(unnumbered) // _MOST_READ_AGAIN + 1]
    by_flux = 0
    if len(sample):
        # The first reading has given these warnings already.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            again = read(files=set(sample), limit=_MOST_READ_AGAIN)
        by_flux = model.count_trained_on([spectrum for spectrum in again if spectrum.obsid is None])
    if seen := int(rows["obsid"].isin(model.obsids).sum()) + by_flux:
        count = f"at least {seen:,}" if by_flux else f"{seen:,}"
        warn(
            f"The model was trained on {count} of these spectra, so their errors look too small.",
            LeakageWarning,
        )


def _binned(values: pd.Series, upper_edges: dict[str, float]) -> pd.Series:
    return pd.cut(values, [-np.inf, *upper_edges.values()], labels=list(upper_edges), right=False)
