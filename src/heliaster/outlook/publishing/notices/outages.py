"""Notices of outages: that data is missing or the page cannot be written, and that the outage has ended."""

import pandas as pd

from heliaster.outlook import sources
from heliaster.outlook.publishing.notices.state import News, Notices, spelled_time, stored_time
from heliaster.outlook.result import Outlook
from heliaster.tables import iso

MISSING_AFTER = pd.Timedelta(hours=3)
"""How long data must be missing before a notice is sent, so that a single failed request causes no notice."""

_PAGE = "The page"
_NAMES_IN_SENTENCES = {
    sources.SHARP: "the SHARP records",
    sources.FLARES: "the flare list",
    sources.SUMMARIES: "the region summaries",
    sources.SUNSPOTS: "the sunspot numbers",
    sources.LOG: "the forecast log",
}


def update_outages(notices: Notices, outlook: Outlook, page_is_written: bool) -> list[News]:
    """Update the outages in `notices`, and return the news of each outage that has ended or is due to be reported."""
    lacking = list(outlook.problems)
    if not page_is_written:
        lacking.append(_PAGE)
    notices.missing = {name: notices.missing.get(name, iso(outlook.at)) for name in lacking}

    changes = [_restored(name, outlook) for name in notices.reported if name not in lacking]
    notices.reported = [name for name in notices.reported if name in lacking]
    for name, text in notices.missing.items():
        since = stored_time(text)
        # A failed page is reported at once, because a full disk drive may not even store when the failure began.
        is_due = name == _PAGE or outlook.at - since >= MISSING_AFTER
        if is_due and name not in notices.reported:
            notices.reported.append(name)
            changes.append(_missing(name, since, outlook))
    return changes


def _missing(name: str, since: pd.Timestamp, outlook: Outlook) -> News:
    """Write the notice that the data `name`, or the page, has been missing `since` that time."""
    if name == _PAGE:
        sentences = [
            f"The page could not be written at {spelled_time(outlook.at)}, so the site is out of date.",
            "Check its folder and the disk's free space. Notices are still sent.",
        ]
    else:
        # "Try again later" is advice for someone at the command line. A service tries again by itself.
        problem = outlook.problems[name].replace(" Try again later.", "")
        sentences = [
            f"Every run since {spelled_time(since)} has had a problem with {_NAMES_IN_SENTENCES.get(name, name)}.",
            f'The latest run reports: "{problem}"',
        ]
    if name in sources.FLARE_INPUTS:
        if outlook.flares is None:
            sentences.append("There is no flare forecast, which does not mean a calm Sun.")
        else:
            sentences.append("The flare forecast uses only the remaining data.")
        sentences.append(
            "No alert that was based on the missing data will be cleared until that data is back."
        )
    return News("missing", name, f"Missing: {name}", " ".join(sentences), "sources")


def _restored(name: str, outlook: Outlook) -> News:
    """Write the notice that the data `name`, or the page, is back."""
    time = spelled_time(outlook.at)
    if name == _PAGE:
        text = f"The page was written again at {time}."
    else:
        text = f"The problem with {_NAMES_IN_SENTENCES.get(name, name)} was over by {time}."
    return News("restored", name, f"Restored: {name}", text, "sources")
