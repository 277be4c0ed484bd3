"""The studies: their sums on simulated models, and their whole path on barely trained ones."""

import json
from pathlib import Path

import pytest

import factor
from factor.catalog.tasks import load_task
from factor.paper.studies import decomposition, grid, locality, measures
from factor.paper.studies.scales import make_scale
from factor.paper.training.recipe import Recipe
from factor.paper.training.splits import DataSplit
from factor.tasks.proof import reference_steps

pytestmark = pytest.mark.slow

# Every study that trains, and the files that it draws. They run in this order, in one folder.
PLOTS = {
    "classification": ["table-1"],
    "generation": ["table-2", "table-8", "table-9"],
    "proof-analysis": ["figure-3", "figure-4"],
    "polish": ["table-4"],
    "stepwise": ["figure-5"],
    "length": ["table-7", "figure-6"],
    "tokenizer": ["table-10", "table-11"],
    "tree-weight": ["table-12"],
    "decomposition": ["decomposition"],
    "locality": ["locality"],
}


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    pytest.importorskip("lightning")
    return tmp_path_factory.mktemp("studies")


@pytest.fixture
def brief(output, monkeypatch):
    """A barely trained model never stops writing, so its replies are cut short."""
    from factor.models.local.backend import LocalBackend

    monkeypatch.setattr(LocalBackend, "token_cap", lambda *_: 6)
    monkeypatch.setattr(decomposition, "_DEPTHS", (3, 4))
    monkeypatch.setattr(locality, "_DEPTHS", (3,))
    monkeypatch.setattr(locality, "_CAP", 6)
    options = {"output": output, "db": output / "factor.db", "steps": 2, "n": 2, "device": "cpu"}
    return lambda name: factor.study(name, **options)


@pytest.mark.parametrize("name", PLOTS)
def test_a_study_trains_evaluates_and_draws(brief, name):
    done = brief(name)
    page, figures, *plots = done.files
    assert [plot.stem for plot in plots] == PLOTS[name]
    assert all(plot.read_bytes().startswith(b"\x89PNG") for plot in plots)
    assert json.loads(figures.read_text()) == done.to_dict()
    assert "cut to 2 steps" in page.read_text()
    sizes = {row.get("n") for table in done.tables for row in table.rows} - {None}
    assert sizes == {2} or "Each figure is of 2 problems" in page.read_text()
    assert max(map(len, str(done).splitlines())) <= 80


def scripted_reply(task, request):
    """A whole proof to depth 2; at depth 3 the right value alone; deeper, a wrong value alone."""
    question = task.parse(request.expression)
    value = task.show_value(task.evaluate(question))
    steps = [task.show(each) for each in reference_steps(task, question)]
    if question.depth > 2:
        steps = [value if question.depth == 3 else {"0": "1", "1": "0"}[value]]
    if request.role == "work":
        return json.dumps(steps)
    return steps[len(request.steps)] if request.role == "step" else steps[-1]


@pytest.fixture
def scripted(output, monkeypatch):
    """Runs a study on models whose replies are known. It gives the study, and its plots."""
    from factor.models.local.backend import LocalBackend
    from factor.report import drawing

    async def complete(backend, request, key):
        return factor.Reply(scripted_reply(backend.host.task, request))

    monkeypatch.setattr(LocalBackend, "open", factor.Backend.open)
    monkeypatch.setattr(LocalBackend, "complete", complete)
    monkeypatch.setattr(decomposition, "_DEPTHS", (3, 4))
    plots = {}
    monkeypatch.setattr(drawing, "render", lambda plot, _: plots.update({plot.name: plot}) or b"")
    return lambda name: (factor.study(name, output=output, steps=2, n=2, device="cpu"), plots)


# Accuracy and exact match, by depth.
SCRIPTED = {2: (1, 1), 3: (1, 0), 4: (0, 0), 5: (0, 0), 6: (0, 0)}


