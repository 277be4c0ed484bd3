"""This study runs the paper's few-shot prompt on any model, as in its Table 14."""

from factor.options.models import model_specs
from factor.paper.studies import published
from factor.paper.studies.context import StudyContext
from factor.paper.studies.measures import score_plot, score_table, scored
from factor.paper.studies.study import Exhibits

_DEPTHS = (3, 4, 5, 6)


def few_shot(context: StudyContext) -> Exhibits:
    """Evaluate each model with the paper's prompt at depths 3 to 6. Return Table 14 and a plot."""
    split = context.split(context.scale.main_recipe())
    n = context.scale.few_shot_n
    problems = [split.text(item) for depth in _DEPTHS for item in split.validation(depth, n)]
    rows = []
    for model in context.models or model_specs(None):
        by_depth = context.prompt(model, problems, "paper")
        attempts = [attempt for each in by_depth.values() for attempt in each]
        flags = sorted({flag for attempt in attempts for flag in attempt.flags})
        group = attempts[0].model + (f" ({', '.join(flags)})" if flags else "")
        rows += [{"group": group, "depth": depth} | scored([by_depth[depth]]) for depth in _DEPTHS]
    for name, figures in published.TABLE_14.items():
        rows += [{"group": name, "depth": depth} | scored([], figures[depth]) for depth in _DEPTHS]
    title = "Table 14: eight worked examples, and no training"
    table = score_table(title, rows, [published.TABLE_14_CAVEAT])
    return [table, score_plot("table-14", table)]
