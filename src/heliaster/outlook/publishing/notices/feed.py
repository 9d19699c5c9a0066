"""The notices as an Atom feed (RFC 4287)."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from heliaster.outlook.publishing.notices.state import Notices

_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def atom_feed(notices: Notices, updated: str) -> str:
    """Return the notices as an Atom feed, newest first. The links are relative, so any address can serve the feed."""
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(feed, id=notices.id, title="Heliaster solar outlook", updated=_with_seconds(updated))
    _add(SubElement(feed, "author"), name="Heliaster")
    SubElement(feed, "link", href="index.html")
    SubElement(feed, "link", href="feed.xml", rel="self")
    for notice in reversed(notices.notices):
        entry = SubElement(feed, "entry")
        _add(entry, id=notice.id, title=notice.title, updated=_with_seconds(notice.time), content=notice.text)
        SubElement(entry, "category", term=_in_xml(notice.topic))
        SubElement(entry, "link", href=_in_xml(notice.link or "index.html"))
    indent(feed)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(feed, encoding="unicode")}\n'


def _add(parent: Element, **texts: str) -> None:
    """Add a child element to `parent` for each keyword, with the keyword as its tag and the value as its text."""
    for tag, text in texts.items():
        SubElement(parent, tag).text = _in_xml(text)


def _in_xml(text: str) -> str:
    """Replace each character that XML forbids with the Unicode replacement character."""
    return _NOT_IN_XML.sub("\ufffd", text)


def _with_seconds(time: str) -> str:
    """Add the seconds that Atom requires to a time such as "2024-05-09T10:00Z"."""
    return time.replace("Z", ":00Z")
