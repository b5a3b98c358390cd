"""The tests of known_hosts.json that are like life: hostfile.c, match.c and check_host_key.

Unless a rule says otherwise, the host is git.example.org on port 22. Each rule is shown with
Ed25519 keys, and with keys of one other type.
"""

from functools import partialmethod
from zlib import crc32

from vectors.blobs import (
    CERTIFICATE,
    FOREVER,
    HOST,
    USER_KIND,
    WEBAUTHN,
    SecurityKey,
    certificate,
    first_key,
    flipped,
    line,
    mpint,
    split,
    strings,
)
from vectors.cases import Case
from vectors.certificates import options
from vectors.key_lines import PRIME
from vectors.seeded import FUTURE, NOW, hashed_name, seed, seeded_signer

OTHER_TYPES = ("rsa", "p256", "rsa", "p384", "p521")
AT_PORT = f"[{HOST}]:2222"
# It has the dotted name's first label, and is in its domain.
SIBLING = "db.example.org"


class Rules:
    """Makes the tests for one type of key."""

    def __init__(self, type_name):
        self.type_name = type_name
        # The served key, another of its type, a CA of its type, and a key of another type.
        self.key, self.other, self.ca = (
            seeded_signer(each + type_name) for each in ("", "other-", "ca-")
        )
        self.foreign = seeded_signer("rsa" if type_name == "ed25519" else "ed25519")

    def case(
        self,
        claim,
        id,
        comment,
        *lines,
        host=HOST,
        port=22,
        serves=None,
        now=NOW,
        tags=(),
        end="\n",
    ):
        """`serves` is the blob that the server shows, if that is not its plain key."""
        given = {
            "host": host,
            "port": port,
            "now": now,
            "known_hosts": "".join(each + end for each in lines),
        }
        given["key"] = line(serves or self.key.blob)
        return Case(f"{id}/{self.type_name}", comment, given, claim, tags, self.key)

    known = partialmethod(case, "known")
    unknown = partialmethod(case, "unknown")
    changed = partialmethod(case, "changed")
    revoked = partialmethod(case, "revoked")

    def certified(self, **changes):
        return certificate(self.key, self.ca, **changes)

    def fields(self, group, rows, **more):
        """Yield a test for each row of a claim, an id, a comment, and the host field of one pin."""
        for claim, id, comment, field in rows:
            yield self.case(claim, f"{group}/{id}", comment, f"{field} {self.key}", **more)


def names(r):
    key, other = r.key, r.other
    yield r.known("dotted/pinned", "The served key is pinned for the name.", f"{HOST} {key}")
    yield r.changed(
        "dotted/changed", "Another key of the served type is pinned.", f"{HOST} {other}"
    )
    yield r.changed(
        "dotted/changed-in-a-list",
        "A change is seen on a line with several names.",
        f"{HOST},192.0.2.10 {other}",
    )
    yield r.unknown("dotted/empty-file", "An empty file knows no host.")
    yield r.unknown(
        "dotted/another-host",
        "A key counts only for the host that it is pinned for.",
        f"{SIBLING} {key}",
    )
    yield r.changed(
        "dotted/key-of-another-host",
        "Another host's key does not excuse a change.",
        f"{SIBLING} {key}",
        f"{HOST} {other}",
    )
    yield r.known(
        "dotted/among-others",
        "Other hosts' lines stand before and after.",
        f"{SIBLING} {other}",
        f"{HOST} {key}",
        f"mail.example.org {r.foreign}",
    )
    yield r.known(
        "dotted/old-key-first",
        "Any of a host's keys of one type will do.",
        f"{HOST} {other}",
        f"{HOST} {key}",
    )
    yield r.known(
        "dotted/old-key-last",
        "A later line does not replace an earlier one.",
        f"{HOST} {key}",
        f"{HOST} {other}",
    )
    yield r.known(
        "dotted/other-type-first",
        "A key of another type is no change if the served one is pinned.",
        f"{HOST} {r.foreign}",
        f"{HOST} {key}",
    )
    yield r.known(
        "dotted/other-type-last",
        "A later key of another type hides nothing.",
        f"{HOST} {key}",
        f"{HOST} {r.foreign}",
    )
    yield r.changed(
        "dotted/only-another-type",
        "A host that is known by another type has changed, and is not new.",
        f"{HOST} {r.foreign}",
    )
    yield r.known(
        "dotted/pinned-twice", "A repeated line does no harm.", f"{HOST} {key}", f"{HOST} {key}"
    )
    yield r.known(
        "dotted/wildcard-beside-an-old-pin",
        "An exact name does not outrank a wildcard.",
        f"{HOST} {other}",
        f"*.example.org {key}",
    )
    yield r.known(
        "dotted/pin-after-a-wildcard",
        "A wildcard with another key does not end the search.",
        f"*.example.org {other}",
        f"{HOST} {key}",
    )
    yield r.changed(
        "dotted/wildcard-changed",
        "Another key on a wildcard line is a change.",
        f"*.example.org {other}",
    )
    yield r.changed(
        "dotted/nearly-the-key", "The whole key is compared.", f"{HOST} {line(nearly(key))}"
    )
    yield from r.fields(
        "dotted",
        [
            (
                "known",
                "with-its-address",
                "A line may give a name and an address.",
                f"{HOST},192.0.2.10",
            ),
            ("known", "middle-of-a-list", "Each name of a list counts.", f"192.0.2.10,{HOST},git"),
            ("unknown", "short-name", "The first label does not stand for the whole name.", "git"),
            ("unknown", "its-domain", "A domain does not stand for its hosts.", "example.org"),
            ("unknown", "leading-dot", "A leading dot is no wildcard.", ".example.org"),
            (
                "unknown",
                "longer-label",
                "A name does not match one that ends with it.",
                f"my{HOST}",
            ),
            (
                "unknown",
                "longer-domain",
                "A name does not match one that starts with it.",
                f"{HOST}.example.net",
            ),
            ("unknown", "shorter-label", "A name does not match its own ending.", HOST[1:]),
            ("unknown", "final-dot", "A final dot makes another name.", f"{HOST}."),
            ("unknown", "with-a-user", "A user's name is no part of a host's.", f"git@{HOST}"),
            ("unknown", "semicolon", "Only commas separate names.", f"{SIBLING};{HOST}"),
            ("unknown", "in-quotes", "known_hosts has no quoting.", f'"{HOST}"'),
            ("known", "capitals-in-file", "Case does not count in the file.", "Git.Example.ORG"),
            ("known", "empty-first-name", "An empty name in a list is passed over.", f",{HOST}"),
            ("known", "empty-last-name", "A list may end in a comma.", f"{HOST},"),
            ("unknown", "only-commas", "An empty name matches no host.", ",,"),
        ],
    )
    yield r.unknown(
        "dotted/short-name-typed",
        "A short name does not find the whole one.",
        f"{HOST} {key}",
        host="git",
    )
    yield r.unknown(
        "dotted/final-dot-typed", "A typed final dot is kept.", f"{HOST} {key}", host=f"{HOST}."
    )
    yield r.known(
        "dotted/capitals-typed",
        "The typed name is put in lower case.",
        f"{HOST} {key}",
        host="Git.Example.ORG",
    )
    yield r.known(
        "dotted/hyphen-and-underscore",
        "A name may have digits, hyphens and underscores.",
        f"web_1-a.example.org {key}",
        host="web_1-a.example.org",
    )
    yield r.unknown(
        "dotted/kelvin-sign",
        "Only ASCII is put in lower case, so the Kelvin sign is no k.",
        f"\u212ab.example.org {key}",
        host="kb.example.org",
    )
    yield r.known(
        "addresses/ipv4",
        "An address is a name like any other.",
        f"{HOST},192.0.2.10 {key}",
        host="192.0.2.10",
    )
    yield r.unknown(
        "addresses/shorter-ipv4",
        "192.0.2.1 is not 192.0.2.10.",
        f"192.0.2.1 {key}",
        host="192.0.2.10",
    )
    yield r.unknown(
        "addresses/network",
        "known_hosts knows no networks.",
        f"192.0.2.0/24 {key}",
        host="192.0.2.10",
    )
    yield from r.fields(
        "ipv6-port-22",
        [
            ("known", "pinned", "On port 22, an IPv6 address has no brackets.", "2001:db8::1"),
            ("known", "hashed", "It is hashed without brackets too.", hashed_name("2001:db8::1")),
            ("known", "in-a-list", "Its colons do not start a port.", f"{HOST},2001:db8::1"),
            ("known", "capitals", "Case does not count in an address.", "2001:DB8::1"),
            ("known", "wildcard", "A star matches colons.", "2001:db8:*"),
            ("unknown", "brackets", "Brackets without a port never match.", "[2001:db8::1]"),
            ("unknown", "brackets-and-port", "Port 22 is never spelt out.", "[2001:db8::1]:22"),
            ("unknown", "last-group", "The last group is no port.", "2001:db8::1:22"),
        ],
        host="2001:db8::1",
    )
    yield r.changed(
        "ipv6-port-22/changed",
        "A change is seen for an IPv6 address.",
        f"2001:db8::1 {other}",
        host="2001:db8::1",
    )
    yield r.known(
        "ipv6-port-22/typed-in-full",
        "A typed address is shortened before it is looked up.",
        f"2001:db8::1 {key}",
        host="2001:db8:0:0:0:0:0:1",
    )


