"""Read the ISES XML messages that forecasters send to CCMC's Flare Scoreboard."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from heliaster.core.files import read_bytes
from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import CLASSES

_LARGEST_MESSAGE_BYTES = 2**24
_COLUMNS = [
    "forecaster",
    "issue_time",
    "window_start",
    "window_end",
    "noaa_ars",
    "flare_class",
    "probability",
]


def read_scoreboard(paths: Sequence[Path]) -> pd.DataFrame:
    """Read Flare Scoreboard messages into a forecast table, with a row for each window, region and flare class.

    Each probability is that of a flare of the row's class or stronger.
    """
    rows, summed = [], False
    for path in paths:
        for header, group in _groups(path):
            region = _region(group)
            if region is None:
                warn(
                    f"The forecasts by {header[0]} for regions with no NOAA number are left out, because no "
                    "flare can be matched to them."
                )
                continue
            bins = _bins(group, path)
            chances = _class_or_stronger(bins)
            summed |= any(name != "X" and f"{name}+" not in bins for name in chances)
            rows += [(*header, region, name, probability) for name, probability in chances.items()]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table.attrs["name"] = str(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    if summed:
        warn(
            f"{table.attrs['name']}: the probability given for a class such as M excludes stronger flares. The "
            "chance of M or stronger is taken as the sum of the M and X probabilities, as on the Flare "
            "Scoreboard."
        )
    return table


def _groups(path: Path) -> Iterator[tuple[tuple[str, ...], ElementTree.Element]]:
    """Yield a header and the XML element for each region's or the full disk's forecasts in one Scoreboard message.

    The header holds the forecast method, the issue time, and the start and end of the forecast window.
    """
    try:
        root = ElementTree.fromstring(read_bytes(path, _LARGEST_MESSAGE_BYTES))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: the file is not whole XML ({error}). Download it again.") from error
    if root.find(".//predictionwindow") is None:
        raise InputError(
            f"{path}: the file is not a Flare Scoreboard message, because it has no <predictionwindow> "
            "element. Check that this is the right file."
        )
    for forecast in root.iter("forecast"):
        # Senders give the window's two ends various tags, but the start is the earlier one.
        window = sorted(_iso(end.text) for end in forecast.iterfind("predictionwindow/*"))
        if len(window) != 2:
            raise InputError(
                f"{path}: a <predictionwindow> element needs a start and an end time. Correct the file."
            )
        method = forecast.findtext("method", path.stem).strip()
        issued = _iso(forecast.findtext("issuetime", window[0]))
        for group in forecast.iter("group"):
            if group.find("entry") is not None:
                yield (method, issued, *window), group


def _iso(time: str | None) -> str:
    """Return an ISO time with colons in its clock, which some senders write with hyphens, as in T08-59-56."""
    return re.sub(r"T(\d\d)-(\d\d)-(\d\d)", r"T\1:\2:\3", (time or "").strip())


def _region(group: ElementTree.Element) -> str | None:
    """Return a group's NOAA number, "" for the full disk, or None for a region that has no NOAA number."""
    if group.findtext("forecasttype", "").strip().lower() == "full disk":
        return ""
    for identifier in group.iterfind("sourceregion/id"):
        number = (identifier.text or "").strip()
        if identifier.get("scheme", "NOAA").upper().startswith("NOAA") and number.isdecimal() and int(number):
            return number
    return None


def _bins(group: ElementTree.Element, path: Path) -> dict[str, float]:
    """Return the probability of each flux bin that was forecast, such as {"M": 0.05, "X": 0.01}."""
    bins = {}
    for entry in group.iterfind("entry"):
        flux_bin = entry.find("fluxbin")
        text = entry.findtext("probability/value", "").strip()
        if flux_bin is None or not text:
            continue
        try:
            probability = float(text)
        except ValueError as error:
            raise InputError(f"{path}: the probability {text[:40]!r} is not a number. Correct it.") from error
        if probability > 1:
            raise InputError(f"{path}: the probability {text[:40]} is above 1. Write it as a fraction.")
        if probability >= 0:
            bins[flux_bin.get("name", "").strip().upper()] = probability
    return bins


def _class_or_stronger(bins: dict[str, float]) -> dict[str, float]:
    """Convert the probabilities of a Scoreboard message to those of each flare class or stronger.

    The bin "M+" already means M or stronger. The bin "M" means M flares alone, so the chance of X is added to it.
    """
    chances = {
        name.removesuffix("+"): probability for name, probability in bins.items() if name.endswith("+")
    }
    stronger: float | None = 0.0
    for letter in reversed(CLASSES):
        if letter not in chances and letter in bins and stronger is not None:
            chances[letter] = min(bins[letter] + stronger, 1.0)
        stronger = chances.get(letter)
    return chances
