"""What the tests of the HTML page share."""

from sshart.audit.findings import Finding
from sshart.remedy import Remedy
from tests.support import FIXTURES, fixture_key, recorded

LEAKED = (FIXTURES / "audit/leaked-key/fires-github.txt").read_text().strip()
KEY = fixture_key("keys/ed25519.pub")
LISTED, _, PICTURE = recorded("keys/ed25519.pub").partition("\n")
SHA256, MD5 = LISTED.split()[1], recorded("keys/ed25519.pub", "md5").split()[1]


def rules(page):
    shown = page.locator(".finding:not([hidden])")
    return shown.evaluate_all("all => all.map(each => each.dataset.rule)")


def headings(page):
    return page.locator("#gallery .card:not([hidden]) h3").all_inner_texts()


def used(page):
    """The headings of the entries that ssh would use, or None if the search names no host."""
    return page.locator("#used h3").all_inner_texts() if page.is_visible("#used") else None


def all_found(page):
    return (used(page) or []) + headings(page)


def hints(page):
    return page.inner_text("#hints").strip()


def a_finding(rule, file, line, message="m", advice="r", related=(), command=(), **fields):
    remedy = Remedy(advice, tuple(command))
    return Finding(file, line, message, remedy, related=related, rule=rule, **fields)