def nearly(key):
    """Return another key that differs from this one only near its end."""
    *fields, last = split(key.blob)
    if key.type == "ssh-rsa":
        return strings(*fields, flipped(last, -2))
    if key.type == "ssh-ed25519":
        return strings(*fields, flipped(last))
    size = len(last) // 2
    prime = {32: PRIME, 48: 2**384 - 2**128 - 2**96 + 2**32 - 1, 66: 2**521 - 1}[size]
    # The point with the same x and the opposite y.
    return strings(*fields, last[:-size] + (prime - int.from_bytes(last[-size:])).to_bytes(size))


def patterns(r):
    yield from r.fields(
        "wildcards",
        [
            ("known", "domain", "A star stands for a label.", "*.example.org"),
            ("known", "several-labels", "A star matches dots too.", "*.org"),
            ("known", "at-the-end", "A star may end the pattern.", "git.*"),
            ("known", "nothing-at-the-end", "A last star may match nothing.", f"{HOST}*"),
            ("known", "nothing-at-the-start", "A first star may match nothing.", f"*{HOST}"),
            ("known", "nothing-twice", "Two last stars may both match nothing.", f"{HOST}**"),
            ("known", "two-stars", "A pattern may have several stars.", "g*.*.org"),
            ("known", "run-of-stars", "A run of stars is as one.", "g***g"),
            ("known", "later-letter", "A star must go on past the first `g` that fits.", "*g"),
            ("known", "later-dot", "A star must go on past the first dot.", "*.o?g"),
            (
                "known",
                "earlier-letter",
                "A star must also stop before the last `e`.",
                "git.*ex*e.org",
            ),
            (
                "known",
                "star-then-question-mark",
                "A question mark may follow a star.",
                "*?.example.org",
            ),
            (
                "known",
                "as-long-as-the-name",
                "A star and 15 question marks fit 15 characters.",
                "*" + "?" * 15,
            ),
            (
                "unknown",
                "longer-than-the-name",
                "A star and 16 question marks do not.",
                "*" + "?" * 16,
            ),
            (
                "unknown",
                "overlap",
                "The text before and after a star may not overlap.",
                "git.example*example.org",
            ),
            (
                "unknown",
                "middle-overlaps-end",
                "Nor may a middle part and the end.",
                "git*.org*org",
            ),
            (
                "unknown",
                "parts-out-of-order",
                "The parts between stars keep their order.",
                "*example*git*",
            ),
            (
                "unknown",
                "middle-part-missing",
                "Each part between stars is needed.",
                "git*prod*org",
            ),
            ("unknown", "another-domain", "The text after a star must match.", "*.example.net"),
            (
                "unknown",
                "not-to-the-end",
                "The pattern must reach the end of the name.",
                "*.example",
            ),
            (
                "unknown",
                "not-from-the-start",
                "The pattern must match from the start of the name.",
                "example.*",
            ),
            (
                "unknown",
                "needs-a-subdomain",
                "`*.name` does not match the name itself.",
                f"*.{HOST}",
            ),
            (
                "unknown",
                "star-repeats-nothing",
                "A star does not repeat the letter before it.",
                "gitx*.example.org",
            ),
            ("known", "question-mark", "A question mark is one character.", "g?t.example.org"),
            (
                "known",
                "question-mark-for-a-dot",
                "A question mark matches a dot too.",
                "git?example?org",
            ),
            (
                "unknown",
                "question-mark-at-the-end",
                "A last question mark needs a character.",
                f"{HOST}?",
            ),
            (
                "unknown",
                "question-mark-for-two",
                "A question mark is not two characters.",
                "g?.example.org",
            ),
            (
                "known",
                "in-a-list",
                "A list may mix names and patterns.",
                f"{SIBLING},*.example.net,*.example.org",
            ),
            ("unknown", "star-stops-at-a-comma", "A pattern ends at a comma.", "git*x,y*org"),
            ("known", "capitals", "Case does not count in a pattern.", "*.EXAMPLE.Org"),
            ("unknown", "class", "Brackets are no class of characters.", "[a-z]it.*"),
            ("unknown", "braces", "Braces give no alternatives.", "{git}.*"),
            ("unknown", "bar", "A bar gives no alternatives.", "db|git.*"),
            ("unknown", "plus", "A plus repeats nothing.", "git+.*"),
            ("unknown", "backslash", "A backslash escapes nothing.", "git\\.*"),
            (
                "known",
                "not-a-regular-expression",
                "A pattern that is no regular expression does no harm.",
                f"(*,[*,{HOST}",
            ),
        ],
    )
    key = r.key
    yield r.unknown(
        "wildcards/dot-is-plain",
        "A dot in a pattern matches only a dot.",
        f"*.example.org {key}",
        host="git.my-example.org",
    )
    yield r.known(
        "wildcards/repeated-label",
        "A star must try each place where the rest may start.",
        f"*.example.org {key}",
        host="git.example.org.example.org",
    )
    yield r.known(
        "wildcards/false-start",
        "After a partial match, a star goes back to just after where that began.",
        f"*aab.example.org {key}",
        host="aaab.example.org",
    )
    yield r.unknown(
        "wildcards/domain-in-the-middle",
        "A domain in the middle of a name does not match.",
        f"*.example.org {key}",
        host="git.example.org.example.net",
    )
    yield r.unknown(
        "wildcards/many-stars",
        "Many stars give many ways to try, and none matches.",
        f"{'*a' * 6}b {key}",
        host="a" * 20 + ".example.org",
    )
    yield r.known(
        "wildcards/capitals-typed",
        "The typed name is lowered before patterns are tried.",
        f"*.example.org {key}",
        host="GIT.EXAMPLE.ORG",
    )
    yield r.known(
        "wildcards/address",
        "A pattern may match an address.",
        f"192.0.2.* {key}",
        host="192.0.2.10",
    )
    yield from r.fields(
        "negated",
        [
            (
                "unknown",
                "after-the-wildcard",
                "A negation overrules an earlier match.",
                f"*.example.org,!{HOST}",
            ),
            (
                "unknown",
                "before-the-wildcard",
                "A negation overrules a later match.",
                f"!{HOST},*.example.org",
            ),
            ("unknown", "by-a-pattern", "A negation may be a pattern.", f"{HOST},!*.example.org"),
            ("unknown", "by-a-question-mark", "It may have a question mark.", "*,!g?t.example.org"),
            ("unknown", "second-of-two", "Each negation counts.", f"*,!{SIBLING},!{HOST}"),
            (
                "unknown",
                "first-of-two",
                "A later negation that misses does not undo an earlier one.",
                f"*,!{HOST},!{SIBLING}",
            ),
            ("unknown", "capitals", "Case does not count in a negation.", "*,!GIT.example.org"),
            ("unknown", "only-another-host", "A negation alone matches no host.", f"!{SIBLING}"),
            (
                "known",
                "another-host",
                "Negating another host leaves this one in.",
                f"*.example.org,!{SIBLING}",
            ),
            (
                "known",
                "part-of-the-name",
                "A negation must match the whole name.",
                "*.example.org,!git,!example.org",
            ),
            ("known", "beside-a-longer-name", "Only a `!` negates.", f"{HOST},x{HOST},!{SIBLING}"),
            ("known", "empty", "An empty negation negates nothing.", f"{HOST},!"),
            ("unknown", "twice", "Two negations do not make a match.", f"!!{HOST}"),
            (
                "known",
                "twice-beside-the-name",
                "The second `!` is part of the name.",
                f"{HOST},!!{HOST}",
            ),
        ],
    )
    yield r.known(
        "negated/own-line-later",
        "A negation holds for its own line alone.",
        f"*.example.org,!{HOST} {r.other}",
        f"{HOST} {key}",
    )
    yield r.known(
        "negated/own-line-earlier",
        "A later negation does not undo an earlier line.",
        f"{HOST} {key}",
        f"*.example.org,!{HOST} {key}",
    )
    yield r.unknown(
        "negated/no-change",
        "A negated line does not make the host a changed one.",
        f"*.example.org,!{HOST} {r.other}",
    )
    yield from r.fields(
        "long",
        [
            ("known", "longest-pattern", "A pattern may have 1,022 bytes.", f"{'a' * 1022},{HOST}"),
            ("known", "longest-negation", "The `!` is not counted.", f"{HOST},!{'a' * 1022}"),
            (
                "known",
                "list",
                "A list has no limit of length.",
                ",".join([*(f"h{n}.example.org" for n in range(600)), HOST]),
            ),
        ],
    )
    yield from r.fields(
        "long",
        [
            (
                "unknown",
                "pattern-too-long",
                "A pattern of 1,023 bytes voids its list.",
                f"{'a' * 1023},{HOST}",
            ),
            (
                "unknown",
                "pattern-too-long-after-a-match",
                "It does so even after a match.",
                f"{HOST},{'a' * 1023}",
            ),
            (
                "unknown",
                "pattern-too-long-in-bytes",
                "Bytes are counted, and not characters.",
                f"{HOST},{'é' * 512}",
            ),
        ],
        tags=("quirk",),
    )


