"""Checks of pages in Chromium, which the outlook's tests and the reports' share.

The `visit` fixture opens a page, and fails the test if the page logs anything or asks for anything else.
`layout_faults` finds text that overlaps other text or runs off the page.
"""

import re
import shutil

import pytest

MARKUP = "'\"></script></title><img src=x onerror=console.error(1)>"
"""A name that would break out of any attribute, script or title, and log an error, if it were not escaped."""

# A resize observer is called after those that the page made before it, and the timer after the page's timers.
_SETTLE = """() => new Promise((done) => new ResizeObserver(() => setTimeout(done)).observe(document.body))"""

_UNFOLD = """() => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  document.querySelectorAll(".region").forEach((panel) => panel.classList.add("chosen"));
}"""

_FAULTS = """() => {
  const pageWidth = document.documentElement.clientWidth;
  const boxes = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    const node = texts.currentNode, parent = node.parentElement, text = node.data.trim();
    if (!text || parent.closest("#tip, option") || !parent.checkVisibility({ visibilityProperty: true })) continue;
    const frame = parent.closest(".scroll")?.getBoundingClientRect() ?? { left: -Infinity, right: Infinity };
    range.selectNode(node);
    for (const box of range.getClientRects()) {
      // A line's box is higher than its letters.
      const spare = box.height * 0.15;
      const left = Math.max(box.left, frame.left), right = Math.min(box.right, frame.right);
      if (right - left > 0.5) boxes.push({ node, text, left, right, top: box.top + spare, bottom: box.bottom - spare });
    }
  }
  boxes.sort((one, other) => one.top - other.top);
  const faults = document.documentElement.scrollWidth > pageWidth ? ["the page scrolls sideways"] : [];
  boxes.forEach((one, place) => {
    if (one.left < -1 || one.right > pageWidth + 1) faults.push(`"${one.text}" is off the page`);
    for (let next = place + 1; next < boxes.length && boxes[next].top < one.bottom - 0.5; next++) {
      const other = boxes[next];
      const shared = Math.min(one.right, other.right) - Math.max(one.left, other.left);
      if (shared > 1 && one.node !== other.node) faults.push(`"${one.text}" overlaps "${other.text}"`);
    }
  });
  return faults;
}"""


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Return a function that opens a path or an address, with the browser's clock set to `at` if that is given."""
    noise, pages = [], []

    def open_page(address, at=None, width=1280, **options):
        url = address if isinstance(address, str) else address.resolve().as_uri()
        own = (url.partition("#")[0], "data:")
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        pages.append(page)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", lambda error: noise.append(error.message))
        page.on("request", lambda request: request.url.startswith(own) or noise.append(request.url))
        if at is not None:
            page.clock.install(time=at.tz_localize("UTC").to_pydatetime())
        page.goto(url)
        if options.get("java_script_enabled", True):
            page.evaluate("typeof tablesReady === 'undefined' || tablesReady")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert noise == []


def layout_faults(page, widths=(390, 1280), text_sizes=(100,)):
    """Unfold the whole page, and describe its faults at each width in pixels and each size of text in percent."""
    page.evaluate(_UNFOLD)
    faults = []
    for text_size in text_sizes:
        page.evaluate(f"document.documentElement.style.fontSize = '{text_size}%'")
        for width in widths:
            page.set_viewport_size({"width": width, "height": 800})
            page.evaluate(_SETTLE)
            faults += [f"{width} px, text at {text_size}%: {fault}" for fault in page.evaluate(_FAULTS)]
    return faults


def table_rows(page, heading):
    """Return the rows of the first table that has a column `heading`, as mappings of headings to cells."""
    table = page.locator("table", has=page.get_by_role("columnheader", name=heading, exact=True)).first
    headings, *rows = table.evaluate(
        "table => [...table.rows].map(row => [...row.cells].map(c => c.textContent))"
    )
    return [dict(zip(headings, row, strict=True)) for row in rows]


def assert_sound(page):
    """Check a report that has values in its charts, no fixed picture, and no fault at 390 or 1,280 px."""
    assert page.locator("img").count() == 0
    assert page.locator(".lead").count() > 0
    assert page.locator(".chart:has(path, circle):not([data-readings])").count() == 0
    assert page.locator(".chart:not(:has(path, circle, .note))").count() == 0
    assert not re.search(r"\b(nan|NaT|None|inf)\b", page.locator("main").evaluate("main => main.innerHTML"))
    faults = layout_faults(page)
    assert not faults, faults
