"""Decides whether sound equalities, in whatever order they came, add up to a proof."""

from collections.abc import Iterator, Sequence
from itertools import product

from factor.symbolic.task import Task
from factor.symbolic.tree import Expr, Value, fold, postorder

_SMALL = 200  # operations; regrouping is looked for below this, which keeps the work linear


def reduces(task: Task, question: Expr, links: Sequence[tuple[Expr, Expr]]) -> bool:
    """Whether the equalities bring the question down to one operation, or by stages to a value.

    `question = value` alone does neither: it is a bare answer.
    """
    groups = _groups(links)
    values = {tree: group[0] for tree, group in groups.items() if not group[0].args}
    operations = task.operations(question)
    pending, seen = [question], {question}
    visited = set()
    while pending:
        tree = pending.pop()
        rest = _substituted(task, tree, values)
        left = task.operations(rest)
        if left <= 1 or (left < operations and (rest in values or tree in values)):
            return True
        for known in (tree, rest):
            group = groups.get(known, [])
            if group and id(group) not in visited:
                visited.add(id(group))
                pending += [other for other in group if other.args and other not in seen]
                seen.update(group)
    return False


def is_regrouping(task: Task, before: Expr, after: Expr) -> bool:
    """Whether two trees differ only in how a run of one associative operator is bracketed."""
    if before.size != after.size or before.size > _SMALL:
        return False

    def flatten(name: str, args: list[Expr]) -> Expr:
        if len(args) == 2 and any(arg.head == name for arg in args) and _associates(task, name):
            args = [part for arg in args for part in (arg.args if arg.head == name else (arg,))]
        return Expr(name, tuple(args))

    return fold(before, Expr, flatten) == fold(after, Expr, flatten)


def _associates(task: Task, name: str) -> bool:
    def join(a: Value, b: Value) -> Value:
        return task.apply(name, [a, b])

    triples = product(task.values or (), repeat=3)
    return all(join(join(a, b), c) == join(a, join(b, c)) for a, b, c in triples)


def _groups(links: Sequence[tuple[Expr, Expr]]) -> dict[Expr, list[Expr]]:
    """Each tree's group of trees shown equal to it, with their value first if it was reached.

    A value joins nothing up: two parts that both come to 1 say nothing about each other.
    """
    neighbours: dict[Expr, list[Expr]] = {}
    for one, other in links:
        for start, end in ((one, other), (other, one)):
            if start.args:
                neighbours.setdefault(start, []).append(end)
    groups: dict[Expr, list[Expr]] = {}
    for tree in neighbours:
        if tree in groups:
            continue
        group = groups[tree] = [tree]
        value = []
        for member in group:  # grows as it goes
            for other in neighbours[member]:
                if not other.args:
                    value = [other]
                elif other not in groups:
                    groups[other] = group
                    group.append(other)
        group[:0] = value
    return groups


def _substituted(task: Task, tree: Expr, values: dict[Expr, Expr]) -> Expr:
    """The tree, with each part below the root that was worked out replaced by its value."""
    done: list[Expr] = []
    for node in postorder(tree):
        if not node.args:
            done.append(node)
            continue
        start = -len(node.args)
        rest = Expr(node.head, tuple(done[start:]))
        if node is not tree:
            known = (values[each] for each in _spellings(task, node, rest) if each in values)
            rest = next(known, rest)
        done[start:] = [rest]
    return done[0]


def _spellings(task: Task, node: Expr, rest: Expr) -> Iterator[Expr]:
    """The ways a part may have been written at the side: `7 * 9` for `9 * 7`."""
    yield rest
    yield node
    if rest.size == 1:
        yield from task.laws(rest)
        swapped = Expr(rest.head, rest.args[::-1])
        if task.try_evaluate(swapped) == task.try_evaluate(rest):
            yield swapped
