"""sshart regress --client 'python with_asyncssh.py {host} {port} {known_hosts}'"""

import asyncio
import sys

import asyncssh


async def main(host, port, known_hosts):
    await asyncssh.connect(host, int(port), known_hosts=known_hosts, username="test", config=None)


asyncio.run(main(*sys.argv[1:]))
