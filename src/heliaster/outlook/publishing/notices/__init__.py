"""Notices: short messages that a flare alert or a data outage has begun or ended.

`alerts` and `outages` decide which notices are due, `state` saves them between runs, `feed` writes them as
an Atom feed, and `sending` sends them to services such as mail.
"""

from collections.abc import Callable

from heliaster.outlook.publishing.notices.alerts import update_alerts
from heliaster.outlook.publishing.notices.outages import update_outages
from heliaster.outlook.publishing.notices.state import News, Notices
from heliaster.outlook.result import Outlook

__all__ = ["Notices", "update_notices"]

_LABELS = {"live": "", "replay": "Replay: ", "simulated": "Simulated: "}


def update_notices(notices: Notices, outlook: Outlook, link_to: Callable[[str], str] | None) -> None:
    """Add a notice to `notices` for each alert or outage that begins or ends with this outlook.

    `link_to` turns a region's name, or "sources", into a link to that part of the outlook's page.
    `link_to` is None if the page could not be written.
    """
    notices.has_forecast |= outlook.flares is not None
    changes: list[News] = update_alerts(notices, outlook)
    changes += update_outages(notices, outlook, page_is_written=link_to is not None)
    for news in changes:
        link = "" if link_to is None else link_to(news.place)
        notices.add(news._replace(title=_LABELS[outlook.kind] + news.title), outlook.at, link)
