"""This module turns files of model replies into the attempts of one run."""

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
    """The parsed rows of a file of replies, with the model and agent that they are credited to."""

    file: str
    agent: str
    model: str
    entries: list[InputRow]


@dataclass(frozen=True)
class ProblemIndex:
    """The problems of a run across all its files, and which problem each row belongs to."""

    entries: list[InputRow]  # one for each of the run's problems, in the order of the files
    spellings: list[str]  # for each problem: its text if it is an alternative spelling, or else ""
    placements: list[list[Placement]]  # for each file, and each of its entries

    def told_apart(self, problems: Sequence[Problem]) -> list[Problem]:
        """Return the problems, giving separate ids to different spellings of one expression.

        For example, `not (True)` and `(not True)` would otherwise have the same id.
        """
        return [
            replace(problem, id=digest(problem.id, spelling)[:16]) if spelling else problem
            for problem, spelling in zip(problems, self.spellings, strict=True)
        ]


def agent_names(paths: Sequence[Path]) -> list[str]:
    """Return a unique agent name for each file of replies.

    Try the files' stems, then their full names, then `folder/stem`, and last the stems numbered.
    """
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
    """Split one file's recorded replies into a group for each model and agent named in its rows.

    `keeps_model` means that the user named the model. That name is kept unless the rows name
    several models.
    """
    models, agents = ({getattr(each, key) for each in whole.entries} for key in ("model", "agent"))
    groups: defaultdict[tuple[str, str], list[InputRow]] = defaultdict(list)
    for entry in whole.entries:
        model = whole.model if keeps_model and len(models) == 1 else entry.model or whole.model
        agent = f"{whole.agent}/{entry.agent}" if entry.agent and len(agents) > 1 else whole.agent
        groups[model, agent].append(entry)
    return [replace(whole, model=m, agent=a, entries=each) for (m, a), each in groups.items()]


def index_problems(transcripts: Sequence[Transcript]) -> ProblemIndex:
    """Find the distinct problems in files of replies, and record which one each row answers.

    Rows of different files match whatever their order or notation. But if one file asks both `not
    (True)` and `(not True)`, they count as two problems, although they parse to the same tree. Its
    model saw two questions, and its authors count two.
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
    """Return the entry's expression as the file writes it, in lower case and without spaces."""
    return "".join(entry.written.lower().split())


def make_attempts(
    task: Task, transcript: Transcript, placements: Sequence[Placement], problems: Sequence[Problem]
) -> Iterator[Attempt]:
    """Yield an unjudged `Attempt` for each reply in a transcript.

    `placements` gives each entry's (index in `problems`, repeat number). If any reply in the file
    shows its steps, all are assumed to have been asked for steps, so a bare answer does not count
    as a proof.
    """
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
    """Return whether an entry lists steps, or has a reply that shows steps besides an answer."""
    if entry.steps or entry.reply is None:
        return bool(entry.steps)
    problem = entry.problem
    return kind_of(task, problem.definitions).checker.shows_working(problem.asked, entry.reply.text)
