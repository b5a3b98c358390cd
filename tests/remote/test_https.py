"""Fetching a page, from real TLS servers on loopback."""

import gzip
from base64 import b64encode

import pytest

from sshart.claims.html import page_text
from sshart.errors import InputError, LimitError
from sshart.remote import https
from sshart.remote.https import fetch_page
from tests.support.web import answer, trusted_web


@pytest.fixture
def web(servers, monkeypatch):
    return trusted_web(servers, monkeypatch)


def refusal(address, timeout=60):
    with pytest.raises(InputError) as caught:
        fetch_page(address, timeout)
    return f"{caught.value}\n{caught.value.hint}"


@pytest.mark.parametrize(
    "response",
    [
        answer("Zoë\n"),
        answer("Zoë\n".encode("utf-16")),
        answer("Zoë\n".encode("utf-8-sig")),
        answer("Zoë\n", length=False),
        answer("2\r\nZo\r\n3\r\në\n\r\n0\r\n\r\n", length=False, Transfer_Encoding="chunked"),
    ],
)
def test_a_whole_page_is_read(web, response):
    site = web.site({"/cl%C3%A9s": response})
    assert fetch_page(f"{site}/clés#part", 60) == (f"{site}/cl%C3%A9s", "Zoë\n")


@pytest.mark.parametrize(
    ("certificate", "cause"),
    [({"stranger": True}, ""), ({"name": "127.0.0.2"}, "mismatch"), ({"days": -1}, "expired")],
)
def test_a_bad_certificate_ends_it_before_the_request(web, certificate, cause):
    said = refusal(web.site({"/": answer("keys")}, **certificate))
    assert "TLS certificate is not trusted" in said and cause in said
    assert web.requests == []


def test_plain_http_is_never_contacted(web, servers):
    plain = servers.saying(answer("keys"))
    assert "only an https:// address" in refusal(f"http://{plain}/")
    for location in (f"http://{plain}/", f"HTTP://{plain}/", f"ftp://{plain}/", "file:///keys"):
        assert "not https" in refusal(web.site({"/": answer(status=302, Location=location)}))
    assert plain.connections == []


def test_a_server_without_tls_is_refused(web, servers):
    assert "TLS failed" in refusal(f"https://{servers.saying(answer('keys'))}/")


@pytest.mark.parametrize("status", [203, 204, 206, 300, 304, 401, 403, 404, 500, 599])
def test_only_status_200_is_a_page(web, status):
    assert f"answered {status}" in refusal(web.site({"/": answer("keys", status)}))


@pytest.mark.parametrize("statuses", [[100], [103], [102, 103, 103]])
def test_interim_answers_are_passed_over(web, statuses):
    hints = b"".join(b"HTTP/1.1 %d Wait\r\nLink: </a.css>\r\n\r\n" % each for each in statuses)
    site = web.site({"/": hints + answer("keys"), "/gone": hints + answer("keys", 404)})
    assert fetch_page(site, 60).text == "keys"
    assert "answered 404" in refusal(f"{site}/gone")


def test_redirects_are_followed_up_to_a_limit(web):
    last = web.site({"/new": answer("keys")})
    hops = {f"/{n}": answer(status=301, Location=f"/{n - 1}") for n in range(2, 7)}
    site = web.site(hops | {"/1": answer(status=308, Location=f"{last}/new?token=hunter2")})
    assert fetch_page(f"{site}/5", 60) == (f"{last}/new?...", "keys")
    assert "more than 5 redirects" in refusal(f"{site}/6")


def test_credentials_go_to_the_named_server_alone(web):
    other = web.site({"/": answer("keys")})
    site = web.site({"/a": answer("", 302, Location="/b"), "/b": answer("", 302, Location=other)})
    page = fetch_page(site.replace("//", "//me:hunter%2F2@") + "/a", 60)
    header = f"Authorization: Basic {b64encode(b'me:hunter/2').decode()}"
    assert [header in request for request in web.requests] == [True, True, False]
    assert page.address == other


@pytest.mark.parametrize(
    "form",
    [
        "https://me:hunter2@{}/missing",
        "https://hunter2@{}/missing",
        "https://me:hun@hunter2@{}/missing",
        "https://{}/missing?private_token=hunter2",
        "https://{}/missing#hunter2",
        "https://127.0.0.1:hunter2/x@{}/",
        "https://127.0.0.1:1/hunter2@{}/",
        "https://127.0.0.1:1?hunter2@{}/",
        "https://me:[hunter2]@{}/missing",
        "https://me:hunter2\u2100@{}/missing",
        "https://me:hunter2@/",
        "https://me:hunter2@{}/\udcff",
        "http://me:hunter2@{}/",
    ],
)
def test_a_secret_in_the_address_is_never_shown(web, form):
    assert "hunter2" not in refusal(form.format(web.site({}).removeprefix("https://")))


