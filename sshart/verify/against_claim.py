"""`check --expect`: comparing servers with claims, which are the keys that the user expects.

A server shows one key on each connection, so only the keys that the verdict needs are fetched.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from sshart.audit.actions import check_command
from sshart.claims.claim import Claim, Claimed
from sshart.claims.comparison import Comparison
from sshart.claims.expectation import Expectation, HostNames, expectations, refuse_servers_word
from sshart.claims.key_index import KeyIndex
from sshart.claims.matching import MatchResult, match_keys, next_type
from sshart.errors import InputError, SshartError
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME, key_name
from sshart.remedy import Remedy
from sshart.remote.results import Failure, HostScan
from sshart.remote.scanner import MAX_KEYS, HostScanner, Scanner
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target
from sshart.status import Status
from sshart.system.threads import Watch
from sshart.system.workers import ordered_map
from sshart.text import some_of
from sshart.trust.evidence import Policy
from sshart.verify.verdict import ClaimCheck, HostCheck, failed, route_to

# Every host key algorithm: first ssh's defaults in ssh's order, and then the old and the rare ones.
# A pin later asks the server as ssh would, and in this order that answer is often known already.
_ALGORITHMS = tuple(dict.fromkeys([*Policy().host_key_algorithms, *BY_NAME]))


class HostNotCovered(InputError):
    """Raised by a source that surely has no key for the host, so that the other claims decide."""


class ClaimSource(Protocol):
    """Something that can give a claim for each host, such as DNS or the forges' published keys."""

    def claim_for(self, settings: Settings) -> Claim:
        """Return the keys that this source expects of the host.

        Raise HostNotCovered if the source is not about this host. After any other SshartError, the
        verdict is "cannot tell" unless another claim matches.
        """

    def explain(self, result: ClaimCheck) -> HostCheck:
        """Return the host's verdict with any notes and advice that this source adds."""


class _SourceAnswers(NamedTuple):
    """What the sources, such as DNS, have answered about one host."""

    # The sources that gave a claim.
    sources: list[ClaimSource]
    # What each of those claims expects, and a "cannot tell" for each source that failed.
    expected: list[Expectation]
    # The errors of the sources that failed, and so might have had a key for the host.
    failures: list[SshartError]


def against_claim(
    targets: Sequence[Target],
    claims: Claim | Sequence[Claim | ClaimSource],
    scanner: Scanner,
    jobs: int,
    watch: Watch,
    *,
    for_pinning: bool,
    options: Sequence[str] = (),
) -> dict[Target, ClaimCheck]:
    """Connect to each target, and return whether it holds the keys that the claims expect.

    A Claim is given once for all the targets, while a ClaimSource is asked about each. With
    `for_pinning`, every key that may match is fetched, and not only enough for a verdict. `options`
    are the command-line words that a suggested `sshart check` should repeat. After Ctrl-C, an
    unfinished target has no result.
    """
    given = [claims] if isinstance(claims, Claim) else claims
    texts = [claim for claim in given if isinstance(claim, Claim)]
    sources = [source for source in given if not isinstance(source, Claim)]
    for claim in texts:
        # This raises InputError for a claim copied from ssh's own prompt, which proves nothing.
        refuse_servers_word(claim)
    ssh = scanner.ssh
    # Targets that are announced together can share runs of `ssh -G`.
    ssh.expect(targets)
    settings = watch.each(ssh.settings, targets, jobs)
    names = {target: _names_of(settings[target]) for target in settings}
    # Worker processes share the work of finding what each claim expects of each target.
    spread = partial(ordered_map, workers=watch.workers)
    expected: dict[Target, list[Expectation]] = {target: [] for target in targets}
    for claim in texts:
        of_each = expectations(claim, list(names.values()), spread)
        for target, expectation in zip(names, of_each, strict=True):
            expected[target].append(expectation)

    def check(target: Target) -> ClaimCheck:
        """Compare one target with the claims and sources, and return the result with its notes."""
        # A pin later needs ssh's own verdict, so the key exchange must then be as ssh's.
        host = HostScanner(scanner, ssh.settings(target), as_ssh=for_pinning)
        # The inventory does not say how to reach this host, so no key counts as claimed.
        if target.problem:
            return ClaimCheck(failed(host.scan, host.scan.failures[0]), (), lambda _: False, host)
        answers = _ask_sources(sources, host.settings, has_texts=bool(texts))
        of_host = expected[target] + answers.expected
        result = _check_host(host, of_host, all_matches=for_pinning)
        comparison = result.check.comparison
        # `comparison.keys` is filled only for "cannot tell", when a person must read the claim.
        if comparison is not None and comparison.keys:
            again = check_command((), route_to(host.settings, ssh))
            explained = _with_lines_to_read(result.check, comparison, again, options)
            result = result._replace(check=explained)
        # A web page's claim is named by its address after any redirects, which the user should see.
        pages = (
            f"compared with {claim.name}" for claim in texts if claim.name.startswith("https:")
        )
        result = result._replace(check=result.check.noting(*pages))
        for source in answers.sources:
            result = result._replace(check=source.explain(result))
        unreported = [error for error in answers.failures if str(error) != result.check.reason]
        notes = (f"one source could not be used: {error}" for error in unreported)
        result = result._replace(check=result.check.noting(*notes))
        # `keys` are for pinning, and a source's `explain` may have just overturned the match.
        return result if result.check.ok else result._replace(keys=())

    return watch.each(check, targets, jobs)


