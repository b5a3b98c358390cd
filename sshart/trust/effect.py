"""What an edit would change: the verdicts before and after, for each name that it touches."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from sshart.errors import LimitError
from sshart.keys.key import PublicKey
from sshart.keys.types import DSA, KEY_TYPES, MLDSA44_ED25519
from sshart.known_hosts.collection import HostIndex, KnownHosts, Statement
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry
from sshart.known_hosts.names import in_brackets, is_hashed, is_host_name, is_literal, shown
from sshart.trust.evidence import Evidence, Identity, Policy
from sshart.trust.judge import judge, vouches

# A file outlives one release of ssh, and ssh skips the lines whose key type it lacks. So an edit
# is judged as by an ssh that reads every type. READS_LEAST is for a second opinion, from an ssh
# without the types that only some releases have.
READS_ALL = Policy(key_types=frozenset(key_type.name for key_type in KEY_TYPES))
READS_LEAST = Policy(key_types=READS_ALL.key_types - {DSA.name, MLDSA44_ED25519.name})
# Each of a name's keys is judged against all of its lines, which takes quadratic time. So a file
# with thousands of different keys for `web` is refused, where it would otherwise seem to hang.
MAX_KEYS_FOR_A_NAME = 1000


class TrustedKey(NamedTuple):
    """A key that ssh accepts from a host, or a CA whose certificates it accepts."""

    key: PublicKey
    is_authority: bool = False

    @classmethod
    def of(cls, entry: Entry) -> "TrustedKey":
        """Return the key or CA that a line trusts. A certificate gives its plain key."""
        return cls(entry.key.plain(), entry.marker == AUTHORITY)


class TrustChange(NamedTuple):
    """A key or CA that ssh starts or stops accepting for one name."""

    # A name as ssh looks it up, a pattern, or a hashed field whose name is not known.
    name: str
    key: PublicKey
    is_authority: bool
    gains: bool


# The library also exports it under this name.
Shift = TrustChange


def accepted(name: str, known: KnownHosts, policy: Policy = READS_ALL) -> list[TrustedKey]:
    """Return each key and CA that ssh accepts for the name, going by these files alone.

    For `[web]:2222`, that may include the keys of `web`, on which ssh falls back. Raises LimitError
    if the name has too many keys to judge.
    """
    lines = (entry for each in Identity.named(name).names for entry in known.trusting(each))
    trusted_keys = dict.fromkeys(map(TrustedKey.of, lines))
    if len(trusted_keys) > MAX_KEYS_FOR_A_NAME:
        raise LimitError(
            f"{shown(name)} has more than the limit of {MAX_KEYS_FOR_A_NAME:,} keys",
            "delete its lines with `ssh-keygen -R`, or in an editor",
        )
    return [
        trusted_key for trusted_key in trusted_keys if is_accepted(trusted_key, name, known, policy)
    ]


def is_accepted(
    trusted_key: TrustedKey, name: str, known: KnownHosts, policy: Policy = READS_ALL
) -> bool:
    """Whether ssh accepts this key or CA for the name, going by these files alone."""
    identity, evidence = Identity.named(name), Evidence(known, 0, policy)
    if trusted_key.is_authority:
        return vouches(trusted_key.key, identity, evidence)
    return judge(trusted_key.key, identity, evidence).ok


class Effect:
    """The same files before and after an edit."""

    def __init__(self, before: KnownHosts, after: KnownHosts) -> None:
        """Compare the two sides, and list the statements that were `removed` and `added`."""
        self.before = before
        self.after = after
        keys = _keys_on_changed_lines(before, after)
        old, new = _statements(before, keys), _statements(after, keys)
        # Each statement is what a line says of one name. So a line that is only moved, split or
        # hashed is in neither list.
        self.removed = [statement for statement in old if statement not in new]
        self.added = [statement for statement in new if statement not in old]

    def changed_names(self) -> list[str]:
        """Return the names and patterns whose trust the edit may change.

        Those are the names on the changed lines, and the other names that those lines cover.
        `changes_for` tells whether the trust of one really changes.
        """
        known = self.before
        names: list[str] = []
        # The changed names and patterns, as entries that the other names can be looked up in.
        covering: list[Entry] = []
        for marker, key, pattern, negated in (*self.removed, *self.added):
            names += [pattern, *filter(is_literal, negated)]
            if marker == REVOKED and not is_literal(pattern):
                # `@revoked *` covers every name, but matters only where its key is trusted.
                names += [name for entry in known.holders(key) for name in known.patterns(entry)]
                names += known.negated_names
            elif not is_hashed(pattern):
                covering.append(Entry("", 0, marker, pattern, key, ""))
        if covering:
            # A change for `*.lab` may affect `db.lab`, and one for `web` may affect `[web]:2222`.
            index = HostIndex(covering)
            others = [name for entry in known.entries for name in known.names(entry)]
            for name in dict.fromkeys([*others, *known.negated_names]):
                if not is_hashed(name) and any(map(index.named, Identity.named(name).names)):
                    names.append(name)
        return list(dict.fromkeys(names))

    def changes_for(self, name: str, policy: Policy = READS_ALL) -> list[TrustChange]:
        """Return the keys and CAs that the name loses by the edit, and then those that it gains."""
        old = dict.fromkeys(accepted(name, self.before, policy))
        new = dict.fromkeys(accepted(name, self.after, policy))
        lost = [
            TrustChange(name, key, is_ca, gains=False)
            for key, is_ca in old
            if (key, is_ca) not in new
        ]
        gained = [
            TrustChange(name, key, is_ca, gains=True)
            for key, is_ca in new
            if (key, is_ca) not in old
        ]
        return lost + gained


def _keys_on_changed_lines(before: KnownHosts, after: KnownHosts) -> set[bytes]:
    """Return the blobs of the keys on the lines that only one side has.

    A draft hands on the very objects of its unchanged lines, so comparing identities is enough.
    """
    old, new = ({id(entry): entry for entry in known.entries} for known in (before, after))
    return {(old.get(each) or new[each]).key.blob for each in old.keys() ^ new.keys()}


def _statements(known: KnownHosts, keys: Collection[bytes]) -> dict[Statement, None]:
    """Return what the lines with these keys say, in order and without repeats."""
    entries = (entry for entry in known.entries if entry.key.blob in keys)
    return dict.fromkeys(each for entry in entries for each in known.statements(entry))


def may_overlap(pattern: str, other: str) -> bool:
    """Whether two names or patterns may match the same host, on any port.

    Only the text before the first wildcard and after the last is compared, so the answer errs
    towards yes. `web*` and `*.lab` may, and `web*` and `db*` may not. A hash may be for any host.
    """
    (start, end), (other_start, other_end) = _fixed_ends(pattern), _fixed_ends(other)
    starts_fit = start.startswith(other_start) or other_start.startswith(start)
    return starts_fit and (end.endswith(other_end) or other_end.endswith(end))


def may_share_a_host(pattern: str, known: KnownHosts, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yield each of the entries that may be for one of the hosts that `pattern` matches."""
    for entry in entries:
        if any(may_overlap(pattern, other) for other in known.patterns(entry)):
            yield entry


