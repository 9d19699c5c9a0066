from pathlib import Path

import pytest

from heliaster.tables import write_table
from tests.outlook.replies import AT, serve_jsoc

# A file name cannot hold the slash of a closing tag.
SCRIPT = "<script>console.error(1)"


def a_replay_of_oddly_named_files(archives, sun):
    write_table(sun.records.query("HARPNUM in (90018, 90019)"), f"{SCRIPT}.csv")
    write_table(sun.flares, "events.csv")
    return ["--sharp", f"{SCRIPT}.csv", "--events", "events.csv", "--at", AT]


def the_fallback_for_oddly_named_regions(archives, sun):
    serve_jsoc(archives, sun.records.assign(NOAA_ARS=f"{SCRIPT}</script>"), AT)
    return []


@pytest.mark.parametrize(
    ("prepare", "pictures"), [(a_replay_of_oddly_named_files, 4), (the_fallback_for_oddly_named_regions, 2)]
)
def test_the_page_is_whole_and_quiet_on_a_desktop_and_a_phone(
    browser, today, sun, heliaster, prepare, pictures
):
    assert heliaster("outlook", *prepare(today, sun)).code == 0
    url = Path("outlook/index.html").resolve().as_uri()
    for width in (1280, 375):
        page, noise = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("console", lambda message, noise=noise: noise.append(message.text))
        page.on("pageerror", lambda error, noise=noise: noise.append(error.message))
        page.on("request", lambda request, noise=noise: noise.append(request.url))
        page.goto(url)
        assert noise == [url]
        assert page.locator("script").count() == 0
        assert SCRIPT in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * pictures
        page.close()