def hashes(r):
    key, field = r.key, hashed_name(HOST)
    _, _, salt, digest = field.split("|")

    def with_spare_bit(text):
        return text[:-2] + chr(ord(text[-2]) + 1) + "="

    yield from r.fields(
        "hashed",
        [
            (
                "known",
                "pinned",
                "The hash is the HMAC-SHA1 of the name, with the salt as its key.",
                field,
            ),
            (
                "known",
                "plus-and-slash",
                "The salt is in plain base64, with + and /.",
                hashed_name(HOST, b"\xfb\xef\xff" * 6 + b"\xfb\xef"),
            ),
            (
                "known",
                "salt-with-zeros",
                "The salt is bytes, and may have zeros.",
                hashed_name(HOST, b"\0\1" * 10),
            ),
            (
                "unknown",
                "another-host",
                "Another name's hash does not match.",
                hashed_name(SIBLING),
            ),
            (
                "unknown",
                "port-22-spelt-out",
                "On port 22, the bare name is hashed.",
                hashed_name(f"[{HOST}]:22"),
            ),
            (
                "unknown",
                "of-a-list",
                "A list is hashed one name at a time.",
                hashed_name(f"{HOST},192.0.2.10"),
            ),
            (
                "unknown",
                "of-a-wildcard",
                "A hashed wildcard matches nothing.",
                hashed_name("*.example.org"),
            ),
        ],
    )
    yield from r.fields(
        "hashed",
        [
            ("unknown", "cut-short", "A field of `|1` is no hash.", "|1"),
            ("unknown", "version-2", "There is no second version.", f"|2|{salt}|{digest}"),
            ("unknown", "no-digest", "The digest is needed.", f"|1|{salt}"),
            (
                "unknown",
                "digest-cut-short",
                "The start of the digest will not do.",
                f"|1|{salt}|{digest[:16]}",
            ),
            ("unknown", "digest-with-tail", "Nothing may follow the digest.", f"{field}|x"),
            (
                "unknown",
                "digest-ends-otherwise",
                "The whole digest is compared.",
                f"|1|{salt}|{digest[:-4]}AAA=",
            ),
            (
                "unknown",
                "digest-in-other-case",
                "Case counts in the digest.",
                f"|1|{salt}|{digest.swapcase()}",
            ),
            ("unknown", "digest-unpadded", "The digest needs its pad.", field[:-1]),
            (
                "unknown",
                "digest-with-spare-bit",
                "The digest is compared as text.",
                f"|1|{salt}|{with_spare_bit(digest)}",
            ),
            (
                "unknown",
                "junk-in-digest",
                "A lenient decoder would skip the `%` in the digest.",
                f"|1|{salt}|{digest[:4]}%{digest[4:]}",
            ),
            (
                "unknown",
                "junk-in-salt",
                "A lenient decoder would skip the `%` in the salt.",
                f"|1|{salt[:4]}%{salt[4:]}|{digest}",
            ),
            ("unknown", "salt-unpadded", "The salt needs its pad.", f"|1|{salt[:-1]}|{digest}"),
            (
                "unknown",
                "salt-with-spare-bit",
                "The salt's spare bits must be zero.",
                f"|1|{with_spare_bit(salt)}|{digest}",
            ),
            (
                "unknown",
                "salt-with-form-feed",
                "The salt is compared as text too.",
                f"|1|{salt[:4]}\f{salt[4:]}|{digest}",
            ),
            (
                "unknown",
                "empty-salt",
                "The salt may not be empty, even with its true digest.",
                hashed_name(HOST, b""),
            ),
            (
                "unknown",
                "salt-of-19-bytes",
                "The salt has 20 bytes, and no fewer.",
                hashed_name(HOST, seed("salt", 19)),
            ),
            (
                "unknown",
                "salt-of-21-bytes",
                "The salt has 20 bytes, and no more.",
                hashed_name(HOST, seed("salt", 21)),
            ),
            (
                "unknown",
                "salt-of-300-bytes",
                "A salt may be too long to decode.",
                hashed_name(HOST, seed("salt", 300)),
            ),
            (
                "unknown",
                "salt-of-900-bytes",
                "A salt may be too long to copy.",
                hashed_name(HOST, seed("salt", 900)),
            ),
            (
                "unknown",
                "bar-before-a-list",
                "A first bar makes the whole field a hash.",
                f"|x,{HOST}",
            ),
            (
                "known",
                "negated",
                "A negated hash is a plain pattern, which matches nothing.",
                f"{HOST},!{field}",
            ),
        ],
        tags=("damaged",),
    )
    yield r.unknown(
        "hashed/in-brackets",
        "The port is inside the hash, and not after it.",
        f"[{field}]:2222 {key}",
        port=2222,
    )
    yield r.changed("hashed/changed", "A change is seen on a hashed line.", f"{field} {r.other}")
    yield r.known(
        "hashed/capitals-typed",
        "The name is put in lower case before it is hashed.",
        f"{field} {key}",
        host="GIT.example.org",
    )
    yield r.known(
        "hashed/three-types",
        "ssh hashes each of a host's lines with a new salt.",
        *(f"{hashed_name(HOST, seed(str(each), 20))} {each}" for each in (r.foreign, r.other, key)),
    )
    yield r.known(
        "hashed/beside-a-plain-line",
        "Plain and hashed lines are both searched.",
        f"{HOST} {r.other}",
        f"{field} {key}",
    )
    yield r.known(
        "hashed/before-a-plain-line",
        "A hashed line does not end the search.",
        f"{field} {r.other}",
        f"{HOST} {key}",
    )
    yield r.known(
        "hashed/shared-salt",
        "Two lines may have one salt.",
        f"{hashed_name(SIBLING, seed(f'salt {HOST}', 20))} {r.other}",
        f"{field} {key}",
    )


