"""Writes proofs as models lay them out, sound or with one planted fault."""

from dataclasses import dataclass, field

from factor.tasks.tree import Expr

SIDE_LAYOUTS = (
    "{left} = {right}",
    "{number}. {left} = **{right}**",
    "- `{left}` = `{right}`",
    "Step {number}: {left} → {right}",
    "Next, {left} is {right}.",
    "We work out {left}, which gives {right}.",
    "\\[ {left} = {right} \\]",
    '"step {number}": "{left} = {right}",',
    "So {left} equals {right}.",
    "Take this part:\n{left}\n= {right}",
)
WHOLE_LAYOUTS = (
    "The expression becomes {whole}.",
    "Now we have:\n\n{whole}\n",
    "Substituting, we get $ {whole} $.",
)
ANSWERS = ("The answer is {}.", "\\boxed{{{}}}", "<answer>{}</answer>", "**Final answer:** {}")


@dataclass
class Written:
    lines: list[str] = field(default_factory=list)
    fault: int | None = None  # which of them holds it

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def fault_span(self):
        start = sum(len(line) + 1 for line in self.lines[: self.fault])
        return start, start + len(self.lines[self.fault])


def ready_places(expr, path=()):
    if expr.size == 1:
        yield path, expr
    for index, arg in enumerate(expr.args):
        yield from ready_places(arg, (*path, index))


def replaced(expr, path, new):
    return expr.with_arg(path[0], replaced(expr.args[path[0]], path[1:], new)) if path else new


def write(task, expr, rng, fault=None, *, is_chain=False, in_order=False):
    """One operation a step, from the left or in any order. `fault` is "slip", "miscopy" or None."""
    written, at = Written(), rng.randrange(expr.size)
    for number in range(expr.size):
        places = list(ready_places(expr))
        path, part = places[0] if in_order else rng.choice(places)
        if number == at and fault == "miscopy":
            place = rng.randrange(len(part.args))
            part = part.with_arg(place, Expr(task.wrong_value(part.args[place].head, rng)))
        value = task.evaluate(part)
        if number == at and fault == "slip":
            value = task.wrong_value(value, rng)
        if number == at and fault:
            written.fault = len(written.lines)
        expr = replaced(expr, path, Expr(value))
        if is_chain:
            written.lines.append(f"= {task.show(expr)}")
            continue
        sides = {"left": _spelt(task, part, rng), "right": task.show_value(value)}
        written.lines.append(rng.choice(SIDE_LAYOUTS).format(number=number + 1, **sides))
        if expr.args and rng.random() < 0.25:
            written.lines.append(rng.choice(WHOLE_LAYOUTS).format(whole=task.show(expr)))
    written.lines.append(rng.choice(ANSWERS).format(task.show(expr)))
    return written


def _spelt(task, part, rng):
    """With its operands the other way round, where that is the same, and other signs."""
    swapped = Expr(part.head, part.args[::-1])
    if part.head != "-" and rng.random() < 0.3:
        part = swapped
    text = task.show(part)
    if task.name == "listops" and rng.random() < 0.5:
        return f"{part.head}({', '.join(task.show(each) for each in part.args)})"
    if task.name == "nested-arithmetic":
        return text.replace("*", rng.choice(["*", "×", "\\times", "\\cdot"]))
    return text
