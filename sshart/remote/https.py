"""Fetching one page over verified TLS, within limits on size and total time."""

import ssl
import threading
import time
from concurrent.futures import Future
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead, InvalidURL
from typing import NamedTuple
from urllib.error import URLError
from urllib.parse import quote, unquote_to_bytes, urljoin, urlsplit
from urllib.request import (
    HTTPSHandler,
    OpenerDirector,
    ProxyHandler,
    Request,
    getproxies,
    proxy_bypass,
)

import truststore

from sshart.errors import InputError, LimitError, os_cause
from sshart.fast_base64 import b64encode_as_string
from sshart.text import MEBIBYTE, encoding_of, printable

MAX_PAGE = 16 * MEBIBYTE
MAX_REDIRECTS = 5

_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"User-Agent": "sshart", "Accept": "*/*"}
# What may stand in a path or a query as it is. Spaces and other letters are percent-encoded.
_URL_PUNCTUATION = "/%:@!$&'()*+,;=?"
_CUT_SHORT = "the page was cut short"


class WebPage(NamedTuple):
    """A whole page that a server gave with status 200."""

    # Where it was found, after redirects, without credentials or query.
    address: str
    text: str


class _WebAddress(NamedTuple):
    """An https address, with the parts that may be secret kept apart."""

    # `https://host` or `https://host:port`.
    origin: str
    path: str
    query: str
    # `user:password`, or empty.
    credentials: bytes

    @property
    def url(self) -> str:
        """What is requested."""
        return self.origin + self.path + (f"?{self.query}" if self.query else "")

    def __str__(self) -> str:
        """What is shown. A query often holds a token, so it is left out as credentials are."""
        return printable(self.origin + self.path) + ("?..." if self.query else "")


def fetch_page(address: str, timeout: float) -> WebPage:
    """The page at an https address. Any other outcome raises InputError with the cause."""
    start = _typed_address(address)
    deadline = time.monotonic() + timeout
    outcome: Future[WebPage] = Future()

    def work() -> None:
        try:
            outcome.set_result(_follow_redirects(start, deadline))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's timeout is for each read, and a name lookup has none, so only waiting for a
    # thread bounds the total time.
    threading.Thread(target=work, daemon=True).start()
    try:
        return outcome.result(timeout)
    except TimeoutError:
        raise InputError(
            f"{start}: no whole answer within {timeout:g} s", "try again, or raise --timeout"
        ) from None


def _typed_address(text: str) -> _WebAddress:
    text = text.strip()
    if not text.lower().startswith("https://"):
        raise InputError(
            "only an https:// address can be a claim: anyone on the way can change other pages",
            "use the page's https:// address",
        )
    address = _parse_address(text)
    # An unescaped / ? or # in a password would make the rest of it a path, which is shown.
    if text.count("@") > urlsplit(text).netloc.count("@"):
        raise InputError(
            "the address has an @ after its host, so part of it may be a password",
            "write @ in a path as %40, and / ? # in a password as %2F %3F %23",
        )
    return address


def _parse_address(text: str) -> _WebAddress:
    try:
        parts = urlsplit(text)
        host = (parts.hostname or "").encode("idna").decode()
        port = "" if parts.port in (None, 443) else f":{parts.port}"
        path, query = (quote(part, _URL_PUNCTUATION) for part in (parts.path, parts.query))
    except ValueError:
        # The library's message may quote a password.
        host = ""
    if not host:
        raise InputError(
            "the https address has no valid host and port",
            "in a password, write / ? # as %2F %3F %23",
        )
    if ":" in host:
        host = f"[{host}]"
    credentials = b""
    if parts.username is not None:
        credentials = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return _WebAddress(f"https://{host}{port}", path, query, credentials)


def _follow_redirects(start: _WebAddress, deadline: float) -> WebPage:
    # With these handlers alone, the opener speaks no other scheme and follows nothing by itself.
    opener = OpenerDirector()
    opener.add_handler(ProxyHandler())
    opener.add_handler(_VerifyingHandler())
    address = start
    for _ in range(MAX_REDIRECTS + 1):
        request = Request(address.url, headers=_HEADERS)
        if start.credentials and address.origin == start.origin:
            request.add_header("Authorization", f"Basic {b64encode_as_string(start.credentials)}")
        is_proxied = _goes_through_proxy(address)
        try:
            with opener.open(request, timeout=_time_left(deadline)) as response:
                if response.status not in _REDIRECTS:
                    return _read_page(address, response, deadline)
                address = _redirected(address, response.headers.get("Location", ""))
        except (OSError, HTTPException, ValueError) as error:
            raise _explained(address, error, is_proxied) from None
    raise LimitError(f"{start}: more than {MAX_REDIRECTS} redirects")


