"""Notices: short messages about what has changed since the last run.

`alerts` and `outages` decide what is worth telling, `state` remembers it between runs, and `feed` and `sending`
take it to readers.
"""

from collections.abc import Callable

from heliaster.outlook.publishing.notices.alerts import update_alerts
from heliaster.outlook.publishing.notices.outages import update_outages
from heliaster.outlook.publishing.notices.state import News, Notices
from heliaster.outlook.result import Outlook

__all__ = ["Notices", "update_notices"]

_LABELS = {"live": "", "replay": "Replay: ", "simulated": "Simulated: "}


def update_notices(notices: Notices, outlook: Outlook, link_to: Callable[[str], str] | None) -> None:
    """Add a notice for each change that `outlook` brings.

    Parameters
    ----------
    link_to : gives the address of a `News.place` on this outlook's page. None if the page could not be written.
    """
    notices.has_forecast |= outlook.flares is not None
    changes: list[News] = update_alerts(notices, outlook)
    changes += update_outages(notices, outlook, page_is_written=link_to is not None)
    for news in changes:
        link = "" if link_to is None else link_to(news.place)
        notices.add(news._replace(title=_LABELS[outlook.kind] + news.title), outlook.at, link)
