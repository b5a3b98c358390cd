"""The matcher without a server: a list of keys stands in for one."""

from sshart import parse_claim
from sshart.claims.claim import Claimed
from sshart.claims.expectation import HostNames, expectations
from sshart.claims.matching import match_keys


def expect(text, names=("web",), others=()):
    """What the text expects of the host with these names, in a run that has other targets too."""
    hosts = [HostNames(names), *(HostNames([other]) for other in others)]
    return expectations(parse_claim(text), hosts)[0]


def held(expected, *keys):
    return match_keys(
        expected if isinstance(expected, list) else [expected], list(map(Claimed.of, keys))
    )
