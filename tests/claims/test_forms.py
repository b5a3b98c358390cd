"""The ways in which providers and clients print host keys. ssh-keygen gives every digest."""

import json
import textwrap
from urllib.parse import quote

import pytest

from sshart import InputError, compare, parse_claim, parse_key
from sshart.claims.expectation import refuse_servers_word
from sshart.claims.key_index import naming
from tests.claims.holding import expect, held
from tests.support import FIXTURES, fresh_key
from tests.support.openssh import keygen

CASES = FIXTURES / "claims"


class Spelt:
    def __init__(self, name):
        self.path = CASES / name
        self.key = " ".join(self.path.read_text().split()[:2])
        self.base64 = self.key.split()[1]
        self.sha256, self.sha1, self.md5 = (
            keygen("-l", "-E", hash, "-f", self.path).out.split()[1]
            for hash in ("sha256", "sha1", "md5")
        )
        self.bare, self.pairs = self.sha256[7:], self.md5[4:]
        self.records = keygen("-r", "a.example.org", "-f", self.path).out
        self.hex1, self.hex = (line.split()[-1] for line in self.records.splitlines())


E, R = Spelt("ed25519.pub"), Spelt("rsa.pub")
STRANGER = fresh_key(1)


def verdict(left, right):
    try:
        return compare(left, right).verdict
    except InputError:
        return "cannot tell"


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("forge-api.json", [E, R]),
        ("winscp-list.txt", [E, R]),
        ("guest-attributes.json", [E, R]),
        ("console-as-string.json", [E, R]),
        ("dig-answer.txt", [E, R]),
        ("dig-two-hashes.txt", [E, R]),
        ("winscp-script.txt", [E]),
        ("router-wrapped.txt", [R]),
        ("three-on-a-line.known_hosts", [E]),
        ("hosts.nix", [E]),
        ("config-map.yaml", [E]),
    ],
)
def test_cases(name, keys):
    text = (CASES / name).read_text()
    for key in keys:
        assert verdict(text, key.key) == verdict(key.key, text) == "match"
    assert verdict(text, STRANGER) == "mismatch"


@pytest.mark.parametrize("name", ["three-on-a-line", "backslash-n", "flattened-keyscan"])
def test_no_key_of_joined_lines_is_called_different(name):
    text = (CASES / f"{name}.known_hosts").read_text()
    keys = [word for word in text.replace("\\n", " ").split() if word.startswith("AAAA")]
    assert len(keys) > 1
    assert {verdict(f"{text}\nweb {STRANGER}", key) for key in keys} == {"match"}


