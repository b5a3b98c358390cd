"""Holding claims against servers, with no more connections than it takes to decide."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from sshart.audit.actions import check_command
from sshart.claims.claim import Claim, Claimed
from sshart.claims.comparison import Comparison
from sshart.claims.expectation import Expectation, HostNames, expectations, refuse_servers_word
from sshart.claims.key_index import KeyIndex
from sshart.claims.matching import MatchResult, hold, next_type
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

# In ssh's order, so that its own request is often answered already; then the old and the rare.
_ALGORITHMS = tuple(dict.fromkeys([*Policy().host_key_algorithms, *BY_NAME]))


class HostNotCovered(InputError):
    """A source surely has no key for the host, so the other claims alone decide."""


class ClaimSource(Protocol):
    """Something that has a claim of its own for each host, such as DNS."""

    def claim_for(self, settings: Settings) -> Claim:
        """The host's claim. After an SshartError, only another claim can give a verdict."""

    def explain(self, result: ClaimCheck) -> HostCheck:
        """The verdict, with whatever the source has to add."""


class _SourceAnswers(NamedTuple):
    """What the sources say of one host."""

    # Those that gave a claim.
    sources: list[ClaimSource]
    expected: list[Expectation]
    # Why the others gave none, where they might have had one.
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
    """Each finished target's result. `for_pinning` fetches every key that may match.

    `options` are those of the command line that a suggested `sshart check` should repeat.
    """
    given = [claims] if isinstance(claims, Claim) else claims
    texts = [claim for claim in given if isinstance(claim, Claim)]
    sources = [source for source in given if not isinstance(source, Claim)]
    for claim in texts:
        refuse_servers_word(claim)
    ssh = scanner.ssh
    ssh.expect(targets)
    names = {t: _names_of(each) for t, each in watch.each(ssh.settings, targets, jobs).items()}
    spread = partial(ordered_map, workers=watch.workers)
    expected: dict[Target, list[Expectation]] = {target: [] for target in targets}
    for claim in texts:
        of_each = expectations(claim, list(names.values()), spread)
        for target, expectation in zip(names, of_each, strict=True):
            expected[target].append(expectation)

    def check(target: Target) -> ClaimCheck:
        host = HostScanner(scanner, ssh.settings(target), as_ssh=for_pinning)
        if target.problem:
            return ClaimCheck(failed(host.scan, host.scan.failures[0]), (), lambda _: False, host)
        answers = _ask_sources(sources, host.settings, has_texts=bool(texts))
        of_host = expected[target] + answers.expected
        result = _check_host(host, of_host, all_matches=for_pinning)
        comparison = result.check.comparison
        if comparison is not None and comparison.keys:
            again = check_command((), route_to(host.settings, ssh))
            result = result._replace(check=_with_way_out(result.check, comparison, again, options))
        # A page's name is where any redirects have led.
        pages = (
            f"compared with {claim.name}" for claim in texts if claim.name.startswith("https:")
        )
        result = result._replace(check=result.check.noting(*pages))
        for source in answers.sources:
            result = result._replace(check=source.explain(result))
        unsaid = [error for error in answers.failures if str(error) != result.check.reason]
        notes = (f"one source could not be used: {error}" for error in unsaid)
        result = result._replace(check=result.check.noting(*notes))
        return result if result.check.ok else result._replace(keys=())

    return watch.each(check, targets, jobs)


def _names_of(settings: Settings) -> HostNames:
    return HostNames(settings.all_names, settings.identity.alias)


def _ask_sources(
    sources: Sequence[ClaimSource], settings: Settings, *, has_texts: bool
) -> _SourceAnswers:
    answers, not_covered = _SourceAnswers([], [], []), []
    for source in sources:
        try:
            claim = source.claim_for(settings)
        except HostNotCovered as error:
            not_covered.append(_in_doubt(error))
        except SshartError as error:
            answers.failures.append(error)
            answers.expected.append(_in_doubt(error))
        else:
            answers.sources.append(source)
            answers.expected.extend(expectations(claim, [_names_of(settings)]))
    if has_texts or answers.expected:
        return answers
    return answers._replace(expected=not_covered)


def _in_doubt(error: SshartError) -> Expectation:
    """What gives "cannot tell", unless another claim matches."""
    return Expectation(KeyIndex(()), doubt=InputError(str(error), error.hint))


def _check_host(
    host: HostScanner, expected: Sequence[Expectation], *, all_matches: bool
) -> ClaimCheck:
    def is_claimed(key: PublicKey) -> bool:
        return any(each.keys.naming(Claimed.of(key)) for each in expected if not each.withheld)

    _fetch(host, expected, all_matches=all_matches)
    scan = host.scan
    if failure := _fatal_failure(scan, expected):
        return ClaimCheck(failed(scan, failure), (), is_claimed, host)
    held = hold(expected, _shown(scan))
    matching = [item.value for item in held.matching if isinstance(item.value, PublicKey)]
    result = _decided(scan, held, expected)
    return ClaimCheck(
        result, [key for key in matching if key in scan.proved_keys], is_claimed, host
    )


