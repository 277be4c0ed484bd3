"""This module computes the accuracy of baselines that guess, without solving any problem."""

from collections import Counter, defaultdict

from factor.tasks.task import Item, Task
from factor.tasks.tree import Value

CHANCE = "chance"
COMMONEST = "commonest answer"


class Baselines:
    """An accumulator of baseline accuracies. It takes one problem at a time, and keeps no tree."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._answers: defaultdict[int, Counter[Value]] = defaultdict(Counter)
        self._right: defaultdict[int, Counter[str]] = defaultdict(Counter)

    def add(self, item: Item, depth: int) -> None:
        """Update the counts from which baseline accuracies are computed, with one more problem.

        It counts the problem's true answer, and each guessing heuristic that gives that answer.
        """
        task = self._task.scoped(item.definitions)
        answer = task.evaluate(item.expr)
        self._answers[depth][answer] += 1
        right = self._right[depth]
        for name, guess in task.guesses(item.expr).items():
            right[name] += guess == answer

    def add_label(self, label: str, depth: int) -> None:
        """Count a question's label towards the baseline that always gives the commonest answer."""
        self._answers[depth][label] += 1

    def accuracies(self) -> dict[int, dict[str, float]]:
        """Return the accuracy of each baseline, keyed by depth and then by the baseline's name."""
        return {depth: self._at(depth) for depth in sorted(self._answers)}

    def _at(self, depth: int) -> dict[str, float]:
        """Return the accuracy of each baseline that applies at this depth, keyed by its name."""
        total = self._answers[depth].total()
        values = self._task.values
        is_labelled = depth not in self._right  # labelled questions follow no known distribution
        if is_labelled and self._answers[depth].keys() <= {"yes", "no"}:
            values = ("yes", "no")
        scores = {CHANCE: 1 / len(values)} if values else {}
        commonest = max(self._answers[depth].values())
        # Among a few problems, some answer is always the commonest by chance. So it must beat
        # chance by more than one problem.
        if commonest > total * scores.get(CHANCE, 0) + 1 or (is_labelled and not values):
            scores[COMMONEST] = commonest / total
        return scores | {name: right / total for name, right in self._right.get(depth, {}).items()}
