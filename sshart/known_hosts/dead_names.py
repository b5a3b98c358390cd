"""Names that ssh never looks up."""

import re

from sshart.known_hosts.names import DEFAULT_PORT, as_address, lookup_name, split_name


def why_never(name: str) -> tuple[str, str] | None:
    """Why ssh never looks up a name that the pattern matches, and the remedy."""
    if name.startswith("|"):
        return "a hashed name counts only alone on its line", "give it a line of its own"
    if not name.isprintable() or re.search("[\"'<>;\u2018\u2019\u201c\u201d]", name):
        return "the name holds quotes or invisible characters", "type the name again"
    if re.search(r"[$`{}]|%\(|^%\w+%$", name):
        return f"{name} is a variable that was never filled in", "write the host's name"
    if "\\" in name:
        return f"{name} holds a backslash", "type the name again"
    if re.search(r"://|[0-9:]\.[0-9]{1,3}/[0-9]{1,3}$|::/[0-9]{1,3}$", name):
        return f"{name} is a URL or a range", "write the bare host name, or a pattern with *"
    if "@" in name:
        return f"{name} has a user name", f"write {name.rpartition('@')[2]}"
    host, port = split_name(name)
    address = as_address(host) if host.count(":") > 1 and "%" not in host else None
    # ssh writes addresses that hold an IPv4 one in a way of its own.
    if address and str(address) != host.lower() and not str(address).startswith("::"):
        right = lookup_name(str(address), port)
        return f"it looks up {right}, not {name}", f"write {right}"
    if bracketed := re.fullmatch(r"\[([^\]]*)\](?::([0-9]*))?", name):
        host, digits = bracketed[1], bracketed[2] or ""
        port = int(digits[:9] or DEFAULT_PORT)
        if not 0 < port < 65536:
            return f"{name} has no valid port", "correct the port"
        if port == DEFAULT_PORT:
            return f"on port 22 it looks up {host}, not {name}", f"write {host}"
        if digits != str(port):
            return f"the port in {name} has a leading zero", f"write {lookup_name(host, port)}"
    elif with_port := re.fullmatch(r"([^:*?\[]+):([0-9]{1,5})", name):
        right = lookup_name(with_port[1], int(with_port[2]))
        return f"it looks up {right}, not {name}", f"write {right}"
    return None
