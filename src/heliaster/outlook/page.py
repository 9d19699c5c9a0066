"""The outlook's page."""

import pandas as pd

from heliaster.flares.model.display import main_rows, main_target, percent, region_names
from heliaster.outlook import result
from heliaster.outlook.comparison import later_days
from heliaster.outlook.regions import location
from heliaster.outlook.result import Outlook
from heliaster.reports.cycle import add_cycle_section
from heliaster.reports.flares import PLOTTED_REGIONS, add_histories, add_ranking
from heliaster.reports.page import Page

TRY_EXAMPLES = (
    'To try flares and spectra with no network, run "heliaster examples demo" and the commands it prints.'
)
_KINDS = {
    "live": "Solar flares and the sunspot cycle.",
    "replay": "A replay, from what was known at that time.",
    "simulated": "The regions are simulated. This is no real flare forecast.",
}


def outlook_page(outlook: Outlook) -> Page:
    page = Page(
        f"Outlook for {outlook.at.day} {outlook.at:%B %Y}",
        f"Issued at {outlook.at:%H:%M} UTC. {_KINDS[outlook.kind]}",
    )
    if outlook.flares is None:
        page.heading("Flares")
        page.notice("There is no flare forecast, because no data is fresh enough for one.")
        _add_problems(page, outlook, result.SHARP, result.SUMMARIES)
        _add_sources(page, outlook, result.SHARP, result.SUMMARIES)
        page.text(TRY_EXAMPLES)
    else:
        _add_flares(page, outlook, outlook.flares)
    _add_comparison(page, outlook)
    if len(outlook.regions):
        _add_regions(page, outlook)
    add_cycle_section(page, outlook.cycle, problem=outlook.problems.get(result.SUNSPOTS, ""))
    _add_sources(page, outlook, result.SUNSPOTS)
    _add_skill(page, outlook)
    return page


def _add_problems(page: Page, outlook: Outlook, *names: str) -> None:
    for name in names:
        if name in outlook.problems:
            page.notice(f"{name}: {outlook.problems[name]}")


def _add_sources(page: Page, outlook: Outlook, *names: str) -> None:
    def describe(name: str) -> str:
        origin, newest, _ = outlook.sources.loc[name]
        if pd.isna(newest):
            return f"{name}: none."
        return f"{name}: {origin}, newest entry {_age(outlook.at - newest)} old."

    page.text(" ".join(map(describe, names)))


def _age(age: pd.Timedelta) -> str:
    minutes = age / pd.Timedelta(minutes=1)
    if minutes < 120:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{age.days:,} days"


def _add_flares(page: Page, outlook: Outlook, table: pd.DataFrame) -> None:
    page.heading("Flares")
    if outlook.nowcast.why_no_sharp:
        page.notice("This is the fallback forecast, from SWPC's region summaries and flare history alone.")
    _add_problems(page, outlook, result.SHARP, result.FLARES, result.SUMMARIES)
    first, last = outlook.nowcast.model.training_span
    if first <= outlook.at <= last:
        page.notice(
            f"The model was trained on {first:%Y-%m-%d} to {last:%Y-%m-%d}, so this day is no test of it."
        )
    regions, (flare_class, hours) = outlook.regions, main_target(table)
    top = main_rows(table).head(3)
    chances = "; ".join(
        top["probability"].map(percent) + " for " + region_names(top).replace("Full disk", "the Sun")
    )
    page.text(f"The chance of {flare_class} or stronger within {hours} hours: {chances}.")
    unplaced = regions["longitude"].isna().sum()
    page.figure(
        outlook.plot(),
        "The regions at the issue time. A plus marks a patch of several; a dotted ring, one with no usable data."
        + f" {unplaced} with no known position are not drawn." * bool(unplaced),
    )
    _add_sources(page, outlook, result.SHARP, result.FLARES, result.SUMMARIES)
    add_ranking(page, table)
    if len((spots := _spots(regions).dropna(thresh=2)).columns) > 1:
        page.heading("Positions and spots", level=3)
        page.table(spots)
    if len(outlook.without_data):
        page.heading("Regions with no usable data", level=3)
        page.table(_spots(outlook.without_data).assign(Why=outlook.without_data["reason"]))


def _add_regions(page: Page, outlook: Outlook) -> None:
    """Add the riskiest regions' histories, and what drives each of the others."""
    current, others = outlook.nowcast, outlook.regions
    if current.table is not None and current.records is not None:
        add_histories(page, current.table, current.observed, current.model)
        others = others[PLOTTED_REGIONS:]
    if len(others):
        page.heading("Drivers" if current.records is None else "Drivers of the other regions")
    for region in others.itertuples():
        page.text(f"{region.region}, {percent(region.probability)}: {region.drivers}.")
    _add_sources(page, outlook, result.SUMMARIES if current.records is None else result.SHARP, result.FLARES)


def _spots(regions: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that are known for any region."""
    columns = {
        "Region": regions["region"],
        "Position": pd.Series(map(location, regions["latitude"], regions["longitude"])).replace("", None),
        "McIntosh": regions["spot_class"].astype("str").str.capitalize(),
        "Magnetic": regions["mag_class"],
        "Area": regions["area"].round().astype("Int64"),
        "Day before": regions["area_before"].round().astype("Int64"),
    }
    return pd.DataFrame(columns).dropna(axis=1, how="all")


def _add_comparison(page: Page, outlook: Outlook) -> None:
    pairs, later = outlook.beside_swpc.dropna(subset="swpc"), later_days(outlook.nowcast)
    page.heading("Beside SWPC")
    _add_problems(page, outlook, result.SWPC)
    if pairs.empty:
        page.text("There is no pair of forecasts for this UTC day to compare.")
    else:
        page.text(
            f"The UTC day {outlook.at:%Y-%m-%d}: ours from what was known at 00:00, and SWPC's as issued two hours "
            "before. For a patch of several regions, SWPC's chances are combined as if independent."
        )
        cells = pairs["probability"].map(percent) + " / " + pairs["swpc"].map(percent)
        wide = (
            cells.groupby([region_names(pairs), pairs["flare_class"]], sort=False).first().unstack(sort=False)
        )
        page.table(wide.add_suffix(": ours / SWPC").rename_axis("Region").reset_index())
    if not later.empty:
        page.text(
            "SWPC's full-disk chances for each later day alone. Ours accumulate, so they do not compare."
        )
        days = later.map(percent, na_action="ignore").set_axis(later.index.strftime("%Y-%m-%d"))
        page.table(days.rename_axis("UTC day").reset_index())
    _add_sources(page, outlook, result.SWPC, result.SUMMARIES)


def _add_skill(page: Page, outlook: Outlook) -> None:
    page.heading("Running skill")
    _add_problems(page, outlook, result.LOG)
    if outlook.skill.empty:
        page.text("No logged day has a known outcome yet.")
        return
    page.text(
        "Brier skill over the logged UTC days, on the same cases for both: 1 is perfect, and 0 no better than "
        "their own rate of flares. It is blank until cases with and without a flare have both occurred."
    )
    names = ["Scope", "Class", "Cases", "Flared", "Ours", "SWPC", "Our lead, 95% from", "to"]
    page.table(outlook.skill.set_axis(names, axis=1), dict.fromkeys(names[4:], ".2f"))
    _add_sources(page, outlook, result.LOG)
