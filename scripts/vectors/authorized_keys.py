"""The tests of authorized_keys.json: finding the key behind the options."""

from vectors.blobs import USER_KIND, certificate, line
from vectors.certificates import CA
from vectors.key_lines import BY_NAME, ED25519, P384, malformed, policy, quirk, valid
from vectors.seeded import seeded_signer


def all_cases():
    for name in ("ed25519", "p256", "rsa"):
        key = BY_NAME[name]
        for test, id, comment, text in [
            (
                valid,
                "no-options",
                "Several words after a key do not make its type an option.",
                f"{key} ann's old laptop",
            ),
            (valid, "flag", "An option need not have a value.", f"restrict {key}"),
            (
                valid,
                "flag-and-comment",
                "Options and a comment of several words go together.",
                f"no-pty {key} ann at home",
            ),
            (
                valid,
                "several",
                "Commas separate options.",
                f'no-pty,from="192.0.2.1",no-user-rc {key} me',
            ),
            (valid, "tab", "A tab may end the options.", f"no-pty\t{key}"),
            (valid, "indented", "The line may be indented.", f" \tno-pty {key}"),
            (
                valid,
                "space-in-quotes",
                "A space in quotes does not end the options.",
                f'command="backup --all now" {key} me',
            ),
            (valid, "tab-in-quotes", "Nor does a tab.", f'command="a\tb" {key}'),
            (
                valid,
                "comma-in-quotes",
                "A comma in quotes does not end an option.",
                f'from="192.0.2.1,::1",no-pty {key}',
            ),
            (
                valid,
                "escaped-quote",
                "A backslash keeps a quote from closing the value.",
                f'command="echo \\" b" {key}',
            ),
            (
                valid,
                "escaped-quotes",
                "A space between escaped quotes is still in the value.",
                f'command="echo \\"b c\\" d" {key}',
            ),
            (
                valid,
                "two-backslashes",
                "A backslash does not escape a backslash.",
                f'command="a\\\\" b" {key}',
            ),
            (
                valid,
                "backslash",
                "A backslash before anything but a quote is itself.",
                f'command="a\\ b\\n" {key}',
            ),
            (
                valid,
                "single-quotes",
                "Single quotes in a value mean nothing.",
                f"command=\"echo 'b c' it's\",no-pty {key}",
            ),
            (
                valid,
                "equals-in-value",
                "A value may have an equals sign.",
                f'environment="A=b=c" {key}',
            ),
            (valid, "hash-in-value", "A # in a value starts no comment.", f'command="a #b" {key}'),
            (valid, "empty-value", "A value may be empty.", f'command="" {key}'),
            (
                valid,
                "repeated",
                "An option may be repeated.",
                f'permitopen="a.example:1",permitopen="a.example:2" {key}',
            ),
            (valid, "capitals", "Options may be in capitals.", f"NO-PTY {key}"),
            (
                valid,
                "type-in-value",
                "A type's name in a value is not the key.",
                f'command="ssh-keygen -t ssh-rsa x" {key}',
            ),
            (
                valid,
                "key-in-value",
                "A whole key in a value is passed over.",
                f'command="echo {P384} x" {key}',
            ),
            (valid, "key-in-comment", "A second key is only a comment.", f"no-pty {key} {P384}"),
            (
                valid,
                "quote-in-comment",
                "A quote in the comment needs no partner.",
                f'command="a" {key} 13" laptop',
            ),
            (
                valid,
                "cert-authority",
                "A CA is marked by an option, with no @.",
                f'cert-authority,principals="ann,bob" {key}',
            ),
            (valid, "crlf", "The CR of a CRLF file is no part of the key.", f"no-pty {key}\r"),
            (
                quirk,
                "value-without-quotes",
                "The key is found, though sshd would refuse the option.",
                f"command=true {key}",
            ),
            (
                quirk,
                "unknown-option",
                "The key is found behind an option that sshd does not know.",
                f"no-future {key}",
            ),
            (quirk, "last-comma", "The options may end in a comma.", f"no-pty, {key}"),
            (
                malformed,
                "commented-out",
                "A # puts the key out of use, and is no option.",
                f"# {key}",
            ),
            (
                malformed,
                "commented-out-options",
                "A # before the options does so too.",
                f"#no-pty {key}",
            ),
            (malformed, "commented-out-indented", "The # may be indented.", f"  #{key}"),
            (
                malformed,
                "quote-not-closed",
                "A key inside an open quote is no key.",
                f'command="a {key}',
            ),
            (
                malformed,
                "only-in-a-value",
                "A key inside a value is no key.",
                f'command="echo {key} x"',
            ),
            (
                malformed,
                "last-quote-escaped",
                "Two backslashes do not free a quote.",
                f'command="a\\\\" {key}',
            ),
            (
                malformed,
                "space-in-single-quotes",
                "Single quotes do not hold a space.",
                f"command='a b' {key}",
            ),
            (
                malformed,
                "space-between-options",
                "A space ends the options.",
                f"no-pty no-user-rc {key}",
            ),
            (
                malformed,
                "space-after-comma",
                "A space after a comma ends the options too.",
                f'no-pty, command="a" {key}',
            ),
            (
                malformed,
                "no-space-before-key",
                "The key needs a blank before it.",
                f'command="a"{key}',
            ),
            (malformed, "type-alone", "Options and a type are no key.", f"no-pty {key.type}"),
            (
                malformed,
                "wrong-type",
                "The type must be the blob's behind options too.",
                f"no-pty {line(key.blob, P384.type)}",
            ),
            (
                malformed,
                "key-cut-short",
                "The key is checked behind options too.",
                f"no-pty {line(key.blob[:-3])}",
            ),
        ]:
            yield test(f"options/{id}/{name}", comment, text)
    for name in ("sk-ed25519", "sk-ecdsa"):
        yield valid(
            f"options/security-key/{name}",
            "A type need not start with ssh- or ecdsa-.",
            f"no-touch-required,verify-required {BY_NAME[name]} me",
        )
    yield valid(
        "options/certificate",
        "A certificate behind options is read.",
        f"no-pty {line(certificate(ED25519, CA, kind=USER_KIND))}",
    )
    yield valid(
        "options/long-value", "A line has no limit of length.", f'command="{"a " * 9000}" {ED25519}'
    )
    yield malformed(
        "options/long-comment-line",
        "The end of a long line is not a line of its own.",
        f"#{' ' * 18000}{ED25519}",
    )
    yield quirk(
        "options/escaped-quote-outside", "An escaped quote opens no value.", f'a\\"b {ED25519}'
    )
    yield quirk(
        "options/like-a-type",
        "A first word that starts with ssh- may be an option.",
        f"ssh-foo {ED25519}",
    )
    yield malformed("options/alone", "Options alone are no key.", 'command="a",no-pty')
    yield policy(
        "options/small-rsa-key",
        "An RSA key needs 1,024 bits behind options too.",
        f"no-pty {seeded_signer('rsa-768')}",
    )
