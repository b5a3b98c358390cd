"""A walk explained move by move."""

from sshart.art.walk import Step, position, steps
from sshart.report.terminal import Paint, as_text
from sshart.text import plural


def steps_text(digest: bytes, paint: Paint) -> str:
    taken = steps(digest)
    lines = [paint("step  byte  bits  direction   from     to", "strong")]
    for number, step in enumerate(taken, 1):
        origin, target = ("({},{})".format(*position(s)) for s in (step.origin, step.target))
        line = f"{number:4}  {step.byte:02x}    {step.move:02b}    {step.direction:10}"
        line += f"  {origin:7}  {target:7}"
        lines.append(f"{line}  {paint(_remark(step), 'warning')}" if step.walls else line)
    blocked = [len(step.walls) for step in taken]
    lines.append(
        f"{len(taken)} moves: {plural(blocked.count(1), 'wall slide')}, "
        f"{blocked.count(2)} blocked in a corner. Squares are (x,y), from (0,0) at the top left."
    )
    return as_text(lines)


def _remark(step: Step) -> str:
    if len(step.walls) == 1:
        return f"slides along the {step.walls[0]} wall"
    return f"stays in the {'-'.join(step.walls)} corner, which counts as a visit"
