"""This study compares solving deep problems whole with solving them as small subproblems.

Both use one model, which was trained on problems up to depth 2.
"""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from factor.catalog.tasks import load_task
from factor.errors import FactorError
from factor.models.local.backend import MOST_TRAINED_TOKENS
from factor.models.spec import parse_address
from factor.paper.studies.context import StudyContext
from factor.paper.studies.measures import NOTES, share
from factor.paper.studies.scales import Scale
from factor.paper.studies.study import Exhibits
from factor.paper.training.folder import read_record
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit
from factor.records import PARSER, REUSED, Attempt
from factor.report.plots import Panel, Plot, Series
from factor.report.tables import Cells, Table
from factor.results.metrics import accuracy
from factor.results.stats import wilson
from factor.tasks.generate import problem_stream
from factor.tasks.task import Item

_TASK = "nested-strict"
_DEPTHS = (*range(3, 13), 16, 20)
_DEEPEST_IN_FULL = 12  # past it a problem has hundreds of pieces, so a tenth as many are asked


def decomposition(context: StudyContext) -> Exhibits:
    """Compare solving each problem in one reply with solving it as a series of subproblems.

    One trained model is tested in both ways, at depths up to 20. Return a table and a plot.
    """
    recipe = _own_recipe(context) if context.models else _usual_recipe(context.scale)
    split = context.split(recipe)
    strict, n = load_task(_TASK), context.scale.n
    problems = [
        item
        for depth in _DEPTHS
        for item in islice(
            problem_stream(strict, depth, context.scale.seed),
            n if depth <= _DEEPEST_IN_FULL else -(-n // 10),
        )
    ]
    whole = context.ask(recipe, problems, _TASK, agent="multistep")
    pieces = context.ask(recipe, problems, _TASK, agent="recursive-chunk2-multistep")

    rows = [_row(depth, whole[depth], pieces[depth], split) for depth in _DEPTHS]
    too_long = context.too_long(recipe, [whole[depth] for depth in _DEPTHS], MOST_TRAINED_TOKENS)
    rows = [row | {"whole_long": long} for row, long in zip(rows, too_long, strict=True)]
    columns = {
        "depth": "depth",
        "n": "n",
        "whole": "whole",
        "whole_valid": "valid",
        "whole_cut": "cut",
        "whole_long": "long",
        "pieces": "in pieces",
        "pieces_valid": "valid",
        "asked": "pieces",
        "piece_accuracy": "right",
        "piece_seen": "seen",
    }
    everything = [attempt for attempts in pieces.values() for attempt in attempts]
    notes = [
        "Accuracy and valid proofs, with the problem worked whole and in pieces. "
        "The parser cuts the pieces, of depth 2 or less. The model works out each and "
        "recombines its own answers; the checker only watches. Then come the pieces in a problem, "
        "the share of them answered rightly, and the share seen in training.",
        _distinct_pieces(everything, split),
        *NOTES.values(),
    ]
    panels = [
        Panel("depth", heading, [_line(rows, f"whole{key}"), _line(rows, f"pieces{key}")])
        for key, heading in (("", "accuracy"), ("_valid", "valid proofs"))
    ]
    title = f"One model trained to depth 2, on {_TASK}"
    return [Table(title, columns, rows, notes), Plot("decomposition", title, panels)]


def _usual_recipe(scale: Scale) -> Recipe:
    """Return the training settings of the model that this study uses if the user names none.

    They are the defaults of `factor train`, or pretrained GPT-2 at the paper's full scale. Both
    oversample problems of depth 1.
    """
    paper_size = scale.recipe("causal", pretrained=True, paper_split=False)
    return paper_size or scale.adjusted(Recipe())


def _own_recipe(context: StudyContext) -> Recipe:
    """Return the training settings of the model that --model names, and record its folder.

    The folder goes into `context.folders`. Raise an error unless it is one finished model, trained
    to write complete solutions of the task `nested` up to depth 2.
    """
    address = parse_address(context.models[0])
    folder = Path(address.name).expanduser()
    record = read_record(folder) if address.provider == "hf" else None
    if record is None or not record.finished or len(context.models) > 1:
        raise FactorError(
            "For this study --model is one finished folder of `factor train`, as hf/PATH. For any "
            f"other model, use: factor run {_TASK} --agent multistep --agent recursive-chunk2"
        )
    recipe = record.recipe
    if (recipe.task, recipe.depth, recipe.stepwise) != ("nested", 2, False) or (
        recipe.kind == "encoder"
    ):
        raise FactorError(
            f"This study needs a model that was taught whole proofs of nested to depth 2, and "
            f"{folder} was not. Train one with: factor train -o DIR"
        )
    context.folders[recipe] = folder
    return recipe


def _row(depth: int, whole: list[Attempt], pieces: list[Attempt], split: DataSplit) -> Cells:
    """Return a table row that compares two ways of solving the problems of one depth.

    `whole` holds attempts made in one reply, and `pieces` those split into subproblems. The row has
    the scores of each, and how often subproblems were right or were in the training data.
    """
    asked = _asked(pieces)
    seen = {question: _is_seen(split, question) for question in dict(asked)}
    row: Cells = {"depth": depth, "n": len(pieces)}
    for name, attempts in (("whole", whole), ("pieces", pieces)):
        correct = sum(bool(accuracy.measure(each)) for each in attempts)
        row[name], row[f"{name}_interval"] = (
            share("accuracy", attempts),
            wilson(correct, len(attempts)),
        )
        row[f"{name}_valid"] = share("valid_proofs", attempts)
        row[f"{name}_cut"] = share("cut", attempts)
    return row | {
        "asked": round(len(asked) / len(pieces)),
        "piece_accuracy": sum(is_right for _, is_right in asked) / len(asked),
        "piece_seen": sum(seen[question] for question, _ in asked) / len(asked),
    }


def _asked(attempts: Sequence[Attempt]) -> list[tuple[str, bool]]:
    """Return (subproblem, whether its answer was right) for each one that the model answered."""
    return [
        (node.question, node.verdict != "local")
        for attempt in attempts
        for node in attempt.nodes
        if node.source not in (PARSER, REUSED) and node.question is not None
    ]


def _is_seen(split: DataSplit, question: str) -> bool:
    """Return whether the expression `question` is one of the training problems."""
    return Item(split.task.parse(question)) in split.seen


def _distinct_pieces(attempts: Sequence[Attempt], split: DataSplit) -> str:
    """Return a table note that counts the subproblems that the model answered correctly.

    It gives the count overall, and for the distinct subproblems that were not in the training data.
    """
    asked = _asked(attempts)
    results = dict(asked)  # the model is greedy, so a question has one reply
    new = [is_right for question, is_right in results.items() if not _is_seen(split, question)]
    return (
        f"In all, {sum(is_right for _, is_right in asked):,} of {len(asked):,} pieces were right. "
        f"Of {len(results):,} distinct ones, {len(results) - len(new):,} were training problems; "
        f"of the other {len(new):,}, {sum(new):,} were right."
    )


def _line(rows: list[Cells], key: str) -> Series:
    """Return a plot line of the rows' column `key` against depth."""
    label = "whole proofs" if key.startswith("whole") else "in pieces of depth 2 or less"
    return Series(label, [(row["depth"], row[key]) for row in rows])