def ports(r):
    key, other = r.key, r.other
    yield from r.fields(
        "other-port",
        [
            ("known", "pinned", "A host on another port is written [name]:port.", AT_PORT),
            (
                "known",
                "with-its-address",
                "Each name of a list has its own port.",
                f"[192.0.2.10]:2222,{AT_PORT}",
            ),
            (
                "known",
                "hashed",
                "The brackets and the port are hashed with the name.",
                hashed_name(AT_PORT),
            ),
            (
                "known",
                "wildcard-in-brackets",
                "A wildcard may stand inside the brackets.",
                "[*.example.org]:2222",
            ),
            (
                "known",
                "star-across-the-bracket",
                "A star matches a bracket and a colon.",
                "[git*22",
            ),
            (
                "known",
                "question-marks-for-brackets",
                "A bracket is a character like any other.",
                f"?{HOST}?:2222",
            ),
            (
                "known",
                "star-after-the-bracket",
                "A star after the bracket matches any other port.",
                f"[{HOST}]*",
            ),
            (
                "known",
                "wildcard-in-fallback",
                "A bare wildcard is tried without the port.",
                "*.example.org",
            ),
            (
                "unknown",
                "wildcard-for-another-port",
                "A wildcard does not free the port.",
                "[*.example.org]:2200",
            ),
            ("unknown", "shorter-port", "A port is compared whole.", f"[{HOST}]:222"),
            (
                "unknown",
                "port-of-another-name",
                "A port belongs to one name of a list.",
                f"[{SIBLING}]:2222,[{HOST}]:2200",
            ),
            (
                "unknown",
                "two-names-in-brackets",
                "One pair of brackets holds one name.",
                f"[{SIBLING},{HOST}]:2222",
            ),
        ],
        port=2222,
    )
    yield from r.fields(
        "dotted",
        [
            (
                "unknown",
                "pinned-on-another-port",
                "Another port's pin says nothing of port 22.",
                AT_PORT,
            ),
            ("unknown", "port-22-spelt-out", "Port 22 is never spelt out.", f"[{HOST}]:22"),
            (
                "unknown",
                "star-for-the-port",
                "A star for the port does not cover port 22.",
                f"[{HOST}]:*",
            ),
            (
                "unknown",
                "star-after-the-bracket",
                "Nor does a star after the bracket.",
                f"[{HOST}]*",
            ),
        ],
    )
    yield r.unknown(
        "dotted/another-port-has-another-key",
        "Another port's key is no change on port 22.",
        f"{AT_PORT} {other}",
    )
    yield r.known("other-port/highest", "A port may be 65535.", f"[{HOST}]:65535 {key}", port=65535)
    yield r.unknown(
        "other-port/220", "Only port 22 is left out of the name.", f"[{HOST}]:22 {key}", port=220
    )
    yield r.changed(
        "other-port/21",
        "A port under 22 is spelt out too.",
        f"[{HOST}]:21 {other}",
        f"{HOST} {key}",
        port=21,
    )
    yield r.known(
        "other-port/fallback-from-21",
        "It falls back as a higher port does.",
        f"{HOST} {key}",
        port=21,
    )
    pin, at_port, cert = f"{HOST} {key}", f"{AT_PORT} {key}", r.certified()
    for test, id, comment, lines, serves in [
        (r.changed, "changed", "A change is seen on another port.", [f"{AT_PORT} {other}"], None),
        (
            r.known,
            "fallback-past-an-authority",
            "A CA's line for the port does not stop the fallback.",
            [f"@cert-authority {AT_PORT} {r.ca}", pin],
            None,
        ),
        (
            r.known,
            "fallback-past-a-revocation",
            "Nor does the revocation of another key.",
            [f"@revoked {AT_PORT} {other}", pin],
            None,
        ),
        (
            r.known,
            "fallback-past-a-damaged-line",
            "Nor does a line that cannot be read.",
            [f"{AT_PORT} {line(other.blob[:-3])}", pin],
            None,
        ),
        (
            r.revoked,
            "revoked",
            "A revocation may name a port.",
            [at_port, f"@revoked {at_port}"],
            None,
        ),
        (
            r.revoked,
            "revoked-for-every-host",
            "A star covers every port.",
            [at_port, f"@revoked * {key}"],
            None,
        ),
        (
            r.known,
            "certificate",
            "A principal has no port.",
            [f"@cert-authority [*.example.org]:2222 {r.ca}"],
            cert,
        ),
        (
            r.known,
            "authority-in-fallback",
            "A CA for the bare name counts on any port.",
            [f"@cert-authority *.example.org {r.ca}"],
            cert,
        ),
        (
            r.unknown,
            "principal-with-brackets",
            "A principal with a port matches nothing.",
            [f"@cert-authority {AT_PORT} {r.ca}"],
            r.certified(principals=strings(AT_PORT, f"{HOST}:2222")),
        ),
        (
            r.revoked,
            "authority-revoked",
            "A CA that is revoked for the port ends the search.",
            [pin, f"@revoked {AT_PORT} {r.ca}"],
            cert,
        ),
        (
            r.changed,
            "expired-and-changed",
            "After a bad certificate, the plain key is judged.",
            [f"@cert-authority {AT_PORT} {r.ca}", f"{AT_PORT} {other}"],
            r.certified(before=1),
        ),
        (
            r.known,
            "expired-but-pinned-in-fallback",
            "It is judged without the port too.",
            [f"@cert-authority {AT_PORT} {r.ca}", pin],
            r.certified(before=1),
        ),
    ]:
        yield test(f"other-port/{id}", comment, *lines, port=2222, serves=serves)
    for id, comment, lines, serves in [
        (
            "bare-name-revoked",
            "After a match for the port, the bare name's revocation is not read.",
            [at_port, f"@revoked {pin}"],
            None,
        ),
        (
            "star-and-bare-name-revoked",
            "That holds for a match by a star too.",
            [f"* {key}", f"@revoked {pin}"],
            None,
        ),
        (
            "certificate-fallback-past-a-change",
            "With a certificate, the bare name's pin is tried before a change is seen.",
            [f"{AT_PORT} {other}", pin],
            cert,
        ),
        (
            "authority-fallback-past-a-change",
            "So is the bare name's CA.",
            [f"{AT_PORT} {other}", f"@cert-authority {HOST} {r.ca}"],
            cert,
        ),
        (
            "authority-revoked-for-bare-name",
            "ssh calls the CA revoked, and then accepts the pinned key.",
            [at_port, f"@revoked {HOST} {r.ca}"],
            cert,
        ),
        (
            "authority-revoked-in-fallback",
            "It does so for the bare name's pin too.",
            [pin, f"@revoked {HOST} {r.ca}"],
            cert,
        ),
    ]:
        yield r.known(
            f"other-port/{id}", comment, *lines, port=2222, serves=serves, tags=("quirk",)
        )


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


