"""The page of a flare forecast."""

from dataclasses import replace
from typing import Any

import pandas as pd

from heliaster.flares import FlareModel
from heliaster.flares.data.forecasts import flagged, is_full_disk
from heliaster.flares.features.labels import Target
from heliaster.flares.forecasting.display import main_rows, main_target, region_names, summarise
from heliaster.flares.forecasting.flags import MEANINGS
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.inputs import Inputs
from heliaster.flares.plots import plot_region
from heliaster.reports.magnetograms import add_attention
from heliaster.reports.page import Page
from heliaster.tables import iso

PLOTTED_REGIONS = 6
_HISTORY = pd.Timedelta(days=7)
_HISTORY_STEP = "288min"


def forecast_page(table: pd.DataFrame, inputs: Inputs, model: FlareModel, by: str | None = None) -> Page:
    """Return the page of a forecast table's last issue time. The `inputs` are those that the forecast used."""
    now, training = table["issue_time"].max(), model.card["training"]
    page = Page(
        f"Flare forecast, {iso(now)}",
        f"Method: {model.method.name}, trained on {training['from'][:10]} to {training['to'][:10]}.",
    )
    latest = table[table["issue_time"] == now]
    if len(latest) < len(table):
        page.text(f"This is the last of {table['issue_time'].nunique():,} issue times.")
    add_ranking(page, latest)
    add_histories(page, latest, inputs, model, by)
    return page


def add_ranking(page: Page, table: pd.DataFrame) -> None:
    """Add the regions of one issue time, by risk, and explain their flags."""
    if flagged(table, "simulated").any():
        page.notice(MEANINGS["simulated"])
    page.heading("Regions by risk")
    page.text(
        "The chance of a flare of each class or stronger within the hours given. A star marks an alert."
    )
    summary = summarise(table).drop(columns=["issue_time", "drivers"])
    page.table(summary.rename(columns={"region": "Region", "harpnum": "HARP", "flags": "Flags"}))
    for flag, meaning in MEANINGS.items():
        if flag != "simulated" and flagged(table, flag).any():
            page.text(f"{flag}: {meaning}")


def add_histories(
    page: Page, table: pd.DataFrame, inputs: Inputs, model: FlareModel, by: str | None = None
) -> None:
    """Add the last week of the riskiest regions of one issue time: keywords, spots, forecasts and flares."""
    now, (flare_class, hours) = table["issue_time"].iloc[0], main_target(table)
    ranked = main_rows(table[~is_full_disk(table) & table["due_time"].isna()])
    ranked = ranked.assign(
        region=region_names(ranked), **{flag: flagged(ranked, flag) for flag in ("simulated", "no_image")}
    ).head(PLOTTED_REGIONS)
    if ranked.empty:
        return
    targets = tuple(Target(name, hours) for name in table["flare_class"].unique())
    times = pd.date_range(now - _HISTORY, now, freq=_HISTORY_STEP)
    history = forecast_table(model, inputs, times, Request(targets, by, drivers=False))
    page.heading("The riskiest regions")
    for row in ranked.itertuples():
        page.heading(row.region + " (simulated)" * row.simulated, level=3)
        if row.drivers:
            page.text(f"The chance of {flare_class} or stronger within {hours} h is {row.drivers}.")
        whole_harp = pd.notna(row.harpnum) and ((by or model.by) == "harp" or not row.noaa_ars)
        own = _of_harp(history, row) if whole_harp else history[history["noaa_ars"] == row.noaa_ars]
        records = None if inputs.records is None or pd.isna(row.harpnum) else _of_harp(inputs.records, row)
        page.figure(
            plot_region(own, replace(inputs, records=records)),
            f"{row.region}: its measurements, forecasts as they would have been issued, and flares.",
        )
        if model.method.image_networks() and records is not None and not row.no_image:
            add_attention(page, model.method, records["image"][records["time"] <= now].iloc[-1], row.region)


def _of_harp(table: pd.DataFrame, row: Any) -> pd.DataFrame:
    return table[(table["series"] == row.series) & (table["harpnum"] == row.harpnum)]
