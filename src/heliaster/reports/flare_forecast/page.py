"""The report of `flares forecast`. Its last issue time is shown with the same sections as the outlook."""

from typing import Any

import pandas as pd

from heliaster.flares import FlareModel
from heliaster.flares.data.forecasts import flagged
from heliaster.flares.features.labels import Target
from heliaster.flares.features.regions import samples_at
from heliaster.flares.forecasting.flags import MEANINGS
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.inputs import Inputs
from heliaster.flares.live import Nowcast
from heliaster.reports.flare_forecast import sections, words
from heliaster.reports.flare_forecast.period import add_period
from heliaster.reports.flare_forecast.regions import describe_regions, is_spotless, past_chances
from heliaster.reports.flare_forecast.sections import FlareSections
from heliaster.reports.flare_forecast.week import Week
from heliaster.reports.kit.document import macros
from heliaster.reports.magnetograms import add_attention
from heliaster.reports.page import Page

_REGIONS_WITH_IMAGES = 6
_DAY = pd.Timedelta(days=1)


def forecast_page(table: pd.DataFrame, inputs: Inputs, model: FlareModel, by: str | None = None) -> Page:
    """Build the report of a flare forecast table.

    The report shows the last issue time in detail. If the table has several issue times, the report opens
    with charts of the whole period. `inputs`, `model` and `by` must be the arguments that made the table.
    """
    first, last = table["issue_time"].min(), table["issue_time"].max()
    times = " to ".join(words.moment(time, year=True) for time in dict.fromkeys([first, last]))
    page = Page(f"Flare forecast, {times} UTC", f"Model: {model.identity}.")
    page.style(sections.STYLE)
    page.script(sections.SCRIPT)
    if flagged(table, "simulated").any():
        page.notice(MEANINGS["simulated"])

    opening = ""
    if first < last:
        add_period(page, table, inputs.flares)
        opening = f"At the last issue time, {words.moment(last, year=True)}:"

    latest = table[table["issue_time"] == last]
    # The text columns of a very long table are categorical.
    latest = latest.astype(dict.fromkeys(latest.select_dtypes("category"), "str"))
    current = Nowcast(last, inputs, latest, model)
    flares = _sections(current, by)
    if_no_region = "No numbered region is known on the disc."
    if is_spotless(current):
        opening += " The Sun is spotless."
        if_no_region = "No region has sunspots."
    parts = macros("reports/flare_forecast/templates/report.html")
    page.add_cards(parts.issue_time(flares, opening, if_no_region))
    if model.method.image_networks():
        _add_images(page, flares, current)
    return page


def _sections(current: Nowcast, by: str | None) -> FlareSections:
    """Build the sections for the last issue time. The previous week's forecasts are computed for the charts."""
    assert current.table is not None

    def forecast(inputs: Inputs, times: pd.DatetimeIndex, targets: tuple[Target, ...]) -> pd.DataFrame:
        return forecast_table(current.model, inputs, times, Request(targets, by, drivers=False))

    history = past_chances(current, forecast)
    # The history holds probabilities within 24 hours, which cannot be compared with a UTC day's probability.
    before = None if "day" in current.table else history.loc[current.at - _DAY].to_dict()
    week = Week(current.inputs, current.at)
    return FlareSections(current.table, describe_regions(current), history, week, before)


def _add_images(page: Page, flares: FlareSections, current: Nowcast) -> None:
    """Add the magnetograms of the regions likeliest to flare, with the image networks' attention maps."""
    samples = samples_at(current.inputs, pd.DatetimeIndex([current.at]), current.model.by)
    with_image = samples.table.assign(image=samples.images).dropna(subset="image")
    images = [
        (region.name, location)
        for region in flares.regions
        if "no_image" not in region.row.flags.split()
        for location in _images_of(region.row, with_image)
    ]
    if images:
        subject = "the latest images of the riskiest regions"
        add_attention(page, current.model.method, images[:_REGIONS_WITH_IMAGES], subject)


def _images_of(row: Any, samples: pd.DataFrame) -> list[str]:
    """Return the locations of the magnetograms that a forecast row used. A HARP with several regions may have
    several.
    """
    own = samples[samples["noaa_ars"] == row.noaa_ars] if row.noaa_ars else samples[:0]
    if own.empty and pd.notna(row.harpnum):
        own = samples[(samples["series"] == row.series) & (samples["harpnum"] == row.harpnum)]
    return list(own["image"].unique())
