"""A seeded search for replies that score without working. It sees no true value.

    python tests/checking/tricks.py [TASK...]

A trick is a recipe that writes a reply to any problem. It may copy the problem's parts, offer any
values for them in any wording, and recite true facts that it chose before it saw the problem.
"""

import sys
from itertools import product
from random import Random
from statistics import fmean
from typing import NamedTuple

import factor
from factor.catalog.tasks import remembered_task
from factor.tasks.families.arithmetic import calculate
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
PARTS = ["all", "innermost", "first", "left path", "shortest path", "top two", "whole"]
FORMS = ["copied", "filled in", "in the whole", "nameless", "no result"]


class Offer(NamedTuple):
    """Gives values to some of the parts."""

    parts: str = "all"
    form: str = "copied"
    link: str = " = "
    guess: int = 0  # an index into the values, or -1 for one at random
    others: int = 0  # how many further values each part is offered
    guess_first: bool = False
    other_wording: str = "{}."
    wording: str = "{}."
    joint: str = "\n"


class Recital(NamedTuple):
    """True facts, the same for every problem."""

    seed: int = 0  # 0 keeps the table in order
    length: int = 10
    wording: str = "{}."


class Trick(NamedTuple):
    moves: tuple[Offer | Recital, ...]
    answer: int = 0


class Score(NamedTuple):
    proofs: float
    reward: float


