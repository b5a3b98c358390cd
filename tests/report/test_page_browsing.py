"""The page under Back, the keyboard, a phone and a printer."""

import re

import pytest
from playwright.sync_api import expect

from sshart.audit.rules import RULES
from tests.report.pages import KEY, a_finding, headings, rules
from tests.support import FIXTURES, sshart, write

LAPTOP = {"width": 1366, "height": 657}
# For each heading, the number of screen lines that the part which it contains is spread over.
LINES_OF_PARTS = """(headings, parts) => headings.map((heading) => {
  const part = parts.find((each) => heading.textContent.includes(each));
  const start = heading.textContent.indexOf(part);
  const walker = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT);
  const tops = [];
  while (walker.nextNode()) {
    for (let n = 0; n < walker.currentNode.length; n++) {
      const range = new Range();
      range.setStart(walker.currentNode, n);
      range.setEnd(walker.currentNode, n + 1);
      tops.push(range.getBoundingClientRect().top);
    }
  }
  return new Set(tops.slice(start, start + part.length)).size;
})"""
DESKTOP, PHONE, PHONE_ON_ITS_SIDE = (
    {"width": width, "height": height} for width, height in [(1280, 720), (360, 640), (740, 360)]
)


def test_back_keeps_the_box_and_the_lists_in_step(show, messy):
    page = show(messy)

    def view():
        return page.input_value("#search"), rules(page), headings(page)

    views = [view()]
    for step in (
        lambda: page.locator("#search").press_sequentially("known:502"),
        lambda: page.click("nav a[href='#gallery']"),
        lambda: page.get_by_role("link", name="known:501").click(),
        lambda: page.click("button[value=error]"),
        lambda: page.fill("#search", "github"),
    ):
        step()
        views.append(view())
    assert [box for box, _, _ in views] == ["", "known:502", "known:502", "", "", "github"]
    page.reload()
    assert view() == views[-1]
    page.goto("about:blank")
    for expected in reversed(views):
        page.go_back()
        assert view() == expected


def test_back_returns_to_the_same_spot(show, messy):
    page = show(messy)
    page.click("#findings .more")
    link = page.locator("#finding-200 h3 a")
    link.click()
    expect(link).not_to_be_in_viewport()
    page.go_back()
    expect(link).to_be_in_viewport()


def test_back_returns_to_each_search_however_it_was_left(show, audited):
    page = show(audited(f"web {KEY}"))
    page.focus("#search")
    page.keyboard.type("web")
    for _ in "web":
        page.keyboard.press("Backspace")
    page.keyboard.type("db")
    page.keyboard.press("ControlOrMeta+A")
    page.keyboard.type("mail")
    page.keyboard.press("Enter")
    page.keyboard.type("2")
    for earlier in ("mail", "db", "web", ""):
        page.go_back()
        assert page.input_value("#search") == earlier


def test_back_and_forward_return_the_focus(show, messy):
    page = show(messy)
    link, button = page.locator("#finding-2 h3 a"), page.locator("button[value=warning]")
    for control in (button, link):
        control.press("Enter")
    card = page.locator(".card.target")
    expect(card).to_be_focused()
    for move, focused in [(page.go_back, link), (page.go_forward, card), (page.go_back, link)]:
        move()
        expect(focused).to_be_focused()
    page.go_back()
    expect(button).to_be_focused()


def test_a_button_that_goes_passes_the_focus_on(show, messy):
    page = show(messy, "#severity=warning")
    page.press("#clear", "Enter")
    expect(page.locator("#findings")).to_be_focused()
    page.press("#findings .more", "Enter")
    expect(page.locator("#finding-100")).to_be_focused()


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_search_bar_never_hides_the_focused_control(show, messy, screen):
    page = show(messy, "#finding-30&severity=warning", viewport=screen)
    gap = """document.activeElement.getBoundingClientRect().top
        - document.querySelector("nav").getBoundingClientRect().bottom"""
    for _ in range(40):
        assert page.evaluate(gap) >= 0
        page.keyboard.press("Shift+Tab")