def _names_of(settings: Settings) -> HostNames:
    """Return every name under which a claim may list the host, and its HostKeyAlias."""
    return HostNames(settings.all_names, settings.identity.alias)


def _ask_sources(
    sources: Sequence[ClaimSource], settings: Settings, *, has_texts: bool
) -> _SourceAnswers:
    """Ask each source, such as DNS, which keys the host should have, and return their answers.

    A source that fails gives "cannot tell", unless another claim matches. One that does not cover
    the host, as `published` for a host that is no forge, is ignored unless nothing else is left to
    go by. `has_texts` says whether the user also gave a claim directly, such as a fingerprint.
    """
    answers, not_covered = _SourceAnswers([], [], []), []
    for source in sources:
        try:
            claim = source.claim_for(settings)
        except HostNotCovered as error:
            not_covered.append(_cannot_tell(error))
        except SshartError as error:
            answers.failures.append(error)
            answers.expected.append(_cannot_tell(error))
        else:
            answers.sources.append(source)
            answers.expected.extend(expectations(claim, [_names_of(settings)]))
    if has_texts or answers.expected:
        return answers
    return answers._replace(expected=not_covered)


def _cannot_tell(error: SshartError) -> Expectation:
    """Return an expectation with no keys, which stands in for a source that gave this error.

    It makes the verdict "cannot tell", unless another claim matches.
    """
    return Expectation(KeyIndex(()), unreadable=InputError(str(error), error.hint))


def _check_host(
    host: HostScanner, expected: Sequence[Expectation], *, all_matches: bool
) -> ClaimCheck:
    """Fetch the keys that are needed from one server, and return how they compare with `expected`.

    With `all_matches`, every key that may match is fetched, so that all of them can be pinned.
    """

    def is_claimed(key: PublicKey) -> bool:
        """Whether a claim gives this key for the host.

        A claim that can never give a match, such as prose, does not count.
        """
        # `withheld` is the reason why a claim can never match, and is otherwise empty.
        return any(each.keys.naming(Claimed.of(key)) for each in expected if not each.withheld)

    _fetch_needed_keys(host, expected, all_matches=all_matches)
    scan = host.scan
    if failure := _fatal_failure(scan, expected):
        return ClaimCheck(failed(scan, failure), (), is_claimed, host)
    match = match_keys(expected, _shown_keys(scan))
    matching = [item.value for item in match.matching if isinstance(item.value, PublicKey)]
    proved = [key for key in matching if key in scan.proved_keys]
    return ClaimCheck(_as_host_check(scan, match, expected), proved, is_claimed, host)


def _fetch_needed_keys(
    host: HostScanner, expected: Sequence[Expectation], *, all_matches: bool
) -> None:
    """Ask the server for one key after another, until more keys could not change the verdict.

    The keys collect in `host.scan`. With `all_matches`, go on until every key that a claim may name
    has been fetched. A server may list any number of algorithms, so at most MAX_KEYS are tried.
    """
    asked: set[str] = set()
    configured = host.settings.names("hostkeyalgorithms")
    while len(asked) < MAX_KEYS:
        untried = _untried_algorithms(host.scan, asked)
        wanted = next_type(
            expected, _types(untried), _shown_keys(host.scan), all_matches=all_matches
        )
        if wanted is None:
            return
        # The wanted type comes first. The other types follow, so that a server which lacks that
        # type still shows some key. Within a type, the algorithms of the host's HostKeyAlgorithms
        # come first: a certificate may be for a second key of its type, which ssh may never see.
        order = sorted(untried, key=lambda name: (_type_of(name) != wanted, name not in configured))
        host.ask(order)
        scan = host.scan
        # A failure without a key's name is about the whole server, such as a timeout.
        must_stop = any(failure.key_name is None or failure.forged for failure in scan.failures)
        # An empty offer means that the server never got as far as listing its algorithms.
        if not scan.offer.host_keys or must_stop:
            return
        # The server answers with the first algorithm in `order` that it offers.
        asked.add(key_name(scan.offer.first_of(order) or order[0]))


