"""The page of a flare forecast."""

import pandas as pd

from heliaster.flares import FlareList, FlareModel
from heliaster.flares.data.forecasts import flagged
from heliaster.flares.model.display import main_rows, main_target, region_names, summarise
from heliaster.flares.model.flags import MEANINGS
from heliaster.flares.model.rows import forecast_samples
from heliaster.flares.plots import plot_region
from heliaster.flares.samples import samples_at, with_keywords
from heliaster.reports.magnetograms import add_attention
from heliaster.reports.page import Page
from heliaster.tables import iso

PLOTTED_REGIONS = 6
_HISTORY = pd.Timedelta(days=7)
_HISTORY_STEP = "288min"


def forecast_page(
    table: pd.DataFrame, records: pd.DataFrame | None, flares: FlareList | None, model: FlareModel
) -> Page:
    """Return the page of a forecast table's last issue time."""
    now, training = table["issue_time"].max(), model.card["training"]
    page = Page(
        f"Flare forecast, {iso(now)}",
        f"Method: {model.method.name}, trained on {training['from'][:10]} to {training['to'][:10]}.",
    )
    latest = table[table["issue_time"] == now]
    if len(latest) < len(table):
        page.text(f"This is the last of {table['issue_time'].nunique():,} issue times.")
    add_ranking(page, latest)
    if records is not None:
        add_histories(page, latest, records, flares, model)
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
    page: Page, table: pd.DataFrame, records: pd.DataFrame, flares: FlareList | None, model: FlareModel
) -> None:
    """Add the last week of the riskiest regions of one issue time: keywords, forecasts and flares."""
    now, (flare_class, hours) = table["issue_time"].iloc[0], main_target(table)
    ranked = main_rows(table).dropna(subset="harpnum")
    ranked = ranked.assign(
        region=region_names(ranked), **{flag: flagged(ranked, flag) for flag in ("simulated", "no_image")}
    ).head(PLOTTED_REGIONS)
    records = with_keywords(records[records["harpnum"].isin(ranked["harpnum"])], model.method.keywords)
    times = pd.date_range(now - _HISTORY, now, freq=_HISTORY_STEP)
    history = forecast_samples(samples_at(records, times, flares), model)
    recent = records[records["time"].between(now - _HISTORY, now)]
    page.heading("The riskiest regions")
    for row in ranked.itertuples():
        page.heading(row.region + " (simulated)" * row.simulated, level=3)
        if row.drivers:
            page.text(f"The chance of {flare_class} or stronger within {hours} h is {row.drivers}.")
        own = history[(history["series"] == row.series) & (history["harpnum"] == row.harpnum)]
        seen = recent[(recent["series"] == row.series) & (recent["harpnum"] == row.harpnum)]
        page.figure(
            plot_region(seen, own[own["horizon_h"] == hours], flares),
            f"{row.region}: keywords, forecasts as they would have been issued, and flares.",
        )
        if model.method.reads_images and not row.no_image:
            add_attention(page, model.method, seen["image"].iloc[-1], row.region)
