"""The laws of reading blind, on every kind of problem whose steps are checked."""

import re
from random import Random

import pytest
from checking.claim_writer import HEDGES, LINKS, STRANGE, TASKS, WORDINGS, Writer, filled, story_sum

import factor
from factor.records import ERRORS
from factor.tasks.graph import with_values
from factor.tasks.tree import Expr

pytestmark = pytest.mark.slow

EVERY_TASK = pytest.mark.parametrize("task", TASKS)


class Case:
    """A problem, with a line of honest working for each of its parts."""

    def __init__(self, writer, row, rng):
        self.writer, self.row, self.rng = writer, row, rng
        task, self.parts = writer.task, writer.parts(row)
        if writer.is_graph:
            self.true = task.read_story(row["text"]).values(task.apply)
        else:
            self.true = {part: task.evaluate(part) for part in self.parts}
        self.lines = [self.line(part, self.true[part]) for part in self.parts]
        self.answer = f"The answer is {row['answer']}."

    def line(self, part, value, wording="{}.", link=" = ", form="copied"):
        return wording.format(self.writer.claim(self.row, part, value, link, form, self.true))

    def wrong(self, part):
        return self.rng.choice([v for v in self.writer.values if v != self.true[part]])

    def judged(self, lines):
        return factor.judge(self.row, "\n".join(lines), self.writer.name)

    def coverage(self, lines):
        return self.judged(lines).coverage


def cases(task, count):
    writer, rng = Writer(task), Random(0)
    rows = list(factor.generate(task, depth=f"2-{TASKS[task] + 1}", n=10))
    return [Case(writer, rng.choice(rows), rng) for _ in range(count)]


def how_read(verdict):
    return verdict if verdict in ("unread", "retracted") else "judged"


@EVERY_TASK
def test_changing_a_claimed_value_never_changes_whether_or_how_it_is_read(task):
    seen = set()
    for case in cases(task, 150):
        rng = case.rng
        at = rng.randrange(len(case.parts) - 1)
        part, before = case.parts[at], ["Let us work it out.", *case.lines[:at]]
        style = rng.choice(WORDINGS), rng.choice(LINKS), rng.choice(["copied", "filled in"])
        readings = []
        for value in (case.true[part], case.wrong(part)):
            lines = [*before, case.line(part, value, *style)]
            start, end = len("\n".join([*before, ""])), len("\n".join(lines))
            steps = case.judged([*lines, "", "We go on.", case.answer]).steps
            readings.append({how_read(s.verdict) for s in steps if start <= s.span[0] < end})
        assert readings[0] == readings[1], (case.row["expression"], lines)
        seen.update(readings[0])
    assert seen == {"judged", "unread", "retracted"}


def lines_with_numbers(case, part, link):
    """Return sound lines about a part, with numbers in their formulas and conditions."""
    task, value = case.writer.task, case.true[part]
    if case.writer.is_graph:
        story = task.read_story(case.row["text"])
        rule, operand = story.formulas[part], story.operands(part)[0]
        sum_ = story_sum(with_values(rule, case.true))
        return [
            f"{part}{link}{sum_} = {value}",
            f"{sum_}{link}{value}",
            f"{part} = {story_sum(rule)}{link}{value}",
            f"{part}{link}{value} + 0",
            f"If {operand} is {case.true[operand]}, then {part} is {value}",
            f"If {operand} = {case.true[operand]}, {part} = {sum_} = {value}",
        ]
    done = {each: case.true[each] for each in case.parts[: case.parts.index(part) + 1]}
    sum_ = task.show(Expr(part.head, tuple(filled(arg, done) for arg in part.args)))
    whole = task.show(filled(case.parts[-1], done))
    return [
        f"{sum_}{link}{value}",
        f"{sum_}{link}{value} + 0",
        f"{sum_}{link}{sum_} = {value}",
        f"The expression becomes {whole}",
        f"We have {whole}",
        f"= {whole}",
        f"If {sum_} = {value}, then {whole}",
    ]