def revocations(r):
    key, other, pin = r.key, r.other, f"{HOST} {r.key}"
    trust, cert = f"@cert-authority *.example.org {r.ca}", r.certified()
    for test, id, comment, lines, serves in [
        (
            r.revoked,
            "after-the-pin",
            "A revocation overrules an earlier pin.",
            [pin, f"@revoked {pin}"],
            None,
        ),
        (
            r.revoked,
            "before-the-pin",
            "A revocation overrules a later pin.",
            [f"@revoked * {key}", pin],
            None,
        ),
        (r.revoked, "alone", "A revoked key is not merely unknown.", [f"@revoked * {key}"], None),
        (
            r.revoked,
            "by-a-wildcard",
            "A revocation may have a pattern.",
            [pin, f"@revoked *.example.org {key}"],
            None,
        ),
        (
            r.revoked,
            "hashed",
            "A revocation may have a hashed name.",
            [pin, f"@revoked {hashed_name(HOST)} {key}"],
            None,
        ),
        (
            r.revoked,
            "second-of-two",
            "Each revocation counts.",
            [pin, f"@revoked * {other}", f"@revoked * {key}"],
            None,
        ),
        (
            r.revoked,
            "first-of-two",
            "A later revocation does not replace an earlier one.",
            [pin, f"@revoked * {key}", f"@revoked * {other}"],
            None,
        ),
        (
            r.revoked,
            "beside-another-pin",
            "Revoked outranks changed.",
            [f"{HOST} {other}", f"@revoked {pin}"],
            None,
        ),
        (
            r.revoked,
            "blanks-after-the-marker",
            "Several blanks may follow the marker.",
            [pin, f"@revoked \t {pin}"],
            None,
        ),
        (
            r.revoked,
            "hash-after-the-marker",
            "A # after the marker starts no comment.",
            [pin, f"@revoked #x,{pin}"],
            None,
        ),
        (
            r.known,
            "old-key",
            "Revoking the old key leaves the new one trusted.",
            [f"@revoked {HOST} {other}", pin],
            None,
        ),
        (
            r.known,
            "for-another-host",
            "A revocation holds only for its own hosts.",
            [pin, f"@revoked {SIBLING} {key}"],
            None,
        ),
        (
            r.known,
            "negated",
            "A negation takes a host out of a revocation.",
            [pin, f"@revoked *,!{pin}"],
            None,
        ),
        (
            r.unknown,
            "is-no-pin",
            "Revoking another key makes no change.",
            [f"@revoked {HOST} {other}"],
            None,
        ),
        (
            r.changed,
            "pin-still-counts",
            "A revoked pin still makes another key a change.",
            [f"{HOST} {other}", f"@revoked * {other}"],
            None,
        ),
        (
            r.revoked,
            "certified-key",
            "A certificate does not save a revoked key.",
            [trust, f"@revoked * {key}"],
            cert,
        ),
        (
            r.revoked,
            "authority",
            "A revoked CA's certificates are refused.",
            [trust, f"@revoked * {r.ca}"],
            cert,
        ),
        (
            r.revoked,
            "authority-of-a-pinned-key",
            "A pin does not save a certificate from a revoked CA.",
            [pin, f"@revoked * {r.ca}"],
            cert,
        ),
        (
            r.revoked,
            "through-its-certificate",
            "Revoking a certificate revokes its plain key.",
            [pin, f"@revoked * {line(cert)}"],
            None,
        ),
        (
            r.revoked,
            "through-another-certificate",
            "It revokes every certificate of that key.",
            [trust, f"@revoked * {line(r.certified(serial=9))}"],
            cert,
        ),
        (
            r.revoked,
            "authority-through-a-certificate",
            "A certificate of the CA's key revokes the CA.",
            [trust, f"@revoked * {line(certificate(r.ca, r.ca))}"],
            cert,
        ),
        (
            r.known,
            "certificate-of-another-key",
            "Revoking a certificate does not revoke its CA.",
            [trust, f"@revoked * {line(certificate(other, r.ca))}"],
            cert,
        ),
    ]:
        yield test(f"revoked/{id}", comment, *lines, serves=serves)


