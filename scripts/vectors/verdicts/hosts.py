"""Which lines are for a host: names, patterns, hashes and ports (match.c and hostfile.c)."""

from vectors.blobs import (
    HOST,
    line,
    strings,
)
from vectors.seeded import hashed_name, seed
from vectors.verdicts.rules import AT_PORT, SIBLING, nearly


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
