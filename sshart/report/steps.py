"""A walk explained move by move."""

from sshart.art.walk import Step, position, steps
from sshart.report.terminal import Message, Paint, Row, lay_out
from sshart.text import plural


def steps_text(digest: bytes, paint: Paint) -> str:
    """A table of the walk's moves, and a summary."""
    taken = steps(digest)
    lines: list[Row] = [paint("step  byte  bits  direction   from     to", "strong")]
    for number, step in enumerate(taken, 1):
        origin, target = ("({},{})".format(*position(s)) for s in (step.origin, step.target))
        line = f"{number:4}  {step.byte:02x}    {step.move:02b}    {step.direction:10}"
        line += f"  {origin:7}  {target:7}"
        lines.append(f"{line}  {paint(_wall_note(step), 'warning')}" if step.walls else line)
    walls_hit = [len(step.walls) for step in taken]
    summary = (
        f"{len(taken)} moves: {plural(walls_hit.count(1), 'wall slide')}, "
        f"{walls_hit.count(2)} blocked in a corner. A blocked move counts as a visit. "
        "Squares are (x,y), from (0,0) at the top left."
    )
    return lay_out([*lines, Message(summary)], paint)


def _wall_note(step: Step) -> str:
    if len(step.walls) == 1:
        return f"slides along the {step.walls[0]} wall"
    return f"stays in the {'-'.join(step.walls)} corner"