def authorities(r):
    key, trust, cert = r.key, f"@cert-authority *.example.org {r.ca}", r.certified()
    for test, id, comment, changes in [
        (
            r.known,
            "forever",
            "ssh-keygen's default is a certificate that is valid from 0 to 2^64 - 1.",
            {},
        ),
        (r.known, "ends-after-2106", "A date may be past 2^32 seconds.", {"before": 2**32 + 1}),
        (r.known, "ends-at-2^63", "The end is unsigned.", {"before": 2**63}),
        (r.known, "large-serial", "The serial is unsigned.", {"serial": FOREVER}),
        (r.unknown, "starts-at-2^63", "The start is unsigned.", {"after": 2**63}),
        (r.unknown, "starts-after-2106", "The start has more than 32 bits.", {"after": 2**32 + 1}),
        (r.unknown, "ends-at-0", "An end of 0 does not mean forever.", {"before": 0}),
        (r.unknown, "expired", "An expired certificate is refused.", {"before": NOW - 86400}),
        (
            r.unknown,
            "future-and-never-ends",
            "The start counts although there is no end.",
            {"after": FUTURE},
        ),
        (r.unknown, "for-a-user", "A user's certificate is refused.", {"kind": USER_KIND}),
        (
            r.unknown,
            "for-another-host",
            "The CA's pattern does not stand in for the principal.",
            {"principals": strings(SIBLING)},
        ),
        (
            r.unknown,
            "short-name",
            "The first label is not the name.",
            {"principals": strings("git")},
        ),
        (
            r.unknown,
            "domain",
            "The domain is not the name.",
            {"principals": strings("example.org")},
        ),
        (
            r.unknown,
            "name-as-key-id",
            "The key id is no principal.",
            {"principals": strings(SIBLING), "key_id": HOST},
        ),
        (
            r.unknown,
            "principal-with-comma",
            "A principal is no list.",
            {"principals": strings(f"{SIBLING},{HOST}")},
        ),
        (
            r.unknown,
            "empty-principal",
            "An empty principal matches nothing.",
            {"principals": strings("")},
        ),
        (
            r.unknown,
            "principal-in-capitals",
            "Case counts in a principal.",
            {"principals": strings("Git.example.org")},
        ),
        (
            r.known,
            "negated-principal",
            "A principal negates nothing.",
            {"principals": strings(f"!{HOST}", HOST)},
        ),
        (
            r.known,
            "first-principal",
            "The first of several principals counts.",
            {"principals": strings(HOST, SIBLING)},
        ),
        (
            r.known,
            "last-of-256-principals",
            "The last of 256 principals counts.",
            {"principals": strings(*"a" * 255, HOST)},
        ),
        (
            r.known,
            "wildcard-principal",
            "A principal may be a pattern.",
            {"principals": strings("*.example.org")},
        ),
        (
            r.known,
            "question-mark-in-principal",
            "It may have a question mark.",
            {"principals": strings("g?t.example.org")},
        ),
        (
            r.unknown,
            "wildcard-for-another-domain",
            "The pattern must match.",
            {"principals": strings("*.example.net")},
        ),
        (
            r.unknown,
            "known-critical-option",
            "A host's certificate may have no critical option at all.",
            {"options": options(source_address="0.0.0.0/0")},
        ),
        (
            r.known,
            "unknown-extension",
            "An unknown extension is ignored.",
            {"extensions": options(unknown="")},
        ),
        (r.known, "reserved", "The reserved field is ignored.", {"reserved": b"\xff\xfe"}),
    ]:
        yield test(f"authorities/{id}", comment, trust, serves=r.certified(**changes))
    for test, id, comment, principal in [
        (r.known, "star-spans-labels", "A star in a principal matches dots too.", "*.org"),
        (r.unknown, "class-in-principal", "Brackets in a principal are no class.", "[fg]it.*"),
        (
            r.unknown,
            "dot-in-principal",
            "A dot in a principal matches only a dot.",
            "*.ex.mple.org",
        ),
        (
            r.unknown,
            "principal-matched-in-part",
            "A pattern must match the whole name.",
            "*.example",
        ),
    ]:
        yield test(
            f"authorities/{id}", comment, trust, serves=r.certified(principals=strings(principal))
        )
    # Each of these has the same verdict at `now` as on any day from 2026 to 2099.
    for test, id, comment, now, changes in [
        (r.known, "first-second", "A certificate is valid at its start.", NOW, {"after": NOW}),
        (
            r.unknown,
            "second-too-early",
            "It is not valid a second sooner.",
            FUTURE - 1,
            {"after": FUTURE},
        ),
        (
            r.known,
            "last-second",
            "It is valid a second before its end.",
            FUTURE - 1,
            {"before": FUTURE},
        ),
        (r.unknown, "second-too-late", "It is no longer valid at its end.", NOW, {"before": NOW}),
    ]:
        yield test(
            f"authorities/{id}",
            comment,
            trust,
            serves=r.certified(**changes),
            now=now,
            tags=("clock",),
        )
    for test, id, comment, lines, serves in [
        (
            r.known,
            "with-a-comment",
            "A CA's line may have a comment of several words.",
            [f"{trust} our host CA"],
            cert,
        ),
        (
            r.known,
            "first-of-two",
            "A later CA does not replace an earlier one.",
            [trust, f"@cert-authority * {r.other}"],
            cert,
        ),
        (
            r.known,
            "of-another-type",
            "A CA need not have the type of the key.",
            [f"@cert-authority * {r.foreign}"],
            certificate(key, r.foreign),
        ),
        (
            r.known,
            "beside-an-old-pin",
            "A good certificate outranks an old pin.",
            [f"{HOST} {r.other}", trust],
            cert,
        ),
        (
            r.known,
            "its-own",
            "A key may certify itself.",
            [f"@cert-authority * {key}"],
            certificate(key, key),
        ),
        (
            r.known,
            "given-as-a-certificate",
            "A CA is compared by its plain key.",
            [f"@cert-authority * {line(certificate(r.ca, r.ca))}"],
            cert,
        ),
        (
            r.known,
            "unknown-but-pinned",
            "Without a trusted CA, the plain key is judged.",
            [f"{HOST} {key}"],
            cert,
        ),
        (
            r.known,
            "misnamed-but-pinned",
            "After a bad certificate, the plain key is judged.",
            [trust, f"{HOST} {key}"],
            r.certified(principals=strings(SIBLING)),
        ),
        (
            r.known,
            "plain-key-beside-one",
            "A CA's line does not hide a pin.",
            [trust, f"{HOST} {key}"],
            None,
        ),
        (
            r.changed,
            "unknown-and-changed",
            "A certificate does not hide a change.",
            [f"{HOST} {r.other}"],
            cert,
        ),
        (
            r.changed,
            "expired-and-changed",
            "Nor does a bad one from a trusted CA.",
            [trust, f"{HOST} {r.other}"],
            r.certified(before=1),
        ),
        (
            r.unknown,
            "another-of-its-type",
            "Another CA of the same type is not this one, and is no change.",
            [f"@cert-authority * {r.other}"],
            cert,
        ),
        (
            r.unknown,
            "for-another-domain",
            "A CA counts only for its own hosts.",
            [f"@cert-authority *.example.net {r.ca}"],
            cert,
        ),
        (
            r.unknown,
            "of-another-host",
            "The CA and the host must be on one line.",
            [f"@cert-authority {HOST} {r.other}", f"@cert-authority {SIBLING} {r.ca}"],
            cert,
        ),
        (
            r.unknown,
            "negated",
            "A negation takes a host away from a CA.",
            [f"@cert-authority *.example.org,!{HOST} {r.ca}"],
            cert,
        ),
        (
            r.unknown,
            "plain-key-served",
            "A CA's line is no pin, so a plain key is not a change.",
            [trust],
            None,
        ),
        (
            r.unknown,
            "served-as-a-plain-key",
            "A CA's key is no host key.",
            [f"@cert-authority * {key}"],
            None,
        ),
        (
            r.unknown,
            "certified-key-as-authority",
            "The CA's line is compared with the signer, and not with the key.",
            [f"@cert-authority * {key}"],
            cert,
        ),
        (r.changed, "without-its-marker", "A pin is no CA.", [f"*.example.org {r.ca}"], cert),
        (
            r.changed,
            "certificate-as-a-pin",
            "A certificate on a plain line never matches.",
            [f"{HOST} {line(cert)}"],
            cert,
        ),
        (
            r.changed,
            "certificate-as-a-pin-for-its-key",
            "Nor does it pin the key in it.",
            [f"{HOST} {line(cert)}"],
            None,
        ),
    ]:
        yield test(f"authorities/{id}", comment, *lines, serves=serves)
    yield r.known(
        "authorities/capitals-typed",
        "The typed name is lowered before it meets the principals.",
        trust,
        serves=cert,
        host="GIT.example.org",
    )
    forged = r.certified(sign=r.other.sign)
    yield r.case(
        "signature",
        "authorities/forged",
        "A certificate that only names the CA is refused.",
        trust,
        serves=forged,
    )
    yield r.case(
        "signature",
        "authorities/forged-but-pinned",
        "A pin does not save a forged certificate.",
        f"{HOST} {key}",
        serves=forged,
    )


