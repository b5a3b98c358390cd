import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from sshart import Severity, audit_files
from sshart.audit.findings import Finding, Related
from tests.support import FIXTURES, fixture_key, fresh_key, recorded, sshart, write
from tests.support.openssh import hashed

MARKUP = "</script><img/src=x/onerror=alert(1)><b>{{7*7}}&amp;\"'"
LEAKED = (FIXTURES / "audit/leaked-key/fires-github.txt").read_text().strip()
KEY = fixture_key("keys/ed25519.pub")
LISTED, _, PICTURE = recorded("keys/ed25519.pub").partition("\n")
SHA256, MD5 = LISTED.split()[1], recorded("keys/ed25519.pub", "md5").split()[1]


@pytest.fixture
def audited(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def audit(*lines, name="known", **options):
        write(tmp_path / name, *lines)
        return audit_files([name], config="none", **options)

    return audit


@pytest.fixture
def messy(audited):
    """250 hosts, each given twice; then a conflict, a leaked key and a line cut short."""
    hosts = [f"host-{n}.example.org {fresh_key(n)}" for n in range(250)]
    return audited(*hosts, *hosts, f"web {KEY}", f"web {fresh_key(999)}", LEAKED, f"cut {KEY[:-9]}")


def rules(page):
    shown = page.locator(".finding:not([hidden])")
    return shown.evaluate_all("all => all.map(each => each.dataset.rule)")


def headings(page):
    return page.locator(".card:not([hidden]) h3").all_inner_texts()


def hints(page):
    return page.inner_text("#hints").strip()


def test_markup_stays_text_and_nothing_is_loaded(show, audited):
    audit = audited(f"{MARKUP} {KEY} {MARKUP}", name="<i>known")
    text, related = f"{MARKUP}\u202e\udcff", (Related(MARKUP, 1, f"{MARKUP}\u202e\udcff"),)
    finding = Finding("weak-key", "<i>known", 1, text, text, related, host=text, command=MARKUP)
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
    page.click("button[value=conflicting-keys]")
    assert (rules(page), headings(page)) == (["conflicting-keys"], ["web", "web"])
    assert page.get_attribute("[aria-pressed=true]", "value") == "conflicting-keys"
    page.fill("#search", "github")
    assert hints(page) == "The filter hides what the search found."
    page.click("#clear")
    assert rules(page) == ["leaked-key"]


def test_print_shows_everything_whatever_the_search(show, messy):
    page = show(messy, "#q=github&severity=error")
    page.emulate_media(media="print")
    assert page.locator(".finding:visible").count() == len(messy.findings) == 253
    assert page.locator(".card:visible").count() == 503
    assert page.locator("nav:visible, .more:visible, h2 small:visible").count() == 0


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
    whole = Finding(
        "file-permissions", "known", 1, "m", "r", severity=Severity.ERROR, is_about_file=True
    )
    absent = Finding("unreachable", "inventory", 1, "m", "r", host="db")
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
    findings = [Finding("weak-key", "known", 1, "m", "r")]
    page = show(audit._replace(entries=entries, findings=findings))
    assert headings(page) == ["ann@laptop", "ED25519 key"]
    assert "Among this line's 2 keys" in page.inner_text("#key-1")
    assert "--live" not in page.inner_text("header")


def test_a_command_is_copied_exactly(show, audited):
    command = "sshart hosts remove '[a]:2' --known-hosts 'my  h\xf6sts & <more>'"
    findings = [
        Finding("duplicate", "known", 1, "m", f"run: {text}", command=text)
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


def test_a_search_finds_an_entry_and_its_findings_however_it_was_copied(show, audited):
    page = show(
        audited(f"web {fresh_key(1)} {SHA256}", f"db,alias {KEY} rack7", f"db {fresh_key(2)}")
    )
    bare = SHA256.removeprefix("SHA256:")
    for text in [
        *("ALIAS", "alias.", "'alias',", "rack7", "alias ed25519", "known:2"),
        *(SHA256, f"{SHA256}.", f"{SHA256}=", f"({SHA256}=).", f"sha256:{bare}", SHA256[:15]),
        *(bare, f"{bare}=.", bare[9:20], f"{bare[:9]}...", f"{bare[:9]}\u200b{bare[9:]}"),
        *(MD5, f"{MD5}.", MD5.upper(), MD5[4:], MD5[4:].replace(":", ""), MD5[7:18]),
        LISTED,
        recorded("keys/ed25519.pub"),
        recorded("keys/ed25519.pub", "md5"),
        f"ED25519 key fingerprint is {SHA256}.",
        f"Accepted publickey for ann from 192.0.2.1 port 5 ssh2: ED25519 {SHA256}",
    ]:
        page.fill("#search", text)
        assert (rules(page), headings(page)) == (["conflicting-keys"], ["db,alias"]), text
        assert hints(page) == ""
    for text in (f"SHA256:{bare.swapcase()}", SHA256.lower(), bare.upper(), bare[9:20].swapcase()):
        page.fill("#search", text)
        assert (rules(page), headings(page)) == ([], []), text
        assert "Case matters" in hints(page)
    for text in (bare[20:23], PICTURE.splitlines()[5].replace(" ", "")[1:4], f"{SHA256}A"):
        page.fill("#search", text)
        assert headings(page) == [], text


def test_a_place_is_found_whole_and_a_host_is_not_found_in_a_path(show, audited, tmp_path):
    (tmp_path / "deploy").mkdir()
    lines = [f"h{n} {fresh_key(n)}" for n in range(1, 12)]
    page = show(audited(*lines, f"deploy {KEY}", name=str(tmp_path / "deploy/my hosts")))
    for text, found in [
        ("deploy", ["deploy"]),
        ("my hosts:1", ["h1"]),
        (f"{tmp_path}/deploy/my hosts:11:", ["h11"]),
    ]:
        page.fill("#search", text)
        assert headings(page) == found
    page.fill("#search", "my hosts")
    assert len(headings(page)) == 12


def test_an_empty_result_says_what_could_not_be_searched(show, audited, tmp_path):
    page = show(audited(hashed("db", fresh_key(1), tmp_path), f"*.lan {fresh_key(2)}"))
    page.fill("#search", "db")
    assert "1 hashed entry has no known name" in hints(page)
    assert "1 entry has a wildcard" in hints(page)
    page.fill("#search", SHA256)
    assert hints(page) == "Nothing matches."
    page.fill("#search", KEY)
    assert "ssh-keygen -lf" in hints(page)
    page = show(audited(hashed("db", fresh_key(1), tmp_path), names=["db"]), "#q=web")
    assert hints(page) == "Nothing matches."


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
        ([], "There are no entries to audit"),
    ],
)
def test_the_verdict(show, audited, lines, verdict):
    assert show(audited(*lines)).inner_text("#verdict") == verdict


def test_five_thousand_hosts_can_be_searched(show, audited):
    lines = [f"host-{n}.example.org {fresh_key(n)}" for n in range(4999)]
    page = show(audited(*lines, f"last {KEY}"))
    assert len(headings(page)) == 200
    page.click("#gallery .more")
    assert page.locator(".card:not([hidden])").count() == 1200
    for words, host in [("HOST-4321.", "host-4321.example.org"), (MD5, "last")]:
        page.fill("#search", words)
        assert headings(page) == [host]
