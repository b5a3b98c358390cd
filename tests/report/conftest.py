import pytest
from playwright.sync_api import sync_playwright

from sshart import format_audit
from tests.support import program


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def show(browser, tmp_path):
    """Opens an audit, or a page's text, and checks that it loads nothing else and has no error."""
    pages, events = [], []
    report = tmp_path / "report.html"

    def open_page(audit, fragment="", **options):
        report.write_text(audit if isinstance(audit, str) else format_audit(audit, "html"))
        page = browser.new_page(**options)
        page.set_default_timeout(20_000)
        pages.append(page)
        page.on("request", lambda r: r.url == report.as_uri() or events.append(r.url))
        for kind in ("dialog", "pageerror", "console"):
            page.on(kind, lambda event: events.append(event))
        page.goto(report.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []
