import re
import shlex
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from sshart import Severity
from sshart.audit.actions import PIN_OPTIONS
from sshart.audit.findings import Related
from tests.report.pages import KEY, LEAKED, PICTURE, a_finding, headings, hints, rules
from tests.support import fresh_key, sshart, write
from tests.support.openssh import hashed

MARKUP = "</script><img/src=x/onerror=alert(1)><b>{{7*7}}&amp;\"'"


def test_markup_stays_text_and_nothing_is_loaded(show, audited):
    audit = audited(f"{MARKUP} {KEY} {MARKUP}", name="<i>known")
    text, related = f"{MARKUP}\u202e\udcff", (Related(MARKUP, 1, f"{MARKUP}\u202e\udcff"),)
    finding = a_finding("weak-key", "<i>known", 1, text, text, related, host=text, command=[MARKUP])
    page = show(audit._replace(findings=[finding] * 9, files=[text, text]))
    assert page.locator("img, i, main b:not(p > b)").count() == 0
    assert headings(page) == [MARKUP]
    assert MARKUP in page.inner_text(".card .quiet")
    assert page.text_content(".card pre") == PICTURE
    assert page.inner_text(".finding").count(MARKUP) == 6
    assert not re.search("[\u202e\ufffd]", page.inner_text("body"))


def test_markup_in_the_address_stays_text(show, audited):
    fragment = f"#{quote(MARKUP)}&q={quote(MARKUP)}&rule={quote(MARKUP)}"
    page = show(audited(f"a {KEY}"), fragment)
    assert page.input_value("#search") == MARKUP
    assert page.locator("img").count() == 0


def test_light_and_dark_and_paper(show, audited):
    page = show(audited(f"a {KEY}"))
    red = "parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"
    assert page.evaluate(red) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red) < 50
    page.emulate_media(media="print")
    assert page.evaluate(red) > 200


def test_a_phone_needs_no_sideways_scrolling(show, audited):
    audit = audited(f"{'w' * 300} {KEY}", f"{'w' * 300} {fresh_key(1)}", name="n" * 200)
    page = show(audit, viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    left, right = page.locator(".finding pre").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]


def test_a_changed_key_is_shown_beside_the_old(show, keyring, servers, tmp_path):
    server, old, new = servers.sshd(keyring()), keyring(name="old"), keyring()
    path = write(tmp_path / "known", f"{server.name} {old.public}")
    page = show(sshart("audit", "-F", "none", path, "--format", "html", "--live").out)
    pinned, served = page.locator(".card figure").all()
    assert old.fingerprint() in pinned.text_content()
    assert new.fingerprint() in served.text_content()
    left, right = page.locator(".card pre").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    pictures = zip(left.text_content(), right.text_content(), strict=True)
    differing = "".join(now for before, now in pictures if before != now)
    assert differing and "".join(served.locator("mark").all_text_contents()) == differing
    expect(page.locator(".card .legend")).to_be_visible()
    assert "--live" not in page.inner_text("body")
    for key in (old, new):
        page.fill("#search", key.fingerprint())
        assert (rules(page), headings(page)) == (["key-changed"], [server.name])
    page.click(".card a.error")
    assert page.get_attribute(".target", "data-rule") == "key-changed"


def test_the_worst_comes_first_and_counts_filter(show, messy):
    page = show(messy)
    assert rules(page)[:4] == ["leaked-key", "unreadable-line", "conflicting-keys", "duplicate"]
    counts = [text.split()[:2] for text in page.locator(".rules button").all_inner_texts()]
    assert counts[0] == ["1", "leaked-key"] and counts[-1] == ["250", "duplicate"]
    page.click("button[value=error]")
    assert (rules(page), headings(page)) == (["leaked-key", "unreadable-line"], ["github.com"])
    page.click("#unfold")
    page.click("button[value=conflicting-keys]")
    assert (rules(page), headings(page)) == (["conflicting-keys"], ["web", "web"])
    assert page.get_attribute("[aria-pressed=true]", "value") == "conflicting-keys"
    page.fill("#search", "github")
    assert hints(page) == "The filter hides what the search found."
    page.click("#clear")
    assert rules(page) == ["leaked-key"]


def test_without_scripts_everything_is_shown(show, messy):
    assert show(messy, java_script_enabled=False).locator("article:visible").count() == 253 + 503


def test_findings_and_cards_link_both_ways_past_show_more(show, messy):
    page = show(messy)
    conflict = page.locator(".finding[data-rule=conflicting-keys]")
    assert conflict.locator("figcaption").all_inner_texts() == ["known:501", "known:502"]
    for place in ("known:501", "known:502"):
        conflict.get_by_role("link", name=place).click()
        card = page.locator(".card.target.warning")
        expect(card).to_be_in_viewport(ratio=1)
        assert place in card.inner_text()
        card.locator("a.badge").click()
        expect(conflict).to_be_in_viewport(ratio=1)
        expect(conflict).to_be_focused()


def test_a_line_that_is_only_mentioned_is_linked_but_not_marked(show, audited):
    page = show(audited(*[f"a {KEY}"] * 12, f"b {fresh_key(1)}", f"b {fresh_key(1)}"))
    first = page.locator("#key-0")
    assert first.locator(".badge").count() == 0
    first.get_by_role("link", name="and 3 more").click()
    assert page.input_value("#search") == "known:1"
    assert (len(rules(page)), headings(page)) == (11, ["a"])