@pytest.mark.parametrize(
    "name", sorted(PLOTS.keys() - {"proof-analysis", "decomposition", "locality"})
)
def test_the_scores_in_tables_and_plots_are_those_of_the_replies(scripted, name):
    done, plots = scripted(name)
    rows = [row for table in done.tables for row in table.rows if row["n"]]
    assert {3, 4} <= {row.get("depth") for row in rows}
    for row in rows:
        accuracy, exact = SCRIPTED[row.get("depth", 3)]  # rows by length are of depth 3
        assert (row["accuracy"], row.get("exact_match", exact)) == (accuracy, exact)
        if "matching_steps" in row:  # a right value alone matches the last step
            assert (row["matching_steps"] > 0, row["matching_steps"] == 1) == (accuracy, exact)
    for plot in plots.values():
        panel = next(each for each in plot.panels if (each.x, each.y) == ("depth", "accuracy"))
        ours = [point for each in panel.series if each.style == "line" for point in each.points]
        assert ours and all(y == SCRIPTED[depth][0] for depth, y in ours)


def test_the_papers_figures_stand_beside_the_right_rows(scripted):
    done, plots = scripted("polish")
    row = next(row for row in done.tables[0].rows if row["n"] and row["depth"] == 3)
    assert (row["accuracy_paper"], row["matching_steps_paper"]) == (0.598, 0.1654)
    published = [each for each in plots["table-4"].panels[0].series if each.style == "paper"]
    assert [each.points[1] for each in published] == [(3, 0.769), (3, 0.598)]


def test_proofs_that_jump_to_a_value_depart_at_once_and_to_a_lower_depth(scripted):
    done, plots = scripted("proof-analysis")
    kinds, starts = done.tables
    assert [(row["correct"], row["lower"]) for row in kinds.rows] == [(1, 0), (0, 1), (0, 1)]
    assert [row["first"] for row in starts.rows] == [0, 1, 1]
    assert [each.points for each in plots["figure-3"].panels[0].series] == [[], [(0, 1)], [(0, 1)]]


def test_pieces_solve_what_whole_proofs_cannot(scripted):
    done, plots = scripted("decomposition")
    keys = ("whole", "whole_valid", "pieces", "pieces_valid", "piece_accuracy")
    figures = [[row[key] for key in keys] for row in done.tables[0].rows]
    assert figures == [[1, 0, 1, 1, 1], [0, 0, 1, 1, 1]]
    whole, pieces = plots["decomposition"].panels[0].series
    assert (whole.points, pieces.points) == ([(3, 1), (4, 0)], [(3, 1), (4, 1)])


def test_studies_share_models_and_replies(brief, output):
    [model] = brief("proof-analysis").models
    trained = (model / "model.safetensors").stat().st_mtime_ns
    assert model in brief("stepwise").models
    assert (model / "model.safetensors").stat().st_mtime_ns == trained
    [run] = brief("proof-analysis").runs
    assert factor.load(run, db=output / "factor.db").totals[0].calls_sent == 0


def test_a_cut_reply_and_a_proof_too_long_for_the_cap_are_counted_apart(brief):
    table = brief("tokenizer").tables[1]
    rows = {row["depth"]: row for row in table.rows}
    assert (rows[6]["cut"], rows[6]["long"], rows[6]["accuracy"]) == (1, 1, 0)
    assert {"cut", "long"} <= table.columns.keys()


def test_few_shot_takes_any_model_and_flags_the_papers_slip(cli):
    ran = cli("study", "few-shot", "--model", "sim/oracle", "--n", 2, "--json")
    [table] = ran.json["tables"]
    first = table["rows"][0]
    assert (first["depth"], first["exact_match"], "simulated" in first["group"]) == (3, 1, True)
    assert 0.6013 in [row.get("matching_steps_paper") for row in table["rows"]]
    assert "repeats a cell of its Table 12" in " ".join(table["notes"])


def test_failed_calls_end_a_study_and_are_not_scored_as_wrong(cli, monkeypatch):
    async def down(*_):
        raise factor.ServiceError("the server is down")

    monkeypatch.setattr("factor.models.simulated.SimulatedBackend.complete", down)
    ran = cli("study", "few-shot", "--model", "sim/oracle", "--n", 1)
    assert (ran.code, ran.out) == (1, "")
    assert "the server is down" in ran.words