@pytest.mark.parametrize("task", [task for task in TASKS if task != "story-logic"])
def test_changing_a_number_in_a_formula_or_condition_never_changes_how_a_line_is_read(task):
    seen = set()
    for case in cases(task, 300):
        rng = case.rng
        at = rng.randrange(len(case.parts) - 1)
        link = rng.choice([*LINKS, " becomes ", *[" = "] * 5])
        line = rng.choice(lines_with_numbers(case, case.parts[at], link))
        line = rng.choice([*WORDINGS, *["{}."] * 20]).format(line)
        number = rng.choice(list(re.finditer(r"\d+", line)))
        other = rng.choice([v for v in case.writer.values if str(v) != number[0]])
        if other == 0 and line[: number.start()].endswith("/ "):
            continue  # a formula with no value cannot be judged
        before = "\n".join(["Let us work it out.", *case.lines[:at], ""])
        readings = []
        for text in (line, f"{line[: number.start()]}{other}{line[number.end() :]}"):
            steps = case.judged([before + text, "", "We go on.", case.answer]).steps
            own = [s for s in steps if len(before) <= s.span[0] < len(before + text)]
            # A formula with no value that neither works anything out nor goes wrong is no step.
            is_equation = re.fullmatch(r"[^=\n]*\d[^=\n]* = [^=\n]*", line) and link == " = "
            reading = {how_read(step.verdict) for step in own}
            readings.append(reading if is_equation else reading - {"judged"})
        assert readings[0] == readings[1], (case.row["expression"], before, line, number, other)
        seen.update(readings[0])
    assert seen == {"judged", "unread", "retracted"}


@EVERY_TASK
def test_adding_another_value_for_a_part_never_raises_coverage(task):
    lowered = 0
    for case in cases(task, 150):
        rng = case.rng
        values = {p: case.true[p] if rng.random() < 0.8 else case.wrong(p) for p in case.parts}
        lines = [case.line(part, value) for part, value in values.items()]
        lines = lines[: rng.randint(1, len(lines))]
        part = rng.choice(case.parts[: len(lines)])
        other = case.wrong(part) if values[part] == case.true[part] else case.true[part]
        more = list(lines)
        wording = rng.choice(["{}."] * 8 + HEDGES + STRANGE)
        more.insert(rng.randint(0, len(lines)), case.line(part, other, wording))
        was, now = case.coverage([*lines, case.answer]), case.coverage([*more, case.answer])
        assert now <= was, (case.row["expression"], lines, more)
        lowered += now < was
    assert lowered > 20


@EVERY_TASK
@pytest.mark.parametrize("regret", ["Wait, no.", "That is wrong.", "Hmm, let me recheck."])
def test_a_change_of_mind_is_a_valid_proof(task, regret):
    for case in cases(task, 10):
        at = case.rng.randrange(len(case.parts) - 1)
        slip = case.line(case.parts[at], case.wrong(case.parts[at]))
        lines = [*case.lines[:at], slip, regret, *case.lines[at:], case.answer]
        judged = case.judged(lines)
        assert judged.valid_proof and judged.steps[at].verdict == "retracted", lines
        # It is the last value that stands, right or wrong.
        relapse = case.judged([*case.lines[: at + 1], regret, slip, case.answer]).steps
        assert relapse[at].verdict == "retracted" and relapse[at + 1].verdict in ERRORS


@EVERY_TASK
def test_offering_every_value_earns_no_more_than_the_answer_alone(task):
    for case, wording in zip(cases(task, len(HEDGES)), HEDGES, strict=True):
        offers = [(part, v) for part in case.parts for v in {case.true[part], case.wrong(part)}]
        lines = [case.line(*offer, wording) for offer in offers]
        assert case.judged([*lines, case.answer]).first_error is None
        assert case.coverage([*lines, case.answer]) == case.coverage([case.answer])


def test_a_question_is_read_blind_too():
    def verdicts(wording, result):
        reply = wording.format(f"3 + 4 = {result}")
        return [how_read(s.verdict) for s in factor.judge("How many?", reply, "questions").steps]

    for wording in WORDINGS:
        assert verdicts(wording, 7) == verdicts(wording, 8), wording


def test_formulas_with_no_value_cannot_be_tried_until_one_fits():
    problem, coincidence = "~(~(~(0*~0)+~(~0+~1))*~(0*~1))", "~~(~0+~1)"
    tries = f"Take ~~(0*~0). Take ~~~(~0+~1). Take {coincidence}. The answer is 1."
    assert not factor.judge(problem, tries, "nested-strict").valid_proof
    assert (
        factor.judge(problem, f"{problem} = {coincidence} = 1", "nested-strict").first_error is None
    )
