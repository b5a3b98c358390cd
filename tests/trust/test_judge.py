"""The judge as a library calls it, and the types that it needs for that."""

import inspect
import re
import typing

import sshart
from sshart import Evidence, Identity, KnownHosts, Policy, RevocationList, judge, parse_key
from sshart.keys.given import KeyLike
from sshart.operations.compare import ClaimLike
from tests.support import fresh_key

KEY = parse_key(fresh_key(1))


def test_it_needs_no_file_and_no_clock():
    known = KnownHosts({"known": f"web {KEY}\n192.0.2.1 {fresh_key(2)}"})
    evidence, identity = Evidence(known, now=0), Identity("web", 2222, address="192.0.2.1")
    assert judge(KEY, identity, evidence).entry.line == 1
    assert (
        judge(KEY, identity, evidence._replace(policy=Policy(checks_address=True))).trust
        == "unknown"
    )
    listed = RevocationList.parse("list", f"# old\n{KEY}", Policy())
    assert judge(KEY, identity, evidence._replace(revoked=(listed,))).trust == "revoked"
    assert judge(KEY, identity, evidence._replace(gap="unread")).trust == "cannot-tell"


def test_every_type_in_the_api_is_exported():
    mentioned = set()
    for name in sshart.__all__:
        value = getattr(sshart, name)
        if inspect.isfunction(value) or hasattr(value, "_fields"):
            hints = typing.get_type_hints(
                value, localns={"ClaimLike": ClaimLike, "KeyLike": KeyLike}
            )
            mentioned.update(re.findall(r"sshart\.[\w.]+\.(\w+)", str(hints)))
    # A key type's reader is the decoder's own business, and a plan's aim is the check's.
    # The command hands on ssh's arguments as they were typed, where a program gives -o lines.
    internal = {"Aim", "Reader", "SshArguments", "SshOption"}
    # These only describe other libraries' keys.
    protocols = {"ParamikoKey", "CryptographyKey", "CryptographyPrivateKey"}
    assert mentioned - set(sshart.__all__) == internal | protocols
