"""What the library adds to the pure classes: reading files."""

from collections.abc import Iterable

from sshart.known_hosts import collection
from sshart.ssh_config.file_cache import FileCache
from sshart.system.files import Source, several


class ReadableKnownHosts(collection.KnownHosts):
    """Files as ssh reads them. It never changes, and a look-up is exact for any name."""

    @classmethod
    def read(
        cls, files: Source | Iterable[Source], names: Iterable[str] = (), *, strict: bool = True
    ) -> "ReadableKnownHosts":
        """Unless `strict`, pass over files that are missing or unreadable, as ssh does."""
        return cls(FileCache().documents(several(files), strict=strict), names)


KnownHosts = ReadableKnownHosts
