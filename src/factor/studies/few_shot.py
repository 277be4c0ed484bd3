"""The paper's prompt on any model: Table 14."""

from factor.api.options import model_specs
from factor.studies import paper
from factor.studies.findings import Findings
from factor.studies.lab import Lab
from factor.studies.measures import score_plot, score_table, scored

_DEPTHS = (3, 4, 5, 6)


def few_shot(lab: Lab) -> Findings:
    split = lab.split(lab.scale.main_recipe())
    n = lab.scale.few_shot_n
    problems = [split.text(item) for depth in _DEPTHS for item in split.validation(depth, n)]
    rows = []
    for model in lab.models or model_specs(None):
        by_depth = lab.prompt(model, problems, "paper")
        attempts = [attempt for each in by_depth.values() for attempt in each]
        flags = sorted({flag for attempt in attempts for flag in attempt.flags})
        group = attempts[0].model + (f" ({', '.join(flags)})" if flags else "")
        rows += [{"group": group, "depth": depth} | scored([by_depth[depth]]) for depth in _DEPTHS]
    for name, figures in paper.TABLE_14.items():
        rows += [{"group": name, "depth": depth} | scored([], figures[depth]) for depth in _DEPTHS]
    title = "Table 14: eight worked examples, and no training"
    table = score_table(title, rows, [paper.TABLE_14_DOUBT])
    return [table, score_plot("table-14", table)]
