"""The sources that `--expect` can name: `published`, `dns` and an https address."""

import os
import re
from typing import TYPE_CHECKING

from sshart.claims.claim import Claim
from sshart.claims.reading import parse_claim
from sshart.errors import InputError
from sshart.operations.compare import read_claim

if TYPE_CHECKING:
    from sshart.verify.against_claim import ClaimSource
    from sshart.verify.dns_source import DnsSource
    from sshart.verify.published_source import PublishedSource

# With a colon, the word names the source even where a file has that name.
_PUBLISHED = ("published", "published:")
_DNS = ("dns", "dns:")


def _open_source(
    argument: str, resolver: str | None, timeout: float
) -> "Claim | DnsSource | PublishedSource | None":
    """The source that the argument names, or None if it names none. A page is fetched at once.

    Each source's libraries are imported only when it is named.
    """
    if argument in _PUBLISHED:
        from sshart.verify.published_source import PublishedSource

        return PublishedSource()
    if names_dns(argument):
        from sshart.verify.dns_source import DnsSource

        return DnsSource(resolver, timeout)
    if _is_web_address(argument):
        return _page_claim(argument, timeout)
    return None


def _names_source(argument: str) -> bool:
    """Whether the argument names a source, rather than a file or a claim's own text."""
    return argument in _PUBLISHED or names_dns(argument) or _is_web_address(argument)


def _is_web_address(argument: str) -> bool:
    # A text that merely starts with an address is a claim in itself, and nothing is fetched.
    return re.fullmatch(r"(?i)https?://\S*", argument.strip()) is not None


def names_dns(argument: object) -> bool:
    """Whether the argument names the one source that uses a resolver."""
    return argument in _DNS


def _refuse_file_named_as_source(argument: str) -> None:
    """For a command line, where `dns` and `published` could also be files.

    Neither reading is safe. A file in a checkout must not stand in for the forges' keys, and
    someone who means their own file must not be given another source's verdict.
    """
    if argument in ("published", "dns") and os.path.isfile(argument):
        raise InputError(
            f"`{argument}` names both a source and a file in this folder",
            f"write `--expect {argument}:` for the source, or `--expect ./{argument}` for the file",
        )


def _page_claim(address: str, timeout: float) -> Claim:
    """The keys on a page or in an API's answer, fetched over verified TLS."""
    from sshart.remote.https import fetch_page

    page = fetch_page(address, timeout)
    return parse_claim(page.text, page.address)


def expected_key(argument: str, name: str) -> Claim | str:
    """What was typed for an expected key: a claim or its file, or else the name of a source."""
    _refuse_file_named_as_source(argument)
    return argument if _names_source(argument) else read_claim(argument, name)


def opened(expected: Claim | str, resolver: str | None, timeout: float) -> "Claim | ClaimSource":
    """A string is the name of a source, or else a claim's text."""
    if isinstance(expected, Claim):
        return expected
    source = _open_source(expected, resolver, timeout)
    return parse_claim(expected) if source is None else source
