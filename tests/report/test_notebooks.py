"""Results as tables of data, as figures, and as a notebook shows them."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import factor

pytestmark = pytest.mark.slow

NOTEBOOK = Path(__file__).parents[2] / "docs" / "example.ipynb"
SWEEP = {"model": ["a=sim/noisy:0.2", "b=sim/oracle"], "agent": ["direct", "recursive"], "n": 3}
SWEEP |= {"depth": "1-2", "k": [0, 1, 4], "seed": [0, 1]}


def test_the_example_runs_in_a_real_kernel():
    notebook = NotebookClient(nbformat.read(NOTEBOOK, 4), timeout=120).execute()
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", ())]
    shown = [each.data for each in outputs if each.output_type == "execute_result"]
    assert len(shown) == sum(cell.cell_type == "code" for cell in notebook.cells)
    assert all(each.keys() & {"text/html", "image/png"} for each in shown)
    pages = "".join(each.get("text/html", "") for each in shown)
    assert all(words in pages for words in ("best baseline", "to blame", "first wrong step"))


@pytest.mark.parametrize("what", ["rows", "totals", "attempts", "calls"])
def test_frames_are_flat_and_agree(what):
    result = factor.run(**SWEEP)
    frame = result.to_pandas(what)
    assert {"model", "agent", "k", "seed", "tokens_thinking"} <= set(frame)
    assert not frame.map(lambda cell: isinstance(cell, list | tuple | dict)).any(axis=None)
    tokens = frame.groupby(["model", "agent", "k"])["tokens_in"].sum()
    assert dict(tokens) == {(r.model, r.agent, r.k): r.tokens_in for r in result.totals}
    if what == "attempts":
        by_seed = frame.query("model == 'a' and agent == 'direct' and k == 0").groupby("seed")
        assert list(by_seed["correct"].mean()) == list(result.totals[0].by_seed.values())


def test_a_sweep_has_a_panel_for_each_model_and_k():
    result = factor.run(**SWEEP)
    panels = result.plot().axes
    assert [each.get_title("left") for each in panels] == [
        f"{model} (simulated), k = {k}" for model in "ab" for k in (0, 1, 4)
    ]
    (line,) = (each for each in panels[1].lines if each.get_label() == "recursive")
    rows = [r for r in result.rows if (r.model, r.agent, r.k) == ("a", "recursive", 1)]
    assert list(line.get_ydata()) == [each.accuracy for each in rows]
    assert [list(each.get_xticks()) for each in result.plot("valid-proofs-by-k").axes] == [
        [0, 1, 4]
    ] * 2
    with pytest.raises(factor.FactorError, match="Did you mean 'accuracy-by-k'"):
        result.plot("accuracy_by_k")


def test_thinking_tokens_get_an_axis_on_which_none_is_zero(model_that):
    quiet = model_that(lambda request: factor.Reply("1", tokens_out=1), "quiet")
    slow = model_that(lambda request: factor.Reply("1", tokens_out=91, tokens_thinking=90), "slow")
    result = factor.run(model=[quiet, slow], agent="direct:thinking=true", n=2)
    (axes,) = result.plot("thinking-tokens").axes
    assert [list(each.get_xdata()) for each in axes.lines] == [[0], [90]]


def test_a_sweeps_table_has_agents_down_and_depths_across():
    result = factor.run(**SWEEP)
    csv, tex = (factor.write_report(result, f"t.{each}")[0].read_text() for each in ("csv", "tex"))
    header, first, *others = (line.split(",") for line in csv.splitlines())
    row = next(r for r in result.rows if (r.model, r.agent, r.k, r.depth) == ("a", "direct", 0, 2))
    cells = dict(zip(header, first, strict=True))
    assert (float(cells["Depth 2"]), float(cells["Depth 2_sd"])) == (row.accuracy, row.seed_sd)
    assert len(others) == 12 and others[-1][1] == "best baseline"
    assert "is of 6 attempts" in tex and tex.count("\nrecursive &") == 2


def test_what_a_notebook_shows_is_text_and_a_repr_is_short(model_that):
    hostile = "<img src=x onerror=alert(1)> 1+1 = 0"
    result = factor.run(
        model=model_that(lambda request: hostile), agent=["direct", "multistep"], n=1
    )
    attempt, judged = next(result.attempts()), factor.judge("1+1", hostile)
    for each in (result, attempt, judged, factor.check("1+1", [hostile]), factor.compare(result)):
        assert "<img" not in each._repr_html_() and len(repr(each)) < 80 < len(each._repr_html_())
    assert "&lt;img" in attempt._repr_html_() and isinstance(attempt, factor.Attempt)