def may_have_a_port(pattern: str) -> bool:
    """Whether a name, pattern or hash may stand for some `[host]:port`.

    It must be able to start with `[` and end in a digit. So `*` may, and `*.lab` may not.
    """
    return is_hashed(pattern) or (pattern[0] in "[*?" and pattern[-1] in "0123456789*?")


def _fixed_ends(pattern: str) -> tuple[str, str]:
    """Return the text with which each host that the pattern matches must start, and must end.

    `^` and `$` mark the ends of the name: `web*.lab` gives `^web` and `.lab$`, and `web` gives
    `^web$` twice. A port is ignored. A hash, or a pattern such as `*22` whose end may be a port,
    gives two empty strings, which fit any host.
    """
    if pattern.startswith("[") and "]" in pattern:
        pattern = in_brackets(pattern)
    elif may_have_a_port(pattern):
        return "", ""
    start, *rest = f"^{pattern}$".replace("?", "*").split("*")
    return start, rest[-1] if rest else start


def hidden_by_revoking(entry: Entry, known: KnownHosts) -> Iterator[Entry]:
    """Yield the good keys that revoking `entry` would hide, one from each file.

    Given `web ssh-rsa OLD` and then `web ssh-rsa NEW`, revoking OLD hides NEW:
    ssh stops asking for a type if the host's first key of that type is revoked.
    """
    if entry.marker:
        return
    for pattern in known.patterns(entry):
        name = pattern if is_host_name(pattern) else None
        for file, rivals in known.rival_pins(entry.key, name).items():
            # The rivals are the other keys of this type, from the end of the file upwards.
            if file == entry.file:
                rivals = takewhile(lambda pin: pin.line > entry.line, rivals)
            if name is None:
                rivals = may_share_a_host(pattern, known, rivals)
            yield from islice(rivals, 1)
