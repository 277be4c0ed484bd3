"""What can be scored on a set of problems without working any of them out."""

from collections import Counter, defaultdict

from factor.tasks.task import Item, Task
from factor.tasks.tree import Value

CHANCE = "chance"
COMMONEST = "commonest answer"


class Baselines:
    """Fed a problem at a time, so that no tree need be kept."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._answers: defaultdict[int, Counter[Value]] = defaultdict(Counter)
        self._right: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def add(self, item: Item, depth: int) -> None:
        task = self._task.scoped(item.definitions)
        answer = task.evaluate(item.expr)
        self._answers[depth][answer] += 1
        right = self._right[depth]
        for name, guess in task.guesses(item.expr).items():
            right[name] += guess == answer

    def add_label(self, label: str, depth: int) -> None:
        self._answers[depth][label] += 1

    def accuracies(self) -> dict[int, dict[str, float]]:
        return {depth: self._at(depth) for depth in sorted(self._answers)}

    def _at(self, depth: int) -> dict[str, float]:
        total = self._answers[depth].total()
        values = self._task.values
        is_labelled = depth not in self._right  # and so not drawn from any known distribution
        if is_labelled and self._answers[depth].keys() <= {"yes", "no"}:
            values = ("yes", "no")
        scores = {CHANCE: 1 / len(values)} if values else {}
        commonest = max(self._answers[depth].values())
        # Among a few problems some answer is always the commonest, if only by one.
        if commonest > total * scores.get(CHANCE, 0) + 1 or (is_labelled and not values):
            scores[COMMONEST] = commonest / total
        return scores | {name: right / total for name, right in self._right.get(depth, {}).items()}
