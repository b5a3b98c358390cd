"""How a file is cut into lines and fields, and what becomes of a damaged line."""

from vectors.blobs import (
    HOST,
    flipped,
    line,
    mpint,
    split,
    strings,
)
from vectors.seeded import seeded_signer
from vectors.verdicts.rules import SIBLING


def layout(r):
    key, pin = r.key, f"{HOST} {r.key}"
    tabs = pin.replace(" ", "\t")
    yield r.known(
        "lines/crlf",
        "Lines may end in CRLF.",
        "# note",
        "",
        f"{SIBLING} {r.other} old",
        pin,
        end="\r\n",
    )
    yield r.revoked(
        "lines/crlf-revocation",
        "A revocation counts in a CRLF file.",
        pin,
        f"@revoked {pin}",
        end="\r\n",
    )
    yield r.revoked(
        "lines/revocation-without-newline",
        "A last line without a newline is read.",
        f"{pin}\n@revoked {pin} old",
        end="",
    )
    yield r.known("lines/blanks-at-the-end", "Blanks may follow the key.", f"{pin} \t")
    yield r.known("lines/line-of-blanks", "A line may hold only blanks.", " \t ", pin)
    yield r.known(
        "lines/comment-with-hash",
        "A comment may have a # and any text.",
        f"{pin} # Zoë's, since 2026",
    )
    yield r.known(
        "lines/marker-in-comment", "A marker counts only at the start.", f"{pin} @revoked"
    )
    yield r.unknown(
        "lines/commented-out-list", "A # puts every name of a list out of use.", f"#{SIBLING},{pin}"
    )
    yield r.known(
        "lines/hash-inside-a-list", "A # later in the line starts no comment.", f"a#b,{pin}"
    )
    for id, separator in {
        "form-feed": "\f",
        "next-line": "\x85",
        "line-separator": "\u2028",
    }.items():
        yield r.unknown(
            f"lines/{id}-in-comment", "Only a newline ends a line.", f"# note{separator}{pin}"
        )
    large = line(strings("ssh-rsa", mpint(65537), mpint(2**16383 + 1)))
    yield r.known(
        "lines/large-key", "A line may hold an RSA key of 16,384 bits.", f"{HOST} {large}", pin
    )
    damaged = {
        "one-word": "junk",
        "name-and-blank": f"{HOST} ",
        "comment-for-type": f"{HOST} # {key}",
        "name-twice": f"{HOST} {pin}",
        "base64-of-no-key": f"{HOST} {key.type} AAAA",
        "key-cut-short": f"{HOST} {line(key.blob[:-3])}",
        "type-of-another-key": f"{HOST} {line(key.blob, r.foreign.type)}",
        "unknown-type": f"{HOST} {line(strings('ssh-future', bytes(32)))}",
        "glued-lines": f"{pin}{pin}",
        "cr-before-junk": f"{pin}\rjunk",
        "form-feed-as-indent": f"\f{pin}",
        "vertical-tab-as-blank": f"{HOST}\v{key}",
        "no-break-space-as-blank": f"{HOST}\xa0{key}",
        "brackets-without-port": f"{SIBLING},[fe80::1%lo] {r.other}",
        "two-names-in-brackets": f"[{SIBLING},{HOST}]:2222 {r.other}",
        "port-that-is-no-number": f"[{HOST}]:ssh {key}",
        "hash-cut-short": f"|1|AAAA {key}",
        "marker-alone": "@revoked",
        "empty-marker": f"@ {pin}",
        "long-marker": f"@{'a' * 40} {pin}",
        "marker-with-tail": f"@revokedx {pin}",
        "marker-twice": f"@revoked @revoked {pin}",
        "marker-without-host": f"@revoked {key}",
        "forged-certificate": f"{HOST} {line(flipped(r.certified()))}",
    }
    for id, text in damaged.items():
        yield r.unknown(
            f"damaged/{id}",
            "This line neither pins a key nor makes a change.",
            text,
            tags=("damaged",),
        )
        yield r.known(
            f"damaged/{id}-then-pin",
            "The line after such a line is still read.",
            text,
            pin,
            tags=("damaged",),
        )
    yield r.revoked(
        "damaged/then-revocation",
        "A bad line must not hide a later revocation.",
        pin,
        "junk",
        f"{HOST} {key.type} AAAA",
        f"@revoked {pin}",
        tags=("damaged",),
    )
    yield r.changed(
        "damaged/then-changed",
        "A bad line must not hide a later change.",
        "junk",
        f"{HOST} {key.type} AAAA",
        f"{HOST} {r.other}",
        tags=("damaged",),
    )
    yield r.unknown(
        "damaged/only-a-small-rsa-key",
        "A key that ssh refuses to read makes no change.",
        f"{HOST} {seeded_signer('rsa-768')}",
        tags=("policy",),
    )
    yield r.unknown(
        "damaged/only-an-ssh1-key",
        "Nor does an SSH-1 key.",
        f"{HOST} 1024 35 12345",
        tags=("policy",),
    )
    for test, id, comment, lines in [
        (
            r.known,
            "tab-after-marker",
            "A marker ends at the first space, even after a tab. So this revocation is lost.",
            [pin, f"@revoked\t{pin}"],
        ),
        (
            r.known,
            "tabs-and-a-comment",
            "A space in the comment loses it in the same way.",
            [pin, f"@revoked\t{tabs}\ttwo words"],
        ),
        (
            r.known,
            "revocation-too-long",
            "A pattern of 1,023 bytes voids a revocation.",
            [pin, f"@revoked {HOST},{'a' * 1023} {key}"],
        ),
        (r.known, "nul-after-key", "A NUL ends the line.", [f"{pin}\0junk"]),
        (r.known, "nul-line", "The line after a NUL is read.", ["\0junk", pin]),
        (r.known, "cr-in-base64", "The decoder skips a CR.", [f"{pin[:50]}\r{pin[50:]}"]),
        (
            r.known,
            "name-with-final-nul",
            "Keys are compared, and not their text.",
            [f"{HOST} {line(strings(key.type + chr(0), *split(key.blob)[1:]), key.type)}"],
        ),
    ]:
        yield test(f"lines/{id}", comment, *lines, tags=("quirk",))
