"""One model, trained to depth 2: whole proofs against the same problems in pieces."""

from collections.abc import Sequence
from dataclasses import replace

from factor.analysis.stats import wilson
from factor.records import PARSER, REUSED, Attempt
from factor.studies.findings import Findings, Panel, Plot, Row, Series, Table
from factor.studies.lab import Lab
from factor.studies.measures import CUT_NOTE, share
from factor.symbolic.task import Item
from factor.training.recipe import Recipe
from factor.training.splits import Split

_TASK = "nested-strict"
_DEPTHS = (*range(3, 13), 16, 20)
_PAPER_SIZE = {"base": "openai-community/gpt2", "learning_rate": 5e-5, "epochs": 100}


def decomposition(lab: Lab) -> Findings:
    recipe = Recipe(**_PAPER_SIZE) if lab.scale.is_paper else Recipe()  # type: ignore[arg-type]
    recipe = lab.scale.shortened(recipe)
    model, split = lab.model_of(recipe), lab.split(recipe)
    strict = lab.split(replace(recipe, task=_TASK, problems=1))
    problems = [strict.text(item) for d in _DEPTHS for item in strict.validation(d, lab.scale.n)]
    whole = lab.run(model, _TASK, problems, "multistep")
    pieces = lab.run(model, _TASK, problems, "recursive-chunk2-multistep")

    rows = [_row(depth, whole[depth], pieces[depth], split) for depth in _DEPTHS]
    columns = {
        "depth": "depth",
        "n": "n",
        "whole": "whole: accuracy",
        "whole_valid": "valid proofs",
        "whole_cut": "cut",
        "pieces": "pieces: accuracy",
        "pieces_valid": "valid proofs",
        "asked": "pieces each",
        "piece_accuracy": "right",
        "piece_seen": "seen",
    }
    everything = [attempt for attempts in pieces.values() for attempt in attempts]
    notes = [
        "The parser splits each problem into pieces of depth 2 or less. The model works out every "
        "piece and recombines its own answers; the checker only watches. Of those pieces, `right` "
        "were answered rightly, and `seen` were training problems.",
        _distinct_pieces(everything, split),
        CUT_NOTE,
    ]
    panels = [
        Panel("", "depth", heading, [_line(rows, f"whole{key}"), _line(rows, f"pieces{key}")])
        for key, heading in (("", "accuracy"), ("_valid", "valid proofs"))
    ]
    title = f"One model trained to depth 2, on {_TASK}"
    return [Table(title, columns, rows, notes), Plot("decomposition", title, panels)]


def _row(depth: int, whole: list[Attempt], pieces: list[Attempt], split: Split) -> Row:
    asked = _asked(pieces)
    seen = {question: _is_seen(split, question) for question in dict(asked)}
    row: Row = {"depth": depth, "n": len(pieces)}
    for name, attempts in (("whole", whole), ("pieces", pieces)):
        correct = sum(attempt.outcome == "correct" for attempt in attempts)
        valid = sum(bool(attempt.working and attempt.working.valid_proof) for attempt in attempts)
        row[name], row[f"{name}_interval"] = correct / len(attempts), wilson(correct, len(attempts))
        row[f"{name}_valid"], row[f"{name}_cut"] = valid / len(attempts), share("cut", attempts)
    return row | {
        "asked": round(len(asked) / len(pieces)),
        "piece_accuracy": sum(is_right for _, is_right in asked) / len(asked),
        "piece_seen": sum(seen[question] for question, _ in asked) / len(asked),
    }


def _asked(attempts: Sequence[Attempt]) -> list[tuple[str, bool]]:
    """Each question that the model answered, and whether it was right about that question."""
    return [
        (node.question, node.verdict != "local")
        for attempt in attempts
        for node in attempt.nodes
        if node.source not in (PARSER, REUSED) and node.question is not None
    ]


def _is_seen(split: Split, question: str) -> bool:
    return Item(split.task.parse(question)) in split.seen


def _distinct_pieces(attempts: Sequence[Attempt], split: Split) -> str:
    asked = _asked(attempts)
    results = dict(asked)  # the model is greedy, so a question has one reply
    new = [is_right for question, is_right in results.items() if not _is_seen(split, question)]
    return (
        f"In all, {sum(is_right for _, is_right in asked):,} of {len(asked):,} pieces were right. "
        f"Of {len(results):,} distinct ones, {len(results) - len(new):,} were training problems; "
        f"of the other {len(new):,}, {sum(new):,} were right."
    )


def _line(rows: list[Row], key: str) -> Series:
    label = "whole proofs" if key.startswith("whole") else "in pieces of depth 2 or less"
    return Series(label, [(row["depth"], row[key]) for row in rows])
