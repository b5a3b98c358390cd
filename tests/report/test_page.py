import pytest
from playwright.sync_api import sync_playwright

from tests.support import fixture_key, fresh_key, program, recorded, sshart, write

MARKUP = "</script><img/src=x/onerror=alert(1)><b>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)


def open_report(browser, path, *arguments, scheme="light"):
    report = path.with_name("report.html")
    report.write_text(sshart("audit", "-F", "none", path, "--format", "html", *arguments).out)
    page, events = browser.new_page(color_scheme=scheme), []
    for kind in ("request", "dialog", "pageerror", "console"):
        page.on(kind, lambda event, kind=kind: events.append(kind))
    page.goto(report.as_uri())
    assert events == ["request"]
    return page


def test_markup_stays_text_and_nothing_is_loaded(browser, tmp_path):
    path = write(tmp_path / "<i>known", f"{MARKUP} {fixture_key('keys/ed25519.pub')} {MARKUP}")
    page = open_report(browser, path)
    assert page.locator("img, i, main b:not(p > b)").count() == 0
    assert page.inner_text(".card h3") == MARKUP
    assert MARKUP in page.inner_text(".card .quiet")
    assert page.text_content(".card pre") == recorded("keys/ed25519.pub").partition("\n")[2]


def test_light_and_dark(browser, tmp_path):
    path = write(tmp_path / "known", f"a {fresh_key(1)}")
    red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    assert open_report(browser, path).evaluate(red) > 200
    assert open_report(browser, path, scheme="dark").evaluate(red) < 50


def test_a_changed_key_is_shown_beside_the_old(browser, keyring, servers, tmp_path):
    path = write(tmp_path / "known", f"{servers.sshd(keyring()).name} {keyring(name='old').public}")
    page = open_report(browser, path, "--live")
    pinned, served = page.locator(".card figure").all()
    assert keyring(name="old").fingerprint() in pinned.text_content()
    assert keyring().fingerprint() in served.text_content()
    assert pinned.bounding_box()["y"] == served.bounding_box()["y"]
    assert served.locator("mark").count() > 0


def test_five_thousand_hosts_can_be_searched(browser, tmp_path):
    lines = [f"host-{n}.example.org {fresh_key(n)}" for n in range(4999)]
    page = open_report(
        browser, write(tmp_path / "known", *lines, f"last {fixture_key('keys/ed25519.pub')}")
    )
    visible = page.locator(".card:not([hidden]) h3")
    assert visible.count() == 200
    page.click("#gallery button")
    assert visible.count() == 1200
    for words, host in [
        ("HOST-4321.", "host-4321.example.org"),
        (recorded("keys/ed25519.pub", "md5").split()[1], "last"),
    ]:
        page.fill("#search", words)
        assert visible.all_inner_texts() == [host]
