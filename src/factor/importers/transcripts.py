"""Files of replies as the attempts of one run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from factor.importers.entries import InputRow
from factor.kinds import kind_of
from factor.records import UNFINISHED, Attempt, Node, Problem, Role, Usage, digest
from factor.tasks.task import Task

Placement = tuple[int, int]  # a problem's position in the run, and which repeat of it this is


@dataclass(frozen=True)
class Transcript:
    file: str
    agent: str
    model: str
    entries: list[InputRow]


@dataclass(frozen=True)
class ProblemIndex:
    entries: list[InputRow]  # one for each of the run's problems, in the order of the files
    spellings: list[str]  # of each, where it is one of several ways in which a file writes its tree
    placements: list[list[Placement]]  # for each file, and each of its entries

    def told_apart(self, problems: Sequence[Problem]) -> list[Problem]:
        return [
            replace(problem, id=digest(problem.id, spelling)[:16]) if spelling else problem
            for problem, spelling in zip(problems, self.spellings, strict=True)
        ]


def agent_names(paths: Sequence[Path]) -> list[str]:
    """The shortest of stem, name and folder that tells the files apart; and else a number."""
    options = [
        [
            "stdin" if path == Path("-") else Path(path.name.removesuffix(".gz")).stem
            for path in paths
        ],
        [path.name for path in paths],
        [f"{path.parent.name}/{path.stem}" for path in paths],
    ]
    options.append([f"{name}-{number}" for number, name in enumerate(options[0], 1)])
    return next(names for names in options if len(set(names)) == len(names))


def by_author(whole: Transcript, *, keeps_model: bool) -> list[Transcript]:
    """A file whose rows name several models or agents, as a transcript for each.

    With `keeps_model`, the user has named the model, which stands unless the rows name several.
    """
    models, agents = ({getattr(each, key) for each in whole.entries} for key in ("model", "agent"))
    groups: defaultdict[tuple[str, str], list[InputRow]] = defaultdict(list)
    for entry in whole.entries:
        model = whole.model if keeps_model and len(models) == 1 else entry.model or whole.model
        agent = f"{whole.agent}/{entry.agent}" if entry.agent and len(agents) > 1 else whole.agent
        groups[model, agent].append(entry)
    return [replace(whole, model=m, agent=a, entries=each) for (m, a), each in groups.items()]


def index_problems(transcripts: Sequence[Transcript]) -> ProblemIndex:
    """Rows are paired by problem, whatever their order or notation.

    Where one file asks both `not (True)` and `(not True)`, its model saw two questions, and its
    authors count two. So do we, though they are one tree.
    """
    ways: defaultdict[Problem, set[str]] = defaultdict(set)
    for transcript in transcripts:
        own: defaultdict[Problem, set[str]] = defaultdict(set)
        for entry in transcript.entries:
            own[entry.problem].add(_spelling(entry))
        for problem, spellings in own.items():
            ways[problem] |= spellings if len(spellings) > 1 else set()

    positions: dict[tuple[Problem, str, int], int] = {}
    firsts: list[InputRow] = []
    placements: list[list[Placement]] = []
    for transcript in transcripts:
        placements.append([])
        seen: Counter[tuple[Problem, str]] = Counter()
        for entry in transcript.entries:
            spelling, known = _spelling(entry), ways[entry.problem]
            spelt = (
                entry.problem,
                spelling if spelling in known and spelling != min(known) else "",
            )
            # A row that comes again keeps a place of its own, so that exports match the file.
            duplicate, repeat = (0, seen[spelt]) if entry.is_epoch else (seen[spelt], 0)
            seen[spelt] += 1
            if (key := (*spelt, duplicate)) not in positions:
                positions[key] = len(firsts)
                firsts.append(entry)
            placements[-1].append((positions[key], repeat))
    return ProblemIndex(firsts, [key[1] for key in positions], placements)


def _spelling(entry: InputRow) -> str:
    return "".join(entry.written.lower().split())


def make_attempts(
    task: Task, transcript: Transcript, placements: Sequence[Placement], problems: Sequence[Problem]
) -> Iterator[Attempt]:
    """If any reply of a file has working, all were meant to, so a bare answer is no proof."""
    is_worked = any(_has_working(task, entry) for entry in transcript.entries)
    for entry, (position, repeat) in zip(transcript.entries, placements, strict=True):
        problem, reply = problems[position], entry.reply
        attempt = Attempt(problem, transcript.model, transcript.agent, position, repeat=repeat)
        attempt.origin = f"{transcript.file}, {entry.place}"
        attempt.method, attempt.listed_steps = "proof" if is_worked else "answer", entry.steps
        role: Role = "work" if is_worked else "answer"
        node = Node(
            0, None, role, transcript.model, problem.expression or problem.text, worked=is_worked
        )
        if reply is None:
            node.finish = None
            attempt.stopped, attempt.reason = "error", "the file says that the call failed"
        else:
            node.reply, node.finish, node.thinking = reply.text, reply.finish, reply.thinking
            tokens = (reply.tokens_in, reply.tokens_out, reply.tokens_thinking)
            attempt.usage = Usage(1, *tokens, cost=reply.cost)
            if entry.ending is not None:
                attempt.stopped, attempt.reason = entry.ending
            elif reply.finish in UNFINISHED:
                attempt.stopped, reason = UNFINISHED[reply.finish]
                attempt.reason = f"the file says that {reason}"
            if attempt.stopped == "truncated":
                node.finish = "length"
        attempt.nodes = (node,)
        yield attempt


def _has_working(task: Task, entry: InputRow) -> bool:
    if entry.steps or entry.reply is None:
        return bool(entry.steps)
    problem = entry.problem
    return kind_of(task, problem.definitions).checker.shows_working(problem.asked, entry.reply.text)