# Each names the Ed25519 key, then the RSA key.
FORMS = {
    "ansible facts": json.dumps(
        {
            "ansible_ssh_host_key_ed25519_public": E.base64,
            "ansible_ssh_host_key_rsa_public": R.base64,
        }
    ),
    "facter": f'ed25519 => {{\n sha256 => "SSHFP 4 2 {E.hex}"\n}},\n'
    f'rsa => {{\n sha256 => "SSHFP 1 2 {R.hex}"\n}}',
    "ssh-audit": f"# fingerprints\n(fin) ssh-ed25519: {E.sha256}\n(fin) ssh-rsa: {R.sha256}\n",
    "lightsail": json.dumps(
        [
            {"algorithm": key.key.split()[0], "publicKey": key.base64, "fingerprintSHA1": key.sha1}
            for key in (E, R)
        ],
        indent=4,
    ),
    "coreos": f"SSH host key: {E.sha256} (ED25519)\nSSH host key: {R.sha256} (RSA)\nlogin:",
    "nmap": f"| ssh-hostkey: \n|   256 {E.pairs} (ED25519)\n|_  3072 {R.pairs} (RSA)\n",
    "nmap without colons": f"|   256 {E.pairs} (ED25519)\n|_  3072 {R.pairs} (RSA)".replace(
        ":", ""
    ),
    "data factory": json.dumps(
        [
            {"hostKeyFingerPrint": f"{t} {k.pairs}"}
            for t, k in (("ssh-ed25519 256", E), ("ssh-rsa 3072", R))
        ]
    ),
    "sftp address": f"sftp://me;fingerprint=ssh-ed25519-{E.pairs.replace(':', '-')}@a.example/\n"
    f"sftp://me;fingerprint=ssh-rsa-{R.bare.replace('/', '_').replace('+', '-')}@a.example/",
    "escaped address": f"sftp://me;fingerprint=ssh-ed25519-{quote(E.bare + '=', safe='')}@a/ "
    f"sftp://me;fingerprint=ssh-rsa-{quote(R.bare, safe='')}@a/",
    "table": f"| Type | SHA256 |\n|---|---|\n| ED25519 | `{E.bare}` |\n| RSA | `{R.bare}` |",
    "types after": f"{E.sha256} (Ed25519), {R.sha256} (RSA)",
    "types before": f"Ed25519 {E.sha256}, RSA {R.sha256}",
    "headings": f"Ed25519:\n\n    {E.bare}\n\nRSA key fingerprint:\n{R.md5}\n",
    "objects": json.dumps(
        [{"fingerprint": E.pairs, "type": "ED25519"}, {"fingerprint": R.pairs, "type": "RSA"}],
        indent=2,
    ),
    "names with types": json.dumps(
        {"password": False, "fingerprints": {"SHA256_ED25519": E.bare, "SHA256_RSA": R.bare}}
    ),
    "listing in html": f"256 {E.sha256} a (ED25519)<br>3072 {R.sha256} a (RSA)",
    "tight table": f"|ED25519|{E.bare}|\n|RSA|{R.bare}|",
    "xml": f'<host key="{E.sha256}"/>\n<host key="{R.sha256}"/>',
    "lost spaces": f"{E.key}\n{R.key}".replace(" ", ""),
    "ssh-keygen -r": E.records.splitlines()[1] + "\n" + R.records.splitlines()[1],
    "dig +short": f"4 2 {E.hex[:56].upper()} {E.hex[56:].upper()}\n1 1 {R.hex1}",
    "dig +multiline": f"a. 60 IN SSHFP 4 2 (\n\t{E.hex[:44]}\n\t{E.hex[44:]} )\n"
    f"a. 60 IN RRSIG SSHFP 8 2 60 20270101000000 (\n\tabcd )\na. 60 IN SSHFP 1 2 {R.hex}",
    "host": f"a.example has SSHFP record 4 2 {E.hex}\na.example has SSHFP record 1 1 {R.hex1}",
    "listing on one line": f"256 {E.sha256} root@a (ED25519) 3072 {R.sha256} root@a (RSA)",
    "listings in an array": json.dumps([f"256 {E.sha256} a (ED25519)", f"3072 {R.sha256} a (RSA)"]),
    "keys on one line": f"{E.key} root@a {R.key} root@a",
    "keys with comments in an array": json.dumps([f"{E.key} root@a", f"{R.key} root@a"]),
    "prose": f"Hello, the keys are {E.key} and also {R.key}. Regards",
    "escaped json": json.dumps([E.key, R.key]).replace("/", "\\/").replace("+", "\\u002B"),
    "json in json": json.dumps({"log": json.dumps({"out": f"{E.key} a\n{R.key} a\n"})}),
    "html": f"<li><code>{E.key}</code></li><li><code>{R.key}</code>".replace("+", "&#43;"),
    "colours": f"\x1b[32m{E.key}\x1b[0m\n\x1b[1mRSA\x1b[0m \x1b[32m{R.bare}\x1b[0m",
    "quoted mail": textwrap.fill(
        f"{E.key} {R.key}", 50, initial_indent="> ", subsequent_indent="> ", break_on_hyphens=False
    ),
    "rfc 4716": keygen("-e", "-f", E.path).out + keygen("-e", "-f", R.path).out,
    "pem in json": json.dumps([E.key, keygen("-e", "-m", "PKCS8", "-f", R.path).out]),
}