def test_findings_without_a_card(show, audited):
    audit = audited(f"a {KEY}", f"cut.example.org {KEY[:-9]}", "hunter2 is my password")
    whole = a_finding(
        "file-permissions", "known", 1, "m", "r", severity=Severity.ERROR, is_about_file=True
    )
    absent = a_finding("unreachable", "inventory", 1, "m", "r", host="db")
    page = show(audit._replace(findings=[absent, *audit.findings, whole]))
    assert [text.split()[2:] for text in page.locator(".finding h3").all_inner_texts()] == [
        ["known"],
        ["cut.example.org", "known:2"],
        ["known:3"],
        ["db", "inventory:1"],
    ]
    assert page.locator("article a").count() == 0
    assert "hunter2" not in page.content()
    page.fill("#search", "cut.example.org")
    assert rules(page) == ["unreadable-line"]


def test_keys_without_hosts_and_several_on_a_line(show, audited):
    audit = audited(f"a {KEY} ann@laptop", f"b {fresh_key(1)}")
    entries = [entry._replace(hosts="", line=1) for entry in audit.entries]
    findings = [a_finding("weak-key", "known", 1, "m", "r")]
    page = show(audit._replace(entries=entries, findings=findings))
    assert headings(page) == ["ann@laptop", "ED25519 key"]
    assert "Among this line's 2 keys" in page.inner_text("#key-1")
    assert "--live" not in page.inner_text("header")


def test_a_command_is_copied_exactly(show, audited):
    command = "sshart hosts remove '[a]:2' --known-hosts 'my  h\xf6sts & <more>'"
    findings = [
        a_finding("duplicate", "known", 1, "m", "run:", command=shlex.split(text))
        for text in (command, "chmod go-w 'a\nb'")
    ]
    page = show(audited(f"a {KEY}")._replace(findings=findings))
    assert page.locator(".remedy").all_inner_texts() == [
        "Remedy: run:",
        "Remedy: run: chmod go-w 'a\\012b'",
    ]
    page.locator(".copy").click()
    expect(page.locator(".copy")).to_have_text("Copied")
    page.focus("#search")
    page.keyboard.press("ControlOrMeta+V")
    assert page.input_value("#search") == command


def test_it_states_its_date_and_the_ignored_rules(show, audited):
    audit = audited(f"a {KEY}", f"a {KEY}", ignore=["duplicate"])
    assert audit.made > 1_700_000_000
    page = show(audit._replace(made=1_000_000_000))
    assert page.inner_text("time") == "2001-09-09 01:46 UTC"
    assert page.inner_text("#ignored") == "duplicate"
    assert "ignored rules" in page.inner_text("#verdict")


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ([f"a {KEY}"], "All is well: no findings"),
        ([f"a {KEY}", f"b {KEY}"], "No errors or warnings"),
        ([f"a {KEY}", f"a {KEY}"], "1 warning to look at"),
        ([f"a {KEY}", f"a {KEY}", LEAKED], "1 error to look at"),
        ([], "1 warning to look at"),
    ],
)
def test_the_verdict(show, audited, lines, verdict):
    assert show(audited(*lines)).inner_text("#verdict") == verdict


def test_a_card_links_to_the_wildcards_that_also_cover_its_host(show, audited, tmp_path):
    hosts = ["web.lan", "old.lan", "[web.lan]:2222", "db,db.lan", "*.lan,!old.lan,db"]
    lines = [f"{host} {fresh_key(n)}" for n, host in enumerate(hosts)]
    lines += [hashed("mail.lan", KEY, tmp_path), hashed("unnamed.lan", fresh_key(6), tmp_path)]
    lines += [f"@cert-authority w*.lan {fresh_key(7)}", f"@revoked * {KEY}"]
    page = show(audited(*lines, names=["mail.lan"]))
    covered = {
        card.get_attribute("id"): card.locator(".covered a").all_inner_texts()
        for card in page.locator(".card:has(.covered)").all()
    }
    assert covered == {
        "key-0": ["*.lan,!old.lan,db", "@cert-authority w*.lan"],
        "key-3": ["*.lan,!old.lan,db"],
        "key-5": ["@revoked *", "*.lan,!old.lan,db"],
    }
    page.click("#key-3 .covered a")
    expect(page.locator("#key-4")).to_be_focused()


def test_many_covering_wildcards_are_counted(show, audited):
    page = show(audited(f"web,* {KEY}", *(f"* {fresh_key(n)}" for n in range(5))))
    assert page.inner_text("#key-0 .covered") == "Also covered by *, *, * and 2 more"


def test_a_command_says_what_must_be_filled_in(show, audited):
    commands = (("sshart", "check", "a", *PIN_OPTIONS), ("sshart", "audit", "--fix"))
    findings = [a_finding("duplicate", "known", 1, "m", command=text) for text in commands]
    page = show(audited(f"a {KEY}")._replace(findings=findings))
    assert page.locator(".fill").all_inner_texts() == ["Fill in FINGERPRINT before you run it."]


def test_an_interrupted_audit_says_so_in_its_verdict(show, audited):
    for lines in ([f"a {KEY}"], [f"a {KEY}", f"b {KEY}"], [LEAKED]):
        page = show(audited(*lines)._replace(interrupted=True))
        assert "every server was asked" in page.inner_text("#verdict")


def test_a_rule_has_one_button_whatever_the_severities_of_its_findings(show, audited):
    findings = [a_finding("duplicate", "known", 1, "m", "r", severity=each) for each in Severity]
    page = show(audited(f"a {KEY}")._replace(findings=findings))
    assert page.locator(".rules .error b, .rules :not(.error) b").all_inner_texts() == ["3"]


def test_an_audit_of_nothing_does_not_say_that_all_is_well(show, audited):
    page = show(audited(ignore=["no-entries"]))
    assert page.inner_text("#verdict") == "There are no entries to audit"