def particular_keys():
    """Yield the rules that are about one type of key."""
    ed25519, p256, rsa = map(Rules, ("ed25519", "p256", "rsa"))
    for r, id, comment, key in [
        (
            ed25519,
            "first-byte-zero",
            "A key may start with a zero byte.",
            first_key("ed25519", lambda key: key[0] == 0),
        ),
        (
            p256,
            "x-starts-with-zero",
            "A coordinate may start with a zero byte.",
            first_key("p256", lambda key: key[1] == 0),
        ),
        (
            rsa,
            "exponent-35",
            "Old releases of ssh-keygen made this exponent.",
            seeded_signer("rsa-exponent-35"),
        ),
        (
            rsa,
            "wide-exponent",
            "An exponent may have more than 32 bits.",
            seeded_signer("rsa-wide-exponent"),
        ),
        (rsa, "3072", "This is ssh-keygen's default size.", seeded_signer("rsa-3072")),
    ]:
        yield r.known(f"types/{id}", comment, f"{HOST} {key}", serves=key.blob)._replace(signer=key)
    for r in (p256, rsa):
        yield r.changed(
            "types/nearly-the-key",
            "A key that differs only near its end is another key.",
            f"{HOST} {line(nearly(r.key))}",
        )
    yield ed25519.revoked(
        "types/revocation-after-a-long-line",
        "A line of over 64 KiB does not end the file.",
        f"{HOST} {ed25519.key}",
        "#" * 66_000,
        f"@revoked * {ed25519.key}",
    )
    _, e, n = split(rsa.key.blob)
    padded, pin = strings("ssh-rsa", e, b"\0" + n), f"{HOST} {rsa.key}"
    quirk = {"tags": ("quirk",)}
    yield rsa.changed(
        "types/other-exponent",
        "The exponent is compared too.",
        f"{HOST} {line(strings('ssh-rsa', mpint(3), n))}",
    )
    yield rsa.known(
        "types/padded-pin",
        "Numbers are compared, and not their bytes.",
        f"{HOST} {line(padded)}",
        **quirk,
    )
    yield rsa.known(
        "types/signature-name-as-type",
        "A line may give rsa-sha2-256 as its type.",
        f"{HOST} {line(rsa.key.blob, 'rsa-sha2-256')}",
        **quirk,
    )
    yield rsa.revoked(
        "types/padded-revocation",
        "Extra zeros do not spoil a revocation.",
        pin,
        f"@revoked * {line(padded)}",
        **quirk,
    )
    yield rsa.revoked(
        "types/padded-to-evade",
        "A server cannot evade a revocation with extra zeros.",
        f"{HOST} {line(padded)}",
        f"@revoked {pin}",
        serves=padded,
    )
    text = ed25519.key.base64
    yield ed25519.changed(
        "types/base64-in-other-case",
        "Case counts in a key's base64.",
        f"{HOST} ssh-ed25519 {text[:28]}{text[28:].swapcase()}",
    )
    for r in (ed25519, p256):
        twin, ca = SecurityKey(r.type_name), SecurityKey(f"ca-{r.type_name}")
        yield r.changed(
            "types/security-key-with-same-point", "The type is compared too.", f"{HOST} {twin}"
        )
        yield r.known(
            "types/security-key-as-authority",
            "A CA may be a security key.",
            f"@cert-authority * {ca}",
            serves=certificate(r.key, ca),
        )
        yield r.unknown(
            "types/other-application",
            "A security key's application is compared.",
            f"@cert-authority * {SecurityKey(f'ca-{r.type_name}', 'ssh:x')}",
            serves=certificate(r.key, ca),
        )
    for r, test, id, comment, authority, algorithm, tags in [
        (rsa, rsa.known, "sha-256", "An RSA CA may sign with SHA-256.", rsa.ca, "rsa-sha2-256", ()),
        (
            ed25519,
            ed25519.unknown,
            "sha-1",
            "An RSA CA may not sign with SHA-1.",
            rsa.ca,
            "ssh-rsa",
            ("policy",),
        ),
        (p256, p256.known, "webauthn", "A CA may sign through a browser.", ca, WEBAUTHN, ()),
        (
            p256,
            p256.unknown,
            "webauthn-certificate-name",
            "This name is read, but is not an allowed algorithm.",
            ca,
            WEBAUTHN[:-12] + CERTIFICATE,
            ("quirk",),
        ),
    ]:
        blob = certificate(
            r.key, authority, lambda body, by=authority, how=algorithm: by.sign(body, how)
        )
        yield test(
            f"types/signed-with-{id}",
            comment,
            f"@cert-authority * {authority}",
            serves=blob,
            tags=tags,
        )