@pytest.mark.parametrize("form", FORMS)
def test_both_keys_are_read_and_neither_gets_a_wrong_type(form):
    claim = parse_claim(FORMS[form])
    for item, its_type in zip(claim.items, ("ssh-ed25519", "ssh-rsa"), strict=True):
        assert item.types in ((), (its_type,))
    assert claim.doubt is None
    assert [verdict(claim, key) for key in (E.key, R.key, STRANGER)] == ["match"] * 2 + ["mismatch"]
    refuse_servers_word(claim)


@pytest.mark.parametrize(
    "text",
    [
        f"curl --hostpubsha256 {E.bare}= sftp://a.example.org/x\necho done",
        f"curl --hostpubmd5 {E.pairs.replace(':', '')} sftp://a.example.org/x\necho done",
        f'open sftp://me:password@a/ -hostkey="ssh-ed25519 255 {E.bare}"\nexit',
        f"{R.pairs} {E.pairs}",
        f"{R.pairs}\n{E.pairs}".replace(":", ""),
        f"Hello,\nthe fingerprint is {E.bare}.\nAnn",
        f"Hi Ann, I rebuilt web. Host key fingerprint is {E.sha256}",
        f"I rebuilt web. ED25519 key fingerprint is {E.sha256}",
        json.dumps([{"hash": E.bare, "hash_alg": "SHA256", "hostkey": "ssh-ed25519"}], indent=4),
        f"Hello,\nMD5 {E.pairs.replace(':', ' ')}\nAnn",
        f"Your identification has been saved\nThe key fingerprint is:\n{E.sha256} root@a\n",
        f"If ssh says IDENTIFICATION HAS CHANGED:\nthe ED25519 key fingerprint is {E.sha256}",
    ],
)
def test_one_key_among_words(text):
    assert [verdict(text, key) == "match" for key in (E.key, STRANGER)] == [True, False]
    refuse_servers_word(parse_claim(text))


@pytest.mark.parametrize(
    "text",
    [
        f"ED25519 key fingerprint is {E.sha256}.",
        f"> ED25519 key fingerprint is: {E.sha256}",
        f"The fingerprint for the ED25519 key sent by the\n> remote host is\n> {E.sha256}.",
        f"debug1: Server host key: ssh-ed25519 {E.sha256}",
        f"can't be established. ED25519 key fingerprint is {E.sha256}.",
        f'fingerprint {E.sha256} does not match for "a"',
        f'"a" has fingerprint "{E.sha256}".',
        json.dumps({"msg": f"...be established.\r\nED25519 key fingerprint is {E.sha256}.\r\n"}),
        f"The server's ssh-ed25519 key fingerprint is:\n  ssh-ed25519 255 {E.sha256}\n",
        f"Host 'a' is not in the trusted hosts file.\n(ssh-ed25519 fingerprint md5 {E.pairs})",
        f"Host key for server 'a' does not match: got '{E.base64}', expected '{R.base64}'",
        f"Could not verify `ssh-ed25519` host key with fingerprint `{E.pairs}` for `a` on port 22",
    ],
)
def test_what_a_client_was_shown_compares_but_is_unsound(text):
    assert verdict(text, E.key) == "match"
    with pytest.raises(InputError, match="connection in doubt") as refusal:
        refuse_servers_word(parse_claim(text))
    assert "console" in refusal.value.hint


@pytest.mark.parametrize(
    "damaged",
    [
        E.key[:-8],
        f"{E.key[:-3]}\nand that is all",
        E.key.replace("AAAAC3", "AAAC3"),
        E.key.replace("/", "*"),
        E.base64[:-4],
        f"ssh-ed25519 255 {E.bare[:30]}",
        f"ED25519 {E.pairs[:14]}...",
        f'"fingerprint": "{E.pairs[:-3]}"',
        f"{E.key[:-3]}\nRSA is next",
        f"{E.sha256[:30]}\n{E.sha256[30:]}",
        f"SHA256 {E.hex[:32]}",
        f"a IN SSHFP 4 2 {E.hex[:56]}",
        '"ssh-ed25519@22:a.example.org"="0x28b5,0x7cad"',
    ],
)
def test_a_part_that_cannot_be_read_is_never_a_different_key(damaged):
    assert verdict(f"{R.key}\n{damaged}\n", E.key) == "cannot tell"
    assert verdict(f"{R.key}\n{damaged}\n", R.key) == "match"


