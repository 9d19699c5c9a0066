"""Score measured stellar labels against known labels, and against repeated spectra of the same stars."""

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
_MOST_FLUX_COMPARISONS = 200
# Each bin's name and its upper edge.
_SNR_BINS = {"below 10": 10, "10 to 20": 20, "20 to 50": 50, "50 to 100": 100, "above 100": np.inf}
_TEFF_BINS = {"M": 3900, "K": 5300, "G": 6000, "F": 7300, "A": 10_000, "B": np.inf}
_FEH_BINS = {
    "below -1.5": -1.5,
    "from -1.5 to -1": -1,
    "from -1 to -0.5": -0.5,
    "from -0.5 to 0": 0,
    "above 0": np.inf,
}


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`: measurements beside known labels, with methods that score and plot them.

    Attributes
    ----------
    rows : DataFrame
        The table of `measure`, with the known value of each label in the column `<label>_true`.
    labels : list of str
        The names of the model's labels.
    catalogue : Catalogue or None
        The table that the known values came from. Reports take the stars' names from this table.
    """

    rows: pd.DataFrame
    labels: list[str]
    catalogue: Catalogue | None = None

    def __repr__(self) -> str:
        errors = (f"{row.label} {row.mae:.3g}" for row in self.overall().itertuples())
        return f"<Evaluation of {len(self.rows):,} spectra, mean absolute error: {', '.join(errors) or 'no labels'}>"

    def overall(self) -> pd.DataFrame:
        """Score each label over all the spectra for which its value is known.

        Returns
        -------
        DataFrame
            One row for each `label`, with the number of `spectra` scored. An error is the measured value minus
            the known value. `bias` is the mean error, `std` the standard deviation of the errors, `mae` the mean
            absolute error and `median_error` the median absolute error, all in the label's unit.
            `within_1sigma` is the fraction of errors within the stated one-sigma error, and `flagged` is the
            fraction of the spectra that have a flag.
        """
        return accuracy(self.rows, self.labels)

    def by_group(self) -> pd.DataFrame:
        """Score each label for all the spectra, then in bins of S/N, of spectral type and of [Fe/H].

        Spectral type and [Fe/H] are taken from the known labels. In those bins, giants (log g below 3.5) and
        dwarfs are scored separately.

        Returns
        -------
        DataFrame
            The columns of `overall`, after `by` (the quantity that is binned) and `group` (the bin).
        """
        tables = [
            accuracy(rows, self.labels).assign(by=by, group=group)
            for by, groups in self._groupings().items()
            for group, rows in self.rows.groupby(groups, observed=True)
        ]
        return pd.concat(tables).set_index(["by", "group"]).reset_index()

    def repeats(self) -> pd.DataFrame:
        """Measure the precision of each label and of `rv` from all pairs of spectra of the same star.

        Returns
        -------
        DataFrame
            One row for each `label`, with the number of `pairs`. `scatter` is the random error of one spectrum:
            the 68th percentile of a pair's absolute difference, divided by the square root of 2. `error` is the
            median stated error. `within_1sigma` is the fraction of pairs that agree within their errors, which
            should be at least 68%. Binaries add to the scatter of `rv`. The table is empty if no star has two
            spectra.
        """
        if "star" not in self.rows:
            return pd.DataFrame()
        visits = self.rows.dropna(subset=self.labels, how="all").reset_index()
        if not visits["star"].duplicated().any():
            return pd.DataFrame()
        pairs = visits.merge(visits, on="star", suffixes=("", "_2")).query("index < index_2")
        summaries = []
        for name in [*self.labels, "rv"]:
            both = pairs.dropna(subset=[name, f"{name}_2"])
            difference = (both[name] - both[f"{name}_2"]).abs() / np.sqrt(2)
            error = np.hypot(both[f"{name}_err"], both[f"{name}_err_2"]) / np.sqrt(2)
            within_1sigma = (difference <= error).mean()
            summaries.append((name, len(both), difference.quantile(0.683), error.median(), within_1sigma))
        table = pd.DataFrame(summaries, columns=["label", "pairs", "scatter", "error", "within_1sigma"])
        return table.query("pairs > 0")

    def plot(self, ax: Panels = None) -> "Figure":
        """Plot each label in three panels: measured against known, a histogram of the errors, and the residuals.

        Parameters
        ----------
        ax : array of matplotlib Axes, optional
            The axes to draw on, three for each label. By default, a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the panels.
        """
        return plots.plot_comparison(self.rows, list(self.overall()["label"]), ax)

    def _groupings(self) -> dict[str, pd.Series]:
        """Return, for each way of binning the spectra, the name of each spectrum's bin."""
        rows = self.rows
        groupings = {"all": pd.Series("all", rows.index), "S/N": _binned(rows["snr"], _SNR_BINS)}
        luminosity_classes = {"stars": pd.Series(True, rows.index)}
        if "logg_true" in rows:
            luminosity_classes = {
                "dwarfs": rows["logg_true"] >= GIANT_LOGG,
                "giants": rows["logg_true"] < GIANT_LOGG,
            }
        for title, column, bins in (("type", "teff_true", _TEFF_BINS), ("[Fe/H]", "feh_true", _FEH_BINS)):
            for luminosity_class, chosen in luminosity_classes.items() if column in rows else ():
                groupings[f"{title} of {luminosity_class}"] = _binned(rows[column].where(chosen), bins)
        return groupings


def accuracy(rows: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Score each label's column against the column `<label>_true`. `Evaluation.overall` explains the scores."""
    summaries = []
    for name in labels:
        error = (rows[name] - rows.get(f"{name}_true", np.nan)).dropna()
        if error.empty:
            continue
        scored = rows.loc[error.index]
        within_1sigma = (error.abs() <= scored[f"{name}_err"]).mean()
        flagged = (~scored["good"]).mean()
        statistics = error.mean(), error.std(), error.abs().mean(), error.abs().median()
        summaries.append((name, len(error), *statistics, within_1sigma, flagged))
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
    """Measure spectra, and score the results against known labels and against repeated spectra of each star.

    A `LeakageWarning` is raised if the model was trained on some of the spectra.

    Parameters
    ----------
    sources : path, Spectrum, specutils spectrum, or a list of these
        The spectra. A path may name a file or a folder.
    labels : path or DataFrame
        The known labels, with a column `obsid` or `filename` that matches each row to its spectrum.
    model : StellarModel or path, optional
        The model to score. By default, the model that ships with Heliaster.
    columns : dict, optional
        Your own names for the columns of `labels` or of the spectra, such as `{"teff": "T_lit"}`.
    **options
        Other keyword arguments of `measure`, such as `fwhm`.

    Returns
    -------
    Evaluation
        The measurements beside the known labels, with methods that score and plot them.

    Examples
    --------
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
            f"{catalogue.table.name}: there is nothing to score, because the table gives a label "
            f"({', '.join(model.labels)}) for none of the spectra, and no star has two visits. "
            "Check the names of the label columns, and that obsid or filename matches the spectra."
        )
    reading = {
        name: value for name, value in options.items() if name not in ("catalogue", "jobs", "scheduler")
    }
    _warn_of_training_spectra(rows, model, partial(read_spectra, sources, columns=pixel_columns, **reading))
    return evaluation


def _warn_of_training_spectra(
    rows: pd.DataFrame, model: StellarModel, read: Callable[..., list[Spectrum]]
) -> None:
    """Warn if the model was trained on some of the scored spectra.

    Spectra are recognised by their obsid. A sample of the spectra with no obsid is read again with `read`, and
    recognised by flux.
    """
    without_obsid = rows["file"][rows["obsid"].isna()]
    sample = without_obsid.iloc[:: len(without_obsid) // _MOST_FLUX_COMPARISONS + 1]
    by_flux = 0
    if len(sample):
        # The first reading has given these warnings already.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            again = read(files=set(sample), limit=_MOST_FLUX_COMPARISONS)
        by_flux = model.count_trained_on([spectrum for spectrum in again if spectrum.obsid is None])
    if seen := int(rows["obsid"].isin(model.obsids).sum()) + by_flux:
        count = f"at least {seen:,}" if by_flux else f"{seen:,}"
        warn(
            f"The model was trained on {count} of these spectra, so the scores are better than new stars would get. "
            "Evaluate on spectra that were not used in training.",
            LeakageWarning,
        )


def _binned(values: pd.Series, upper_edges: dict[str, float]) -> pd.Series:
    """Return the name of each value's bin, given each bin's name and upper edge."""
    return pd.cut(values, [-np.inf, *upper_edges.values()], labels=list(upper_edges), right=False)