def _goes_through_proxy(address: _WebAddress) -> bool:
    """Raises InputError for a kind of proxy that urllib would wrongly speak plain HTTP to."""
    proxy = getproxies().get("https")
    if not proxy or proxy_bypass(urlsplit(address.origin).netloc):
        return False
    if "://" in proxy and not proxy.lower().startswith("http://"):
        raise InputError(
            f"{address}: the proxy setting is not an http:// address, and no other kind works",
            "set https_proxy to http://HOST:PORT; the page is still verified through it",
        )
    return True


def _redirected(address: _WebAddress, location: str) -> _WebAddress:
    target = urljoin(address.url, location)
    if urlsplit(target).scheme != "https":
        raise InputError(
            f"{address}: it redirects to an address that is not https, which is never a claim",
            "ask the page's owner for an https:// address",
        )
    return _parse_address(target)


def _read_page(address: _WebAddress, response: HTTPResponse, deadline: float) -> WebPage:
    if response.status != HTTPStatus.OK:
        phrases = {status.value: f" ({status.phrase})" for status in HTTPStatus}
        raise InputError(
            f"{address}: the server answered {response.status}{phrases.get(response.status, '')}",
            "only a page with status 200 is a claim; open the address in a browser",
        )
    if response.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise InputError(f"{address}: the page is compressed, although that was not asked for")
    body = bytearray()
    # The response's length is what the server has promised and not yet sent.
    while len(body) + (response.length or 0) <= MAX_PAGE:
        _time_left(deadline)
        chunk = response.read1(MEBIBYTE)
        if not chunk and response.length:
            raise InputError(f"{address}: {_CUT_SHORT}")
        if not chunk:
            text = body.decode(encoding_of(bytes(body)), "replace")
            return WebPage(str(address), text)
        body += chunk
    raise LimitError(f"{address}: larger than the limit of {MAX_PAGE // MEBIBYTE} MiB")


def _time_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left


def _explained(address: _WebAddress, error: BaseException, is_proxied: bool) -> BaseException:
    """The error to raise for a failed request. It quotes neither the server nor a secret."""
    if isinstance(error, URLError) and isinstance(error.reason, OSError):
        error = error.reason
    if isinstance(error, TimeoutError):
        return error
    if isinstance(error, ssl.SSLCertVerificationError):
        return InputError(
            f"{address}: its TLS certificate is not trusted: {printable(error.verify_message)}",
            "if a private CA signed it, add that CA to the system's trust store",
        )
    if isinstance(error, IncompleteRead | ssl.SSLEOFError):
        cause = _CUT_SHORT
    elif isinstance(error, ssl.SSLError):
        cause = f"TLS failed ({error.reason})"
    elif isinstance(error, InvalidURL | ValueError):
        cause = "the address, a redirect or the proxy setting is not valid"
    elif isinstance(error, OSError):
        cause = printable(os_cause(error))
    else:
        cause = "the answer is not HTTP"
    route = ", through the proxy" if is_proxied else ""
    return InputError(f"{address}{route}: {cause}")


class _FinalResponse(HTTPResponse):
    """http.client passes over a 100 answer, but takes any other 1xx, such as 103, for the last."""

    def _read_status(self) -> tuple[str, int, str]:
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, HTTPStatus.CONTINUE if status // 100 == 1 else status, reason


class _StrictConnection(HTTPSConnection):
    """A connection that must end as TLS says.

    Where a page has no stated length, anyone on the way could otherwise cut off its last keys.
    """

    response_class = _FinalResponse

    def connect(self) -> None:
        """Connect, and make an end without TLS's closing message an error."""
        super().connect()
        self.sock.suppress_ragged_eofs = False  # type: ignore[union-attr]


class _VerifyingHandler(HTTPSHandler):
    """Opens https addresses, and verifies servers against the system's trust store."""

    def https_open(self, request: Request) -> HTTPResponse:
        """The response to one request."""
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # Python sets this option before 3.11.5, and it hides an early end.
        context.options &= ~getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
        return self.do_open(_StrictConnection, request, context=context)