def test_a_key_given_only_in_another_hash_is_never_a_different_key():
    two_hashes = (CASES / "dig-two-hashes.txt").read_text()
    assert verdict(two_hashes, R.sha256) == verdict(R.sha256, two_hashes) == "cannot tell"
    assert verdict(two_hashes, E.sha256) == "match"
    assert verdict(E.records, R.sha256) == "mismatch"


def boot(key, banner="[    0.000000] Linux version 6.1.0\n"):
    return (
        f"{banner}pulled image sha256:{'ab' * 32}\nci-info: | ssh-rsa | {R.pairs} | - | me |\n"
        f"ec2: -----BEGIN SSH HOST KEY FINGERPRINTS-----\nec2: 256 {key.sha256} root@a (X)\n"
        "ec2: -----END SSH HOST KEY FINGERPRINTS-----\n"
        f"-----BEGIN SSH HOST KEY KEYS-----\n{key.key} root@a\n-----END SSH HOST KEY KEYS-----\n"
    )


@pytest.mark.parametrize(
    "log",
    [
        boot(E),
        boot(E, ""),
        boot(E) + boot(E),
        boot(E).partition("root@a (X)")[0] + "\n" + boot(E),
        boot(E).partition("FINGERPRINTS-----\n")[2],
        f"The key fingerprint is:\n{E.sha256} root@a\n" + boot(E),
        boot(E) + f"Linux version 6.1.0\nsha256:{'cd' * 32}\nmachine-id {'1f' * 16}\nlogin:",
        json.dumps({"InstanceId": "i-0123456789abcdef0", "Output": boot(E)}),
    ],
)
def test_a_log_whose_blocks_agree_is_bare(log):
    claim = parse_claim(log)
    assert (claim.kind, [str(item.value) for item in claim.items]) == ("bare", [E.key])


@pytest.mark.parametrize(
    "log",
    [
        boot(R) + boot(E),
        boot(R, "") + boot(E, ""),
        boot(E) + f"setup.sh: the backup server's host key is {R.sha256}\n",
        boot(E) + f"and web has {R.bare}\n",
        boot(R).partition("root@a (X)")[0] + "\n" + boot(E),
        boot(E).partition("root@a (X)")[0] + f"\nthe backup has {R.sha256}\n" + boot(E),
        "".join(f"Linux version 6.1\nSSH host key: {key.sha256} (X)\n" for key in (R, E)),
    ],
)
def test_a_log_with_any_other_host_key_is_not(log):
    assert held(expect(log), parse_key(E.key)).verdict == "cannot-tell"
    assert verdict(log, E.key) == "match"


@pytest.mark.parametrize(
    "line",
    [
        f"sshd[9]: Accepted publickey for me from 192.0.2.1 port 50000 ssh2: ED25519 {E.sha256}",
        f"sshd[9]: Failed publickey for me from 192.0.2.1 port 50000 ssh2: ED25519 {E.sha256}",
        f"Accepted publickey for me from ::1 port 5 ssh2: ED25519-CERT {E.sha256} ID me (serial 1)",
        f"sshd[9]: Invalid user SSH host key {E.sha256} from 192.0.2.1 port 50000",
        f"ci-info: | ssh-ed25519 | {E.pairs} | - | me |",
    ],
)
def test_a_users_key_counts_only_when_asked_for(line):
    assert verdict(f"{R.sha256}\n{line}", E.key) == "mismatch"
    with pytest.raises(InputError, match="only the keys of users"):
        parse_claim(line)
    names = naming(parse_claim(f"{boot(R)}{line}", users=True))
    assert [names(parse_key(key)) for key in (E.key, R.key, STRANGER)] == [True, True, False]