def _fetch(host: HostScanner, expected: Sequence[Expectation], *, all_matches: bool) -> None:
    asked: set[str] = set()
    own = host.settings.names("hostkeyalgorithms")
    while len(asked) < MAX_KEYS:
        left = _left(host.scan, asked)
        wanted = next_type(expected, _types(left), _shown(host.scan), all_matches=all_matches)
        if wanted is None:
            return
        # Until the server has said what it has, any key is better than none.
        # A certificate may be for a second key of its type, so it comes where ssh would put it.
        order = sorted(left, key=lambda name: (_type_of(name) != wanted, name not in own))
        host.ask(order)
        scan = host.scan
        if not scan.offer.host_keys or any(f.key_name is None or f.forged for f in scan.failures):
            return
        asked.add(key_name(scan.offer.first_of(order) or order[0]))


def _fatal_failure(scan: HostScan, expected: Sequence[Expectation]) -> Failure | None:
    """A forged key, or why the server showed no key although one was asked for."""
    if forged := [failure for failure in scan.failures if failure.forged]:
        return forged[0]
    was_asked = next_type(expected, _types(_ALGORITHMS), [], all_matches=False) is not None
    if scan.keys or not was_asked:
        return None
    if scan.failures:
        return scan.failures[0]
    return None if _left(scan, set()) else Failure("the server has no host key")


def _left(scan: HostScan, asked: set[str]) -> list[str]:
    """The algorithms that may yet show a key that has not been seen."""
    listed = scan.offer.host_keys
    algorithms = [a for a in _ALGORITHMS if a in listed or not listed]
    algorithms += [a for a in listed if a not in BY_NAME and a != "null"]
    seen = {found.key.type.name for found in scan.keys}
    return [a for a in algorithms if key_name(a) not in asked and _type_of(a) not in seen]


def _type_of(algorithm: str) -> str:
    return BY_NAME[algorithm][0].name if algorithm in BY_NAME else algorithm


def _types(algorithms: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(_type_of, algorithms)))


def _shown(scan: HostScan) -> list[Claimed]:
    return list(map(Claimed.of, dict.fromkeys(found.key.plain() for found in scan.keys)))


def _proved(scan: HostScan) -> list[Claimed]:
    return list(map(Claimed.of, scan.proved_keys))


def _decided(scan: HostScan, held: MatchResult, expected: Sequence[Expectation]) -> HostCheck:
    key = held.comparison.right.key if held.comparison is not None else None
    result = HostCheck(scan, held.verdict, held.reason, key, comparison=held.comparison)
    missing = _types(_left(scan, set()))
    if scan.failures and next_type(expected, missing, _shown(scan), all_matches=False):
        failure = scan.failures[0]
        reason = f"a key that the claim may name could not be fetched: {failure}"
        return HostCheck(scan, Status.UNREACHABLE, reason, remedy=Remedy(failure.hint))
    if held.doubt:
        return result.advising(held.doubt.hint)
    if held.verdict is Status.MISMATCH:
        return result.advising(
            "do not connect; make sure that the claim is for this host, and is current"
        )
    if held.verdict is Status.PICTURES_AGREE:
        return result.advising("ask for the whole fingerprint")
    # Anyone can show a key, so the match must stand on the proved keys alone.
    doubts = [found.doubt for found in scan.keys if not found.proved]
    if result.ok and doubts and hold(expected, _proved(scan)).verdict is not Status.MATCH:
        reason = f"the server shows the expected key, but it is unproved: {doubts[0]}"
        return result._replace(status=Status.UNPROVED, reason=reason)
    return result


def _with_way_out(
    result: HostCheck, comparison: Comparison, check_again: Sequence[str], options: Sequence[str]
) -> HostCheck:
    """The lines that a person must read, and the command to run once they have."""
    notes = [
        key.described("the server holds", "the server does not hold") for key in comparison.keys
    ]
    lines = sorted({key.line for key in comparison.keys if key.is_held})
    expect = [word for key in comparison.held_keys for word in ("--expect", str(key.fingerprint()))]
    place = f"{'line' if len(lines) == 1 else 'lines'} {some_of(list(map(str, lines)))}"
    advice = f"read {place} of {comparison.keys[0].file}; if that is for this host today, run:"
    result = result._replace(key=None).noting(*notes, comparison.note)
    return result.advising(advice, (*check_again, *expect, *options))