@pytest.mark.parametrize(
    "response",
    [
        answer("keys", Content_Length=5),
        answer("4\r\nkeys\r\n", length=False, Transfer_Encoding="chunked"),
        answer("keys", length=False),
    ],
)
def test_a_page_that_is_cut_short_is_refused(web, response):
    assert "cut short" in refusal(web.site({"/": response}, closes_tls=False))


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (b"SSH-2.0-\x1b[2J\r\n", "not HTTP"),
        (answer(gzip.compress(b"keys"), Content_Encoding="gzip"), "compressed"),
        (answer(status=302, Location="https://[/"), "not valid"),
    ],
)
def test_an_odd_answer_gets_its_cause(web, response, cause):
    said = refusal(web.site({"/": response}))
    assert cause in said and "\x1b" not in said


def test_the_size_is_limited(web, monkeypatch):
    def endless(stream):
        stream.sendall(answer(length=False))
        while True:
            stream.sendall(bytes(65536))

    promise = answer(Content_Length=https.MAX_PAGE + 1)
    site = web.site({"/endless": endless, "/promise": promise, "/full": answer("x" * 1000)})
    for path in ("/endless", "/promise"):
        with pytest.raises(LimitError, match="limit of 16 MiB"):
            fetch_page(site + path, 60)
    monkeypatch.setattr(https, "MAX_PAGE", 1000)
    assert len(fetch_page(f"{site}/full", 60).text) == 1000


@pytest.mark.parametrize("opening", [b"HTTP/1.1 200 OK\r\nHeader: ", answer(length=False)])
def test_a_dripping_server_cannot_outlast_the_timeout(web, servers, opening):
    def drip(stream):
        stream.sendall(opening)
        while not servers.stopping.wait(0.02):
            stream.sendall(b"x")

    assert "no whole answer within 0.3 s" in refusal(web.site({"/": drip}), 0.3)


def test_the_proxy_settings_are_followed(web, monkeypatch):
    site = web.site({"/": answer("keys")})
    monkeypatch.setenv("https_proxy", web.proxy())
    assert fetch_page(site, 60).text == "keys"
    assert "not trusted" in refusal(web.site({}, stranger=True))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert fetch_page(site, 60).text == "keys"
    assert [request.split()[0] for request in web.requests] == ["CONNECT", "GET", "CONNECT", "GET"]


@pytest.mark.parametrize("proxy", ["http://me:hunter2@{}", "http:/me:hunter2@{}", "{}:hunter2"])
def test_a_failing_proxy_is_not_bypassed_and_keeps_its_secret(web, servers, monkeypatch, proxy):
    monkeypatch.setenv("https_proxy", proxy.format(servers.closed()))
    assert "hunter2" not in refusal(web.site({"/": answer("keys")}))
    assert web.requests == []


def test_a_failure_through_a_proxy_names_the_proxy(web, servers, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://{servers.closed()}")
    assert "through the proxy" in refusal(web.site({}))


@pytest.mark.parametrize("scheme", ["https", "socks5h"])
def test_a_proxy_of_another_kind_never_gets_its_password_in_clear(web, monkeypatch, scheme):
    monkeypatch.setenv("https_proxy", web.proxy().replace("http://", f"{scheme}://me:hunter2@"))
    said = refusal(web.site({"/": answer("keys")}))
    assert "http://" in said and "hunter2" not in said and web.requests == []


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a\n  b</p>c<br>d<li>e", "a b\nc\nd\ne"),
        ("<pre><span>AAAA</span>&#43;<wbr>B\nnext</pre>", "AAAA+B\nnext"),
        ("<script>x<p></script><style>x</style><a title='x'>a</a>", "a"),
        ("<p><del>old</del></p><!--hidden--><p><ins>new</ins>", "~~old~~\n~~hidden~~\nnew"),
        ("<x-key>a</x-key><x-key>b</x-key>", "a\n\nb"),
        (
            "<table><tr><th>Host<th>Key<tr><td><p>a|b</p><td>c<br>d</table>",
            "| Host | Key |\n| --- | --- |\n| a\\|b | c d |",
        ),
        ("<table><tr><td rowspan=2>a<td>b<tr><td>c<td>d", "a\nb\nc\nd"),
    ],
)
def test_html_becomes_the_text_that_a_reader_sees(html, text):
    assert page_text(html, "page") == text + "\n"


@pytest.mark.parametrize("html", ["<p>old</p><script><p>new</p>", "<p>old</p><a href='new"])
def test_html_whose_end_would_be_left_out_is_refused(html):
    with pytest.raises(InputError, match="page: the HTML is malformed"):
        page_text(html, "page")