def _fatal_failure(scan: HostScan, expected: Sequence[Expectation]) -> Failure | None:
    """Return the failure that makes a comparison pointless, or None if there is none.

    That is a key with a false signature, or the reason why a server that was asked showed no key.
    """
    if forged := [failure for failure in scan.failures if failure.forged]:
        return forged[0]
    # The server is not asked at all if, say, the claim has keys only for other hosts.
    was_asked = next_type(expected, _types(_ALGORITHMS), [], all_matches=False) is not None
    if scan.keys or not was_asked:
        return None
    if scan.failures:
        return scan.failures[0]
    # With no key and no failure, either no offered type was needed, or none is offered.
    return None if _untried_algorithms(scan, set()) else Failure("the server has no host key")


def _untried_algorithms(scan: HostScan, asked: set[str]) -> list[str]:
    """Return the host key algorithms that may yet bring a type of key that has not been seen.

    `asked` has the key types that were already requested. Until the server has listed its
    algorithms, every known one is a candidate.
    """
    listed = scan.offer.host_keys
    algorithms = [a for a in _ALGORITHMS if a in listed or not listed]
    # The server may list algorithms that sshart does not know. `null` is GSSAPI's, and has no key.
    algorithms += [a for a in listed if a not in BY_NAME and a != "null"]
    seen = {found.key.type.name for found in scan.keys}
    return [a for a in algorithms if key_name(a) not in asked and _type_of(a) not in seen]


def _type_of(algorithm: str) -> str:
    """Return the plain key type behind an algorithm, such as `ssh-rsa` for `rsa-sha2-512`.

    A certificate's algorithm gives the type of the key inside. An unknown one is returned as it is.
    """
    return BY_NAME[algorithm].key_type.name if algorithm in BY_NAME else algorithm


def _types(algorithms: Sequence[str]) -> list[str]:
    """Return the plain key types behind these algorithms, in order and each once."""
    return list(dict.fromkeys(map(_type_of, algorithms)))


def _shown_keys(scan: HostScan) -> list[Claimed]:
    """Return the plain keys that the server has shown, proved or not, in the matcher's form."""
    return list(map(Claimed.of, dict.fromkeys(found.key.plain() for found in scan.keys)))


def _proved_keys(scan: HostScan) -> list[Claimed]:
    """Return the plain keys that the server has proved to hold, in the matcher's form."""
    return list(map(Claimed.of, scan.proved_keys))


def _as_host_check(
    scan: HostScan, match: MatchResult, expected: Sequence[Expectation]
) -> HostCheck:
    """Return the matcher's result as the host's verdict, with advice.

    Two things overrule the matcher. The host is "unreachable" if a key that could change the
    verdict was not fetched. It is "unproved" if the match rests on a key whose signature was not
    checked.
    """
    # The comparison has the claimed key on the left, and the server's on the right.
    key = match.comparison.right.key if match.comparison is not None else None
    result = HostCheck(scan, match.verdict, match.reason, key, comparison=match.comparison)
    unseen_types = _types(_untried_algorithms(scan, set()))
    if scan.failures and next_type(expected, unseen_types, _shown_keys(scan), all_matches=False):
        failure = scan.failures[0]
        reason = f"a key that the claim may name could not be fetched: {failure}"
        return HostCheck(scan, Status.UNREACHABLE, reason, remedy=Remedy(failure.hint))
    # Part of a claim could not be read, which has made the verdict "cannot tell".
    if claim_error := match.unreadable:
        return result.advising(claim_error.hint)
    if match.verdict is Status.MISMATCH:
        return result.advising(
            "do not connect; make sure that the claim is for this host, and is current"
        )
    # The claim is only a randomart picture, which different keys can share.
    if match.verdict is Status.PICTURES_AGREE:
        return result.advising("ask for the whole fingerprint")
    # Anyone can show a public key, so the proved keys alone must be enough for the match.
    why_unproved = [found.doubt for found in scan.keys if not found.proved]
    if (
        result.ok
        and why_unproved
        and match_keys(expected, _proved_keys(scan)).verdict is not Status.MATCH
    ):
        reason = f"the server shows the expected key, but it is unproved: {why_unproved[0]}"
        return result._replace(status=Status.UNPROVED, reason=reason)
    return result


def _with_lines_to_read(
    result: HostCheck, comparison: Comparison, check_again: Sequence[str], options: Sequence[str]
) -> HostCheck:
    """Return a "cannot tell" result with the lines of the claim that a person must read.

    A mail may give the server's key, but only its wording says whether that is the current one. So
    the notes say which of its keys the server holds. The advice is to read those lines and then run
    `check_again`, with an `--expect` for each such key and with `options`.
    """
    notes = [
        key.described("the server holds", "the server does not hold") for key in comparison.keys
    ]
    lines = sorted({key.line for key in comparison.keys if key.is_held})
    expect = [word for key in comparison.held_keys for word in ("--expect", str(key.fingerprint()))]
    place = f"{'line' if len(lines) == 1 else 'lines'} {some_of(list(map(str, lines)))}"
    advice = f"read {place} of {comparison.keys[0].file}; if that is for this host today, run:"
    # No key has matched, so the result names none.
    result = result._replace(key=None).noting(*notes, comparison.note)
    return result.advising(advice, (*check_again, *expect, *options))
