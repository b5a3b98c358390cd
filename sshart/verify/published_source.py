"""`--expect published`: comparing a forge, such as GitHub, with the keys that it publishes."""

from sshart.claims.claim import Claim, Claimed
from sshart.known_hosts.published import forge_among, not_published
from sshart.ssh_config.settings import Settings
from sshart.status import Status
from sshart.verify.against_claim import HostNotCovered
from sshart.verify.verdict import ClaimCheck, HostCheck


class PublishedSource:
    """A source of claims from the forges' keys that come with sshart. It connects to nothing."""

    def claim_for(self, settings: Settings) -> Claim:
        """Return the forge's published keys as a claim. Raise HostNotCovered for other hosts."""
        forge = forge_among(settings.all_names)
        if forge is None:
            error = not_published(settings.identity.name)
            raise HostNotCovered(str(error), error.hint)
        return Claim(tuple(map(Claimed.of, forge.keys)))

    def explain(self, result: ClaimCheck) -> HostCheck:
        """Return the verdict with a note on where the published keys come from, and their date.

        If the server matched only by another `--expect`, the note says that its key is not a
        published one. A mismatch also gets the advice to see whether the forge has changed its
        keys.
        """
        check = result.check
        forge = forge_among(check.scan.settings.all_names)
        # This is called only for a host for which `claim_for` has found a forge.
        assert forge is not None
        # `result.keys` are the server's keys that matched any of the claims.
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
