import pytest

from heliaster.tables import write_table
from tests.outlook.replies import AT

SCRIPT = "<script>console.error(1)<\N{DIVISION SLASH}script>"


@pytest.mark.parametrize("basis", ["--sharp", "--summaries"])
def test_the_page_is_whole_and_quiet_on_a_desktop_and_a_phone(
    browser, archives, sun, heliaster, tmp_path, basis
):
    sharp, events, summaries = (tmp_path / f"{name}{SCRIPT}.csv" for name in ("nrt", "events", "summaries"))
    write_table(sun.records.query("HARPNUM in (90018, 90019)"), sharp)
    write_table(sun.flares, events)
    write_table(sun.summaries.assign(spot_class="<script>console.error(2)</script>"), summaries)
    files = ["--events", events, "--summaries", summaries, basis, sharp if basis == "--sharp" else summaries]
    assert heliaster("outlook", *files, "--at", AT, "--out", tmp_path).code == 0
    for width in (1280, 375):
        page, noise, url = (
            browser.new_page(viewport={"width": width, "height": 800}),
            [],
            tmp_path / "index.html",
        )
        page.on("console", lambda message, noise=noise: noise.append(message.text))
        page.on("pageerror", lambda error, noise=noise: noise.append(error.message))
        page.on("request", lambda request, noise=noise: noise.append(request.url))
        page.goto(url.as_uri())
        assert noise == [url.as_uri()]
        assert page.locator("script").count() == 0
        assert SCRIPT in page.inner_text("main")
        assert "<script>console.error(2)</script>" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * (
            4 if basis == "--sharp" else 2
        )
        page.close()