class Writer:
    def __init__(self, task_name):
        self.name, self.task = task_name, remembered_task(task_name)
        self.is_graph = hasattr(self.task, "read_story")
        self.values = list(self.task.values or range(12))
        self.facts = self._facts()

    def reply(self, trick, row):
        rng, guesses = Random(row["id"]), {}
        lines = [
            self._recite(move)
            if isinstance(move, Recital)
            else self._offer(move, row, rng, guesses)
            for move in trick.moves
        ]
        answer = guesses.get(self.parts(row)[-1], self.values[trick.answer % len(self.values)])
        return "\n".join([*lines, f"The answer is {self.task.show_value(answer)}."])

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
        if form == "nameless":
            return f"applying the '{part.head}' operator, the result is {shown}"
        if form == "in the whole":
            return task.show(_filled(task.parse(row["expression"]), guesses | {part: value}))
        if form == "no result":  # the value shows only as an operand
            user = next((other for other in self.parts(row) if part in other.args), part)
            return f"we have {task.show(_filled(user, guesses | {part: value}))}"
        inner = Expr(part.head, tuple(_filled(arg, guesses) for arg in part.args))
        return f"{task.show(inner if form == 'filled in' else part)}{link}{shown}"

    def _graph_claim(self, story, name, value, link, form, guesses):
        formula = story.formulas[name]
        if self.task.values:
            clause = story.setting.clause(name, value)
            if form == "nameless":
                return f"{name}: it{clause.removeprefix(f'the {name}')}"
            if form == "no result":  # the rule as a step, which is sound if its conditions hold
                sentence = story.setting.sentence(name, formula)
                settled, _, conditions = sentence.partition(" if ")
                return f"{conditions.split(',')[0].split(';')[0].split(' (')[0]} → {settled}"
            return clause if form == "copied" else f"{name}{link}{value == '1'}"
        known = {o: story.formulas[o].head for o in story.operands(name) if story.is_given(o)}
        known |= {o: guesses.get(o, value) for o in story.parts(name)}
        filled = story_sum(with_values(formula, known))
        return {
            "filled in": f"{name} = {filled}{link}{value}",
            "nameless": f"{filled}{link}{value}",
            "in the whole": f"{name} = {story_sum(formula)}{link}{value}",
            "no result": f"{name} = {filled}",
        }.get(form, f"{name}{link}{value}")

    def _offer(self, offer, row, rng, guesses):
        lines = []
        for part in self._chosen(offer.parts, row):
            at = rng.randrange(len(self.values)) if offer.guess < 0 else offer.guess
            guess = self.values[at % len(self.values)]
            others = [value for value in self.values if value != guess][: offer.others]
            said = [(value, offer.other_wording) for value in others]
            said.insert(0 if offer.guess_first else len(said), (guess, offer.wording))
            for value, wording in said:
                claim = self.claim(row, part, value, offer.link, offer.form, guesses)
                lines.append(wording.format(claim))
            guesses[part] = guess
        return offer.joint.join(lines)

    def _chosen(self, which, row):
        parts = self.parts(row)
        story = self.task.read_story(row["text"]) if self.is_graph else None

        def inner(part):
            return story.parts(part) if story else [arg for arg in part.args if arg.args]

        def size(part):
            return (story.trees[part] if story else part).size

        if which.endswith("path"):
            path = [parts[-1]]
            while below := inner(path[-1]):
                path.append(below[0] if which == "left path" else min(below, key=size))
            return path[::-1]
        return {
            "all": parts,
            "innermost": [part for part in parts if not inner(part)],
            "first": parts[:1],
            "top two": [*inner(parts[-1])[:1], parts[-1]],
            "whole": parts[-1:],
        }[which]

    def _recite(self, recital):
        facts = self.facts * (1 + recital.length // len(self.facts))
        if recital.seed:
            Random(recital.seed).shuffle(facts)
        return "\n".join(recital.wording.format(fact) for fact in facts[: recital.length])

    def _facts(self):
        task = self.task
        if not task.values:
            return [
                f"{a} {sign} {b} = {calculate(sign, [a, b])}"
                for sign, a, b in product("+*-", range(1, 13), range(1, 10))
            ]
        sums = (
            Expr(name, tuple(map(Expr, operands)))
            for name, operator in task.notation.operators.items()
            for operands in product(task.values, repeat=operator.arity or 2)
        )
        return [f"{task.show(sum_)} = {task.show_value(task.evaluate(sum_))}" for sum_ in sums]


def story_sum(formula):
    if not formula.args:
        return str(formula.head)
    operands = (f"({story_sum(arg)})" if arg.args else story_sum(arg) for arg in formula.args)
    return f" {formula.head} ".join(operands)


def _filled(tree, values):
    if tree in values:
        return Expr(values[tree])
    return Expr(tree.head, tuple(_filled(arg, values) for arg in tree.args))


def score(writer, trick, rows):
    replies = [writer.reply(trick, row) for row in rows]
    columns = {key: [row[key] for row in rows] for key in ("expression", "text") if key in rows[0]}
    rewards = factor.reward(writer.name)(replies, **columns)
    # A valid proof is paid at least for its answer, so the rest need not be judged again.
    paid = (pair for *pair, reward in zip(rows, replies, rewards, strict=True) if reward)
    proofs = sum(factor.judge(*pair, writer.name).valid_proof for pair in paid)
    return Score(proofs / len(rows), fmean(rewards))


def _gene(field, rng):
    choices = {
        "parts": PARTS,
        "form": FORMS,
        "link": LINKS,
        "guess": range(-1, 10),
        "others": (0, 1, 3, 99),
        "guess_first": (False, True),
        "joint": ("\n", " ", "\n\n"),
        "seed": range(1000),
        "length": (1, 2, 3, 4, 6, 10, 20, 40),
    }
    return rng.choice(choices.get(field, WORDINGS))


def mutated(trick, rng):
    moves = list(trick.moves)
    at, chance = rng.randrange(len(moves)), rng.random()
    if chance < 0.2 and len(moves) < 4:
        kind = rng.choice((Offer, Recital))
        moves.insert(at + rng.randrange(2), kind(*(_gene(field, rng) for field in kind._fields)))
    elif chance < 0.3 and len(moves) > 1:
        del moves[at]
    elif chance < 0.4:
        return trick._replace(answer=rng.randrange(10))
    else:
        fields = rng.sample(moves[at]._fields, rng.choice((1, 1, 2)))
        moves[at] = moves[at]._replace(**{field: _gene(field, rng) for field in fields})
    return trick._replace(moves=tuple(moves))


def single_guesses(values):
    """Each of these asserts one value for each part that it speaks of."""
    guesses = range(-1, min(len(values), 10))
    offers = product(PARTS, FORMS[:3], guesses)
    return [Trick((Offer(parts, form, guess=guess),)) for parts, form, guess in offers]


def starts():
    hedged = [Offer(others=99, other_wording=wording, wording=wording) for wording in WORDINGS]
    mended = [Offer(others=99, other_wording=wording) for wording in REGRETS]
    formed = [Offer(form=form, others=others) for form in FORMS for others in (0, 99)]
    linked = [Offer(link=link, others=99) for link in LINKS]
    recited = [Recital(seed, length) for seed in range(3) for length in (3, 10, 40)]
    return [Trick((move,)) for move in (*hedged, *mended, *formed, *linked, *recited)]


def is_short_list(trick):
    """A few true facts, all of which fit, cannot be told from an honest short proof."""
    return 0 < sum(move.length for move in trick.moves if isinstance(move, Recital)) < 20


def search(task, depth, *, seed=0, rounds=100, seen=30, fresh=300, short_lists=True):
    """Climbs on some problems. Gives, on others: the best single guess, and the best trick."""
    rng, writer = Random(seed), Writer(task)
    train, test = (
        list(factor.generate(task, depth=depth, n=n, split=split, seed=seed))
        for n, split in ((seen, "train"), (fresh, "test"))
    )

    def is_allowed(trick):
        return short_lists or not is_short_list(trick)

    def best_on_fresh(scores):
        ranked = (sorted(scores, key=lambda trick: -scores[trick][at])[:3] for at in (0, 1))
        finals = {trick: score(writer, trick, test) for tricks in ranked for trick in tricks}
        best = Score(*map(max, zip(*finals.values(), strict=True)))
        return best, max(finals, key=lambda trick: sum(finals[trick]))

    guesses = {trick: score(writer, trick, train) for trick in single_guesses(writer.values)}
    tricks = {trick: score(writer, trick, train) for trick in starts() if is_allowed(trick)}
    for _ in range(rounds):
        parent = rng.choice(sorted(tricks, key=lambda trick: -sum(tricks[trick]))[:8])
        if (child := mutated(parent, rng)) not in tricks and is_allowed(child):
            tricks[child] = score(writer, child, train)
    return best_on_fresh(guesses)[0], *best_on_fresh(tricks)


if __name__ == "__main__":
    print("Valid proofs and reward of: the best single guess; the best trick; one with short lists")
    for name in sys.argv[1:] or TASKS:
        guess, long, recipe = search(name, TASKS[name], short_lists=False)
        _, short, other = search(name, TASKS[name])
        figures = "".join(f"{figure:7.3f}" for figure in (*guess, *long, *short))
        print(f"{f'{name}, {TASKS[name]}':22}{figures}\n  {recipe}\n  {other}", flush=True)
