"""sshart regress"""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import click

from sshart.cli import options
from sshart.cli.console import Exit, paint_for, write
from sshart.errors import InputError
from sshart.golden.against import DEFAULT_TIMEOUT, run_against
from sshart.golden.cases import Case, golden_cases
from sshart.golden.live import MAX_RANDOM, run_random
from sshart.golden.replay import replay_all
from sshart.report.regression import regression_json, regression_junit, regression_text

_DEFAULT_RANDOM = 1000


@click.command()
@click.argument("folder", required=False, type=options.PATH, metavar="[DIR]")
@click.option("--against", metavar="COMMAND", help="Test this program instead of sshart.")
@options.style("Whose rules the program under test follows.")
@options.hash_choice("Run only the cases in this hash.")
@click.option(
    "--skip", multiple=True, metavar="PATTERN", help="Leave out cases such as '*/dsa*'. Repeatable."
)
@options.timeout(DEFAULT_TIMEOUT, "For each run of the program under test.")
@click.option("--keygen", type=options.PATH, metavar="PATH", help="Compare with this ssh-keygen.")
@click.option(
    "--random", "count", type=click.IntRange(1, MAX_RANDOM), metavar="N", help="On N fresh keys."
)
@click.option("--seed", type=int, help="Repeat the keys of an earlier --random run.")
@options.output_format("json", "junit")
@options.color
def regress(
    folder: str | None,
    against: str | None,
    style: str,
    hash: str | None,
    skip: Sequence[str],
    timeout: float,
    keygen: str | None,
    count: int | None,
    seed: int | None,
    format: str,
) -> Exit:
    """Hold sshart, or another program, against OpenSSH's recorded answers.

    DIR is a set made by `sshart record`; the default is the bundled one. COMMAND runs without a
    shell. With {file} and {hash} its whole output counts; with {fingerprint} (hex with colons),
    only the nine rows of its picture.

    \b
    Examples:
      sshart regress
      sshart regress --against './randomart {fingerprint}'
      sshart regress --keygen /usr/bin/ssh-keygen --random 1000
    """
    if keygen or count or seed is not None:
        if folder or against is not None or hash or skip or style != "openssh":
            raise click.UsageError("--keygen and --random go without the golden set's options")
        result = run_random(count or _DEFAULT_RANDOM, keygen, seed)
    elif against is not None:
        result = run_against(
            against, _cases(folder, skip, hash, None), style=style, timeout=timeout
        )
    else:
        result = replay_all(_cases(folder, skip, hash, None if style == "openssh" else style))
    if format == "text":
        write(regression_text(result, paint_for()))
    else:
        write(regression_json(result) if format == "json" else regression_junit(result))
    return Exit.FAILED if result.failures else Exit.OK


def _cases(
    folder: str | None, skip: Sequence[str], hash: str | None, style: str | None
) -> list[Case]:
    cases = [c for c in golden_cases(folder) if hash in (None, c.hash) and style in (None, c.style)]
    cases = [c for c in cases if not any(fnmatchcase(c.name, pattern) for pattern in skip)]
    if not cases:
        raise InputError("the golden set has no case that fits -E, --style and --skip")
    return cases
