"""Judges each call of an attempt, and traces a failure to the call where it began."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from factor.checking.blame import blame, call_errors
from factor.checking.grounding.steps import judge_step
from factor.checking.pieces import read_split
from factor.errors import excerpt
from factor.records import ORACLE, PARSER, REUSED, Attempt, Node, Step, Working, first_error
from factor.records.copies import copied
from factor.tasks.splits import HOLE, fill, parser_split, recombined, show_split
from factor.tasks.task import Task
from factor.tasks.tree import Expr

CheckReply = Callable[[Node], Working]


def judge_tree(task: Task, attempt: Attempt, check_reply: CheckReply) -> None:
    """Give a verdict to each model call of an attempt, replacing its nodes with judged copies.

    If the attempt split its problem into a tree of calls, also set its checked reasoning steps, its
    error counts and the call to blame.
    """
    if attempt.method == "steps" or attempt.given:
        return  # steps are judged as a proof
    tree = _Tree(task, attempt.nodes)
    attempt.nodes = tree.nodes
    for node in tree.nodes:
        tree.give_verdict(node)
    if attempt.method != "tree" or attempt.outcome == "error":
        return
    steps, is_sound = tree.steps(check_reply)
    is_right = attempt.outcome == "correct"
    attempt.working = Working(tuple(steps), first_error(steps), is_sound and is_right)
    attempt.call_errors = call_errors(tree.nodes, tree.changed_the_value)
    if not is_right:
        blame(attempt, tree.sequel.get(None), tree.suspects, tree.spoils_alone)


class _Tree:
    """Holds the calls of an attempt that split its problem, with the true value for each call.

    A split has *parts* (subquestions) and a *frame* (an expression with holes for their values).
    Lists are indexed by node id, and filled in passes, so that depth costs no recursion.
    """

    def __init__(self, task: Task, nodes: tuple[Node, ...]) -> None:
        self.task = task
        self.nodes = tuple(map(copied, nodes))
        self.parts: dict[int | None, list[Node]] = {}
        # By parent id: the call that evaluates the split's frame, once its holes are filled.
        self.sequel: dict[int | None, Node] = {}
        for node in self.nodes:
            node.verdict = node.expected = None
            if node.part is None:
                self.sequel[node.parent] = node
            else:
                self.parts.setdefault(node.parent, []).append(node)
        self.true: list[str | None] = [None] * len(nodes)  # the value of each node's own question
        self.split_steps: dict[int, Step] = {}
        self.changed: set[int] = set()  # splits that changed the value
        self._values: dict[str, str | None] = {}
        for node in self._children_first():
            self.true[node.id] = self._true_value(node)
            self._take_value(node)
        # Each node's value if the answers that it depends on had been right.
        self.wanted = list(self.true)
        for node in self.nodes:
            if node.part is None and node.parent is not None:
                self.wanted[node.id] = self.wanted[node.parent]

    def give_verdict(self, node: Node) -> None:
        """Set a call's verdict: "right", "local" (its own error) or "inherited" (another's)."""
        true = self.true[node.id]
        if node.finish is None or node.role == "step":
            return
        if node.role == "split":
            self._judge_split(node)
        elif node.source != REUSED and true is not None and node.value != true:
            node.verdict, node.expected = "local", true
        elif node.value is None or node.value != self.wanted[node.id]:
            node.verdict, node.expected = "inherited", self.wanted[node.id]
        else:
            node.verdict = "right"

    def steps(self, check_reply: CheckReply) -> tuple[list[Step], bool]:
        """Return the calls as judged steps, in order, and whether all of them are sound.

        `check_reply` checks the reasoning inside one call's reply.
        """
        steps, is_sound = [], True
        for node in self.nodes:
            if node.role == "split":
                step = self.split_steps.get(node.id)
            elif node.source == REUSED or node.role == "step":
                continue
            else:
                step = self._piece_step(node)
            if node.worked and node.question is not None:
                working = check_reply(node)
                node.steps = working.steps
                is_sound &= bool(working.valid_proof)
                if step and step.verdict == "valid" and working.first_error is not None:
                    step = replace(working.steps[working.first_error], text=step.text, span=None)
            if step is not None:
                steps.append(step)
                is_sound &= step.verdict == "valid"
        return steps, is_sound

    def changed_the_value(self, node: Node) -> bool:
        """Return whether the call made an error of its own that changed its question's value."""
        return node.id in self.changed if node.role == "split" else node.verdict == "local"

    def suspects(self, node: Node) -> list[Node]:
        """Return the calls that may have caused this call's wrong value; none if it is at fault.

        If the call split its question correctly, these are the wrongly answered subquestions if
        they change the result, and otherwise the call that combines them. For a reused answer, it
        is the original call.
        """
        if node.same_as is not None:
            return [self.nodes[node.same_as]]
        if node.role != "split" or node.id in self.changed:
            return []
        parts = self.parts.get(node.id, [])
        wrong = [part for part in parts if part.value != self.true[part.id]]
        if wrong and self._filled_value(node, [p.value for p in parts]) != self.true[node.id]:
            return wrong
        return [self.sequel[node.id]] if node.id in self.sequel else []

    def spoils_alone(self, suspect: Node) -> bool:
        """Return whether this subquestion's answer, on its own, makes its parent wrong."""
        split, parts = self.nodes[suspect.parent or 0], self.parts[suspect.parent]
        alone = [part.value if part is suspect else self.true[part.id] for part in parts]
        return self._filled_value(split, alone) != self.true[split.id]

    def _children_first(self) -> Iterator[Node]:
        """Yield the nodes in post-order, so a shared question comes before any reuse of it."""
        open_nodes: list[Node] = []
        for node in self.nodes:
            while open_nodes and open_nodes[-1].id != node.parent:
                yield open_nodes.pop()
            open_nodes.append(node)
        yield from reversed(open_nodes)

    def _take_value(self, node: Node) -> None:
        """Fill in the answer of a call that split its question or reused an earlier answer.

        The answer comes from the calls that actually worked it out.
        """
        if node.same_as is not None:
            node.value = self.nodes[node.same_as].value
        elif node.id in self.sequel:
            node.value = self.sequel[node.id].value
        elif node.frame is not None:  # filling its holes may have left a bare value
            filled = self._filled(node, [part.value for part in self.parts.get(node.id, [])])
            node.value = self.task.show(filled) if filled and not filled.args else None

    def _true_value(self, node: Node) -> str | None:
        """Return the correct value of the node's question as text, or None if it has none."""
        if node.same_as is not None:
            return self.true[node.same_as]
        if node.question is None:
            parts = self.parts.get(node.id, [])
            return self._filled_value(node, [self.true[part.id] for part in parts])
        if node.question not in self._values:
            self._values[node.question] = self._value(self.task.try_parse(node.question))
        return self._values[node.question]

    def _filled(self, split: Node, values: list[str | None]) -> Expr | None:
        """Return the expression left after a split, with the subquestions' answers put in.

        `values` are those answers. Return None unless there is one for each placeholder.
        """
        texts = [value for value in values if value is not None]
        if split.frame is None or split.frame.count(HOLE) != len(texts):
            return None
        return fill(self.task, split.frame, texts)

    def _filled_value(self, split: Node, values: list[str | None]) -> str | None:
        """Put subquestions' answers (`values`) into the split expression, and evaluate it.

        Return the result as text, or None if an answer is missing or the result is undefined.
        """
        return self._value(self._filled(split, values))

    def _value(self, expr: Expr | None) -> str | None:
        """Return the expression's value as text, or None if it is missing or undefined."""
        value = None if expr is None else self.task.try_evaluate(expr)
        return None if value is None else self.task.show_value(value)

    def _judge_split(self, node: Node) -> None:
        """Judge a model call that split a question into subquestions, and store the verdict.

        The split is right if its pieces, put back together, give the question or a valid step from
        that question. It is also stored as a reasoning step.
        """
        node.verdict = "right"
        if node.source in (PARSER, ORACLE) or node.question is None:
            return
        task = self.task
        question = task.parse(node.question)
        split = None if node.failure else read_split(task, node.reply)
        if split is None:
            step = Step(f"{node.question} → {excerpt(node.reply)}", "ill-formed", note=node.failure)
        else:
            whole = recombined(task, split)
            step = judge_step(task, question, whole, f"{node.question} → {show_split(task, split)}")
            if self._value(whole) != self.true[node.id]:
                self.changed.add(node.id)
        if step.verdict in ("repeat", "valid"):
            step = Step(step.text, "valid")
        else:
            node.verdict, node.expected = "local", show_split(task, parser_split(task, question))
            step = replace(step, expected=node.expected)
        self.split_steps[node.id] = step

    def _piece_step(self, node: Node) -> Step:
        """Return a judged step, `question = value`, for a call that answered one subquestion."""
        true = self.true[node.id]
        asked = f"{node.text}" if node.text else f"{node.question} ="
        if node.value is None:
            text = f"{asked} {excerpt(node.reply)}"
            return Step(text, "ill-formed", expected=true, note=node.failure)
        text = f"{asked} {node.value}"
        if node.value == true:
            return Step(text, "valid", self.task.operations(self.task.parse(node.question or "")))
        note = f"{excerpt(node.question or '')} is {excerpt(true or 'undefined')}, not {node.value}"
        return Step(text, "miscalculated", expected=f"{asked} {true}", note=note)
