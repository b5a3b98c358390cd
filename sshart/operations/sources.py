"""The sources of keys that `--expect` can name: `published`, `dns` and an https address."""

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
    """Return the source of keys that the argument names, or None if it names none.

    A web page is fetched at once, and returned as a Claim. Each source's libraries are imported
    only when it is named.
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
    """Whether the whole argument is one http or https address.

    A text such as `https://example.org/keys SHA256:...` only starts with an address. It is a claim
    in itself, and nothing is fetched. Plain http counts here so that fetching can refuse it.
    """
    return re.fullmatch(r"(?i)https?://\S*", argument.strip()) is not None


def names_dns(argument: object) -> bool:
    """Whether an argument of `--expect` is `dns` or `dns:`, which asks for the SSHFP records."""
    return argument in _DNS


def _refuse_file_named_as_source(argument: str) -> None:
    """Raise InputError if the argument is `dns` or `published`, and a file of that name exists too.

    Neither reading is safe. A file in a checkout must not stand in for the forges' keys, and
    someone who means their own file must not be given another source's verdict.
    """
    if argument in ("published", "dns") and os.path.isfile(argument):
        raise InputError(
            f"`{argument}` names both a source and a file in this folder",
            f"write `--expect {argument}:` for the source, or `--expect ./{argument}` for the file",
        )


def _page_claim(address: str, timeout: float) -> Claim:
    """Fetch a web page or an API's answer over verified TLS, and return its keys as a claim."""
    from sshart.remote.https import fetch_page

    page = fetch_page(address, timeout)
    return parse_claim(page.text, page.address)


def expected_key(argument: str, name: str) -> Claim | str:
    """Return the Claim that the user typed as an expected key, either as text or as a file's name.

    If the argument names a source, such as `dns` or an https address, it is returned unchanged, for
    `opened` to open later. `name` is what messages call a claim that is given as text.
    """
    _refuse_file_named_as_source(argument)
    return argument if _names_source(argument) else read_claim(argument, name)


def opened(expected: Claim | str, resolver: str | None, timeout: float) -> "Claim | ClaimSource":
    """Return the Claim, or the source of claims, that one value of `expect` stands for.

    A string may name a source: "published", "dns", or an https address, which is fetched now. Any
    other string is parsed as a claim's text. `resolver` is for "dns", and `timeout` is in seconds.
    """
    if isinstance(expected, Claim):
        return expected
    source = _open_source(expected, resolver, timeout)
    return parse_claim(expected) if source is None else source
