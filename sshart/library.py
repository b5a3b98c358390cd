"""What the library adds to the pure code: reading files, and keys in any form."""

from collections.abc import Iterable

from sshart.keys.given import KeyLike, parse_key
from sshart.known_hosts import collection
from sshart.ssh_config.file_cache import FileCache
from sshart.system.files import Source, several
from sshart.trust.evidence import Evidence, Identity
from sshart.trust.judge import Verdict
from sshart.trust.judge import judge as pure_judge


class ReadableKnownHosts(collection.KnownHosts):
    """Files as ssh reads them. It never changes, and a look-up is exact for any name."""

    @classmethod
    def read(
        cls, files: Source | Iterable[Source], names: Iterable[str] = (), *, strict: bool = True
    ) -> "ReadableKnownHosts":
        """Unless `strict`, pass over files that are missing or unreadable, as ssh does."""
        return cls(FileCache().documents(several(files), strict=strict), names)


KnownHosts = ReadableKnownHosts


def judge(key: KeyLike, identity: Identity, evidence: Evidence) -> Verdict:
    """Whether ssh accepts a key that the server has proved to hold."""
    return pure_judge(parse_key(key), identity, evidence)
