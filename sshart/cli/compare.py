"""sshart compare"""

import click

from sshart.claims.compare import Agreement
from sshart.claims.compare import compare as compare_claims
from sshart.cli import options
from sshart.cli.console import Exit, paint_for, write
from sshart.operations.compare import read_claim
from sshart.report.comparison import comparison_json, comparison_text

_EXITS = {
    Agreement.MATCH: Exit.OK,
    Agreement.MISMATCH: Exit.FAILED,
    Agreement.PICTURES_AGREE: Exit.NO_VERDICT,
}


@click.command()
@click.argument("a", type=options.PATH)
@click.argument("b", type=options.PATH)
@options.output_format("json")
@options.color
def compare(a: str, b: str, format: str) -> Exit:
    """Tell whether A and B are the same key, and draw them side by side.

    Each is a fingerprint, a line of ssh-keygen -l, a console log, a key or a picture: typed out,
    in a file, or - for stdin. Pictures that merely agree give no verdict (exit 3).

    \b
    Example:
      sshart compare host_key.pub console.log
    """
    if a == b == "-":
        raise click.UsageError("only one of A and B can be read from stdin")
    result = compare_claims(read_claim(a, "A"), read_claim(b, "B"))
    write(comparison_json(result) if format == "json" else comparison_text(result, paint_for()))
    return _EXITS[result.verdict]