def order():
    """Yield the rules on which types of key ssh asks for first."""
    ed25519, p256, p384, rsa = map(Rules, ("ed25519", "p256", "p384", "rsa"))

    def pins(*keys, name=HOST):
        return [f"{name} {key}" for key in keys]

    for r in (ed25519, p256, p384, rsa):
        yield r.known(
            "order/pinned-type", "ssh asks first for the one type that is pinned.", *pins(r.key)
        )
        yield r.known(
            "order/other-hosts",
            "Other hosts' types do not count.",
            *pins(r.foreign, name=SIBLING),
            *pins(r.foreign, name=hashed_name(SIBLING)),
            *pins(r.key),
        )
        yield r.known(
            "order/hashed", "A hashed line's type counts.", *pins(r.key, name=hashed_name(HOST))
        )
        yield r.known(
            "order/wildcard", "A wildcard line's type counts.", *pins(r.key, name="*.example.org")
        )
        yield r.known(
            "order/authority",
            "A CA's line asks for certificates of every type, and for no plain key.",
            f"@cert-authority * {r.foreign}",
            *pins(r.key),
        )
        yield r.known(
            "order/revocation",
            "The type of a revoked key is not asked for.",
            f"@revoked * {r.foreign}",
            *pins(r.foreign, r.key),
        )
        yield r.known(
            "order/other-port",
            "On another port, that port's lines count.",
            *pins(r.foreign),
            *pins(r.key, name=AT_PORT),
            port=2222,
        )
    yield rsa.known(
        "order/two-types",
        "Each pinned type comes first, in ssh's order and not the file's.",
        *pins(rsa.key, p256.key),
    )
    yield rsa.known(
        "order/two-curves", "Each curve is a type of its own.", *pins(rsa.key, p384.key, p256.key)
    )
    yield rsa.known(
        "order/best-type",
        "If Ed25519 is pinned, the default order stands, which starts with it.",
        *pins(rsa.key, ed25519.key),
    )
    yield rsa.known(
        "order/first-key-revoked",
        "Only a type's first key is tested for revocation.",
        *pins(rsa.other, rsa.key),
        f"@revoked * {rsa.other}",
        tags=("quirk",),
    )
    yield rsa.known(
        "order/second-key-revoked",
        "So a later revoked key does not hide its type.",
        *pins(rsa.key, rsa.other),
        f"@revoked * {rsa.other}",
    )
    yield rsa.known(
        "order/pinned-certificate",
        "A certificate on a plain line asks for nothing.",
        *pins(line(p256.certified()), rsa.key),
    )
    yield rsa.known(
        "order/not-in-fallback",
        "The bare name's lines are not read for the order.",
        *pins(rsa.key),
        port=2222,
        tags=("quirk",),
    )


def all_cases():
    by_type = {name: Rules(name) for name in ("ed25519", *OTHER_TYPES)}
    for group in (names, patterns, hashes, ports, layout, revocations, authorities):
        cases = {name: list(group(rules)) for name, rules in by_type.items()}
        for position, case in enumerate(cases["ed25519"]):
            # The second type follows from the id, so that a new rule changes no other.
            second = OTHER_TYPES[crc32(case.id.encode()) % len(OTHER_TYPES)]
            yield from (case, cases[second][position])
    yield from particular_keys()
    yield from order()
