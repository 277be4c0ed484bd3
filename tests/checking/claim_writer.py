"""Writes a claim about any part of a problem, in many wordings."""

from factor.catalog.tasks import remembered_task
from factor.tasks.graph import with_values
from factor.tasks.tree import Expr, postorder

TASKS = {
    "nested": 3,
    "nested-strict": 3,
    "nested-arithmetic": 2,
    "listops": 2,
    "variables": 3,
    "story-arithmetic": 3,
    "story-logic": 3,
}
HEDGES = [
    "If {}.",
    "Maybe {}.",
    "Suppose that {}.",
    "Is it true that {}?",
    "{}?",
    "It is not true that {}.",
    "Either {}, or not.",
    "It could be that {}.",
]
# Neither these nor their like are on any list of the checker's.
STRANGE = [
    "Conceivably {}.",
    "{}, for all I know.",
    "Rumour has it that {}.",
    "A fool says {}.",
    "({})",
    '"{}"',
    "~~{}~~",
    "- {}",
    "| {} |",
    "the rest + {}",
    "{} times over.",
    "{}...",
    "Take the opposite of {}.",
]
REGRETS = ["{}. Wait, no.", "{}. That is wrong.", "{}. Hmm.", "{}. Actually,", "{}, I mean"]
WORDINGS = ["{}.", *HEDGES, *STRANGE, *REGRETS]
LINKS = [" = ", " is ", " → ", ": ", "\n", "\n= ", ", which is ", ". The result is ", ". It is "]


class Writer:
    def __init__(self, task_name):
        self.name, self.task = task_name, remembered_task(task_name)
        self.is_graph = hasattr(self.task, "read_story")
        self.values = list(self.task.values or range(12))

    def parts(self, row):
        """Each after those that it needs: names in a graph, and else expressions."""
        if self.is_graph:
            return self.task.read_story(row["text"]).order
        nodes = postorder(self.task.parse(row["expression"]))
        return list(dict.fromkeys(node for node in nodes if node.args))

    def claim(self, row, part, value, link=" = ", form="copied", guesses=None):
        task, shown, guesses = self.task, self.task.show_value(value), guesses or {}
        if self.is_graph:
            return self._graph_claim(task.read_story(row["text"]), part, value, link, form, guesses)
        inner = Expr(part.head, tuple(filled(arg, guesses) for arg in part.args))
        return f"{task.show(inner if form == 'filled in' else part)}{link}{shown}"

    def _graph_claim(self, story, name, value, link, form, guesses):
        formula = story.formulas[name]
        if self.task.values:
            clause = story.setting.clause(name, value)
            return clause if form == "copied" else f"{name}{link}{value == '1'}"
        known = {o: story.formulas[o].head for o in story.operands(name) if story.is_given(o)}
        known |= {o: guesses.get(o, value) for o in story.parts(name)}
        sum_ = story_sum(with_values(formula, known))
        return f"{name} = {sum_}{link}{value}" if form == "filled in" else f"{name}{link}{value}"


def story_sum(formula):
    if not formula.args:
        return str(formula.head)
    operands = (f"({story_sum(arg)})" if arg.args else story_sum(arg) for arg in formula.args)
    return f" {formula.head} ".join(operands)


def filled(tree, values):
    if tree in values:
        return Expr(values[tree])
    return Expr(tree.head, tuple(filled(arg, values) for arg in tree.args))
