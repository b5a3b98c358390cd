"""`--expect published`: each host is held against the keys that its forge publishes."""

from sshart.claims.claim import Claim, Claimed
from sshart.known_hosts.published import forge_among, not_published
from sshart.ssh_config.settings import Settings
from sshart.status import Status
from sshart.verify.against_claim import HostNotCovered
from sshart.verify.verdict import ClaimCheck, HostCheck


class PublishedSource:
    """The shipped keys as a source of claims. It connects to nothing."""

    def claim_for(self, settings: Settings) -> Claim:
        """The keys of the host's forge. Raises HostNotCovered for any other host."""
        forge = forge_among(settings.all_names)
        if forge is None:
            error = not_published(settings.identity.name)
            raise HostNotCovered(str(error), error.hint)
        return Claim(tuple(map(Claimed.of, forge.keys)))

    def explain(self, result: ClaimCheck) -> HostCheck:
        """The verdict, with where the keys come from and when they were recorded."""
        check = result.check
        forge = forge_among(check.scan.settings.all_names)
        assert forge is not None
        if unpublished := [key for key in result.keys if check.ok and key not in forge.keys]:
            return check.noting(
                f"the server's {unpublished[0].label} key matches another claim, and is not one of "
                + forge.origin
            )
        if check.status is Status.MISMATCH:
            check = check.advising(
                f"do not connect, unless {forge.name} has changed its keys since "
                f"{forge.date}; see whether {forge.source} gives this key today"
            )
        return check.noting(f"compared with {forge.origin}")
