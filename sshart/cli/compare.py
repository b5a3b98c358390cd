"""sshart compare"""

import os

import click

from sshart.claims.claim import Claim
from sshart.claims.comparison import Comparison
from sshart.claims.two_claims import compare_claims, is_one_hosts
from sshart.cli import options
from sshart.cli.console import Exit, exit_for, paint_for, write
from sshart.operations.compare import read_claim
from sshart.remedy import Placeholder
from sshart.report.comparison import comparison_json, comparison_text


@click.command()
@click.argument("a", type=options.PATH)
@click.argument("b", type=options.PATH)
@options.output_format("json")
@options.color
def compare(a: str, b: str, format: str) -> Exit:
    """Tell whether A and B are the same key, and draw them side by side.

    Each is a fingerprint, a line of ssh-keygen -l, a console log, a key or a picture: typed out,
    in a file, or - for stdin. There is no verdict (exit 3) where only the pictures agree, or where
    a text does not say whose its keys are.

    \b
    Example:
      sshart compare host_key.pub console.log
    """
    if a == b == "-":
        raise click.UsageError("only one of A and B can be read from stdin")
    left, right = read_claim(a, "A"), read_claim(b, "B")
    result = compare_claims(left, right)
    if format == "json":
        write(comparison_json(result))
    else:
        write(comparison_text(result, paint_for(), _next_command(result, {a: left, b: right})))
    return exit_for(result.verdict)


def _next_command(result: Comparison, claims: dict[str, Claim]) -> list[str]:
    """What to run with the fingerprint of one line, if the other side is one host's keys.

    Against several hosts' keys, that command would match for any of them.
    """
    if not result.keys:
        return []
    key = result.line_to_read
    for argument, claim in claims.items():
        if claim.name != key.file and is_one_hosts(claim):
            # A claim that was typed out is not repeated, since it may hold a password.
            other = argument if os.path.isfile(argument) else Placeholder("CLAIM")
            return ["sshart", "compare", str(key.fingerprint), other]
    return []