def test_pieces_are_counted_right_and_seen():
    # The pieces: ~(1*(1+0)), then (V+0) with that answer, which is of depth 1.
    options = {"input": ["(~(1*(1+0))+0)"], "agent": "recursive-chunk2-multistep"}
    split = DataSplit(load_task("nested"), Recipe(problems=64))
    for model, right in (("sim/oracle", 1), ("sim/noisy:1", 0)):
        attempts = list(factor.run(model=model, **options).attempts())
        row = decomposition._row(3, attempts, attempts, split)
        assert (row["asked"], row["piece_seen"]) == (2, 0.5)
        assert row["piece_accuracy"] == 1 if right else row["piece_accuracy"] < 1


def test_a_change_is_blamed_only_for_a_clear_loss():
    scores = {"as it is": (1, 1), "a": (1, 0.1), "b": (0.2, 0), "c": (1, 0.97)}
    rows = [{"model": name, "2": shallow, "12": deep} for name, (shallow, deep) in scores.items()]
    clauses = locality._conclusion(rows, 100).split(". ")
    assert [each.split(": ")[1] for each in clauses] == ["a", "b", "c."]
    assert ["fail at depth 12" in clauses[0], "not even learn" in clauses[1]] == [True, True]


def test_draws_give_a_mean_and_a_standard_deviation():
    right, wrong = (
        list(factor.run(model=model, agent="direct", n=4).attempts())
        for model in ("sim/oracle", "sim/noisy:1")
    )
    right = [each for each in right if each.outcome == "correct"]
    for each in wrong:
        each.outcome = "truncated"
    row = measures.scored([right, wrong, right[:2] + wrong[:2]], paper=(0.9,))
    assert (row["accuracy"], row["accuracy_sd"], row["cut"]) == (0.5, 0.5, 0.5)
    assert (row["accuracy_paper"], row["exact_match"]) == (0.9, 0)


def test_the_paper_scale_is_that_of_appendix_a():
    scale = make_scale("paper", None, None)
    recipes = [scale.recipe(kind, pretrained=True) for kind in ("encoder", "seq2seq", "causal")]
    assert [(r.base, r.learning_rate, r.batch_size, r.epochs, r.paper_split) for r in recipes] == [
        ("FacebookAI/roberta-base", 1e-4, 64, 100, True),
        ("google-t5/t5-base", 5e-5, 16, 100, True),
        ("openai-community/gpt2", 5e-5, 16, 100, True),
    ]
    assert [len(set(grid.trials(scale, kind))) for kind in ("encoder", "seq2seq")] == [360, 108]


def test_in_the_small_grid_no_size_goes_with_another():
    rows = [vars(recipe) for recipe in grid.trials(make_scale("small", None, None), "encoder")]
    pairs = [(a, b) for a in grid._SIZES for b in grid._SIZES if a < b]
    assert [grid._pearson(rows, a, b) for a, b in pairs] == pytest.approx([0] * 6)


def test_two_grid_trials_train_on_a_local_ray(output, python):
    brief = ("--trials", "1", "--steps", "2", "--n", "2", "--device", "cpu")
    ran = python("-m", "factor", "study", "grid", "--ray", "local", "--json", *brief)
    assert ran.code == 0, ran.err
    assert "2 of 2 trained" in ran.err
    assert "parameters for" not in ran.err  # which training in that process would have said
    records = [json.loads(Path(each, "training.json").read_text()) for each in ran.json["models"]]
    assert [(r["recipe"]["kind"], r["finished"]) for r in records] == [
        ("encoder", True),
        ("seq2seq", True),
    ]
    assert "repeats the depth-3 and depth-4 rows" in " ".join(ran.json["tables"][-1]["notes"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("polsh", "Did you mean 'polish'"),
        ("polish --ray local", "only for grid"),
        ("polish --model sim/oracle", "only for few-shot and decomposition"),
        ("decomposition --model sim/oracle", "one finished folder"),
        ("grid --trials 0", "--trials must be 1 or more"),
    ],
)
def test_a_bad_option_is_named(cli, arguments, message):
    ran = cli("study", *arguments.split())
    assert ran.code == 2
    assert message in ran.words