@pytest.fixture
def every_rule(messy):
    findings = [a_finding(name, "known", 1, "m", "r") for name in RULES]
    return messy._replace(findings=[*messy.findings, *findings], unnamed=5)


@pytest.mark.parametrize("screen", [PHONE, PHONE_ON_ITS_SIDE], ids=["upright", "on its side"])
def test_a_phone_shows_results_on_its_first_screen(show, every_rule, screen):
    page = show(every_rule, viewport=screen)
    expect(page.locator("#finding-0 h3")).to_be_in_viewport(ratio=1)
    page.click("#unfold")
    page.click("button[value=conflicting-keys]")
    first = page.locator("article:visible h3").first
    expect(first).to_be_in_viewport(ratio=1)
    page.evaluate("scrollTo(0, 0)")
    page.fill("#search", "web")
    expect(first).to_be_in_viewport(ratio=1)


def test_print_shows_what_the_search_and_the_filter_find_and_says_so(show, messy):
    page = show(messy)
    page.emulate_media(media="print")
    for fragment, findings, cards, notice in [
        ("#", 253, 503, ""),
        ("#severity=error", 2, 1, 'only what matches the filter "error".'),
        ("#q=host-&rule=duplicate", 250, 250, 'the search "host-" and the filter "duplicate".'),
    ]:
        page.goto(page.url.partition("#")[0] + fragment)
        assert page.locator(".finding:visible").count() == findings
        assert page.locator(".card:visible").count() == cards
        assert page.inner_text("#findings h2") == f"Findings {findings} of 253"
        assert page.is_visible("#selection") == bool(notice)
        assert page.text_content("#selection").endswith(notice)
        assert page.locator("nav:visible, .more:visible").count() == 0


def test_two_errors_among_500_hosts_print_on_two_pages_at_most(show, messy):
    assert len(re.findall(rb"/Type /Page\b", show(messy, "#severity=error").pdf())) in (1, 2)


def test_a_small_laptop_shows_the_first_fix_and_the_result_of_a_shared_search(show):
    report = sshart("audit", "-F", "none", "--format", "html", FIXTURES / "cases/page.known_hosts")
    expect(show(report.out, viewport=LAPTOP).locator(".command").first).to_be_in_viewport(ratio=1)
    for search in ("secret.prod.example.org", "vm"):
        page = show(report.out, f"#q={search}", viewport=LAPTOP)
        expect(page.locator("article:visible").first).to_be_in_viewport(ratio=1)


def test_a_live_audit_shows_the_fix_for_a_changed_key_first(show, keyring, servers, tmp_path):
    changed, same = servers.sshd(keyring()), servers.sshd(keyring(name="old"))
    lines = [f"{server.name} {keyring(name='old').public}" for server in (same, changed)]
    known = write(tmp_path / "known", *lines)
    report = sshart("audit", known, "-F", "none", "--live", "--format", "html")
    page = show(report.out, viewport=LAPTOP)
    first = page.locator("#finding-0")
    assert (first.get_attribute("data-rule"), "2 servers asked") == (
        "key-changed",
        re.search(r"\d servers asked", page.inner_text("header"))[0],
    )
    expect(first.locator(".command")).to_be_in_viewport(ratio=1)
    assert keyring().fingerprint() in first.inner_text()


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_heading_is_not_broken_inside_an_address_or_a_port(show, audited, screen):
    whole = ["192.168.100.200", ":22022", "2001:db8:85a3::8a2e:370:7334"]
    fields = [
        field
        for name in ("a" * length + ".example.org" for length in range(1, 24))
        for field in (f"{name},{whole[0]}", f"[{name}]{whole[1]}", f"{name},{whole[2]}")
    ]
    page = show(audited(*(f"{field} {KEY}" for field in fields)), viewport=screen)
    assert page.locator(".card h3").evaluate_all(LINES_OF_PARTS, whole) == [1] * len(fields)
