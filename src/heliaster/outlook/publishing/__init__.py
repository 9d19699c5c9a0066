"""Write an outlook's page, data files and feed, and send notices of alerts and outages."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from heliaster.core.files import PathLike, write_text
from heliaster.core.folder import claimed
from heliaster.errors import InputError, OutputError, warn
from heliaster.flares.features.issue_times import parse_step
from heliaster.outlook.page import OutlookPage
from heliaster.outlook.publishing.earlier import earlier_name
from heliaster.outlook.publishing.files import EXAMPLE, FILES, replace_files
from heliaster.outlook.publishing.folder import PAGE, check_folder, is_live_site, state_name
from heliaster.outlook.publishing.notices import Notices, update_notices
from heliaster.outlook.publishing.notices.sending import deliver, receivers
from heliaster.outlook.result import Outlook
from heliaster.services.cache import digest
from heliaster.services.settings import cache_folder

__all__ = ["EXAMPLE", "FILES", "publish", "site_address"]

# Long enough for another run to write its files and send its notices.
_WAIT_FOR_OTHER_RUN_SECONDS = 90


def publish(
    outlook: Outlook,
    folder: PathLike,
    *,
    notify: str | Sequence[str] = (),
    site_url: str | None = None,
    next_run: str | pd.Timedelta | None = None,
) -> Path:
    """Write an outlook's web page and data files to a folder, and send notices of alerts and outages.

    The previous run's files are replaced together. A file for which this outlook has no content is
    removed, so that an old forecast cannot be mistaken for today's. If `folder` holds a live site, a
    replay or a simulation is written to a subfolder, and sends no notices.

    Parameters
    ----------
    outlook : Outlook
        The result of `run`.
    folder : path
        The folder for the page and its files. It is created if needed.
    notify : str or list of str, optional
        Apprise URLs of services such as mail or Slack. Each service is sent the recent notices that it has
        not received yet.
    site_url : str, optional
        The web address at which `folder` is served. Without it, the links in notices are relative to `folder`.
    next_run : str or Timedelta, optional
        The time until the next run, such as "24h". The page shows a warning once that run is two hours
        late. By default the time is estimated from the intervals between earlier runs.

    Returns
    -------
    Path
        The path of the page, `index.html`.

    Raises
    ------
    OutputError
        If the folder cannot be written, or if a file of your own there would be overwritten. The notices
        are sent before the error is raised.

    Examples
    --------
    >>> from heliaster.flares.live import read_observations
    >>> from heliaster.outlook import run
    >>> files = read_observations("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv")
    >>> publish(run(files, log="log"), "outlook").name
    'index.html'
    """
    services = receivers([notify] if isinstance(notify, str) else notify)
    address = site_address(site_url)
    step = None if next_run is None else parse_step(next_run, "next_run")
    folder = Path(folder)
    if outlook.kind != "live" and is_live_site(folder):
        warn(f"{folder} holds a live site, so this run goes to {folder / outlook.kind} and notifies nobody.")
        folder, services = folder / outlook.kind, {}

    state = folder / state_name(outlook.kind)
    # While the folder cannot be written, the record of alerts and sent notices is kept in the cache.
    spare_state = cache_folder() / "notices" / f"{digest(ascii(state.absolute()))}.json"
    with ExitStack() as lock:
        try:
            lock.enter_context(claimed(folder, wait=_WAIT_FOR_OTHER_RUN_SECONDS))
            check_folder(folder, FILES)
            notices = _latest_notices(state, spare_state)
            page = OutlookPage(outlook)
            update_notices(notices, outlook, lambda place: _link(page, outlook.at, place))
            replace_files(folder, outlook, page, notices, step)
        except Exception:
            # Without a page, only the notices can warn anyone, so they are sent whatever the error was.
            if services:
                notices = _latest_notices(state, spare_state)
                update_notices(notices, outlook, None)
                _send(notices, spare_state, services, outlook.at, address)
            raise
        with suppress(OSError):
            spare_state.unlink()
        if services:
            _send(notices, state, services, outlook.at, address)
    return folder / PAGE


def site_address(site_url: str | None) -> str:
    """Return the site's base address, with a final slash, or "" if `site_url` is not given.

    >>> site_address("https://example.org/outlook/index.html")
    'https://example.org/outlook/'
    """
    if not site_url:
        return ""
    if not re.fullmatch(r"https?://[^\s?#/][^\s?#]*", site_url):
        raise InputError("`site_url=` needs the site's whole web address, starting with http or https.")
    return site_url.removesuffix(f"/{PAGE}").rstrip("/") + "/"


def _latest_notices(state: Path, spare_state: Path) -> Notices:
    """Read the saved notices from the cache's `spare_state` if that file exists, and otherwise from `state`.

    A successful run removes `spare_state`, so whenever that file exists it is the newer of the two.
    """
    return Notices.read(spare_state if os.path.exists(spare_state) else state)  # noqa: PTH110 (pathlib may raise)


def _link(page: OutlookPage, at: pd.Timestamp, place: str) -> str:
    """Return a notice's link: the archived page of the time `at`, at the region or section that `place` names."""
    anchor = place if place == "sources" else page.anchor(place)
    return f"{earlier_name(at)}#{anchor}" if anchor else earlier_name(at)


def _send(notices: Notices, state: Path, services: dict[str, Any], at: pd.Timestamp, address: str) -> None:
    """Send the notices, and save which receiver got which notice, even if the run is interrupted."""
    try:
        deliver(notices.notices, services, at, address)
    finally:
        try:
            write_text(state, notices.json())
        except OutputError as error:
            warn(f"The next run may send the same notices again. {error}")
