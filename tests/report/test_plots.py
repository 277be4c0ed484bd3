"""A report's plots draw the run's own figures."""

import pytest

import factor
from factor.api import report
from factor.report.drawing import make_figure


@pytest.fixture
def drawn(monkeypatch):
    def draw(run, name):
        plots = []
        monkeypatch.setattr(report, "render", lambda plot, _: plots.append(plot) or b"")
        factor.write_report(run, f"{name}.png")
        return make_figure(plots[0]).axes[0]

    return draw


def test_curves_are_the_rows_and_each_agent_keeps_its_colour(drawn):
    result = factor.load("shallow")
    accuracy, proofs = (
        {line.get_label(): line for line in drawn(result, name).lines}
        for name in ("accuracy", "valid-proofs")
    )
    rows = [row for row in result.rows if row.agent == "recursive"]
    assert list(accuracy["recursive"].get_ydata()) == [row.accuracy for row in rows]
    assert list(proofs["recursive"].get_ydata()) == [row.valid_proofs for row in rows]
    assert list(accuracy["chance"].get_ydata()) == [0.5] * 3
    assert "direct" not in proofs
    assert proofs["recursive"].get_color() == accuracy["recursive"].get_color()


def test_the_bars_of_outcomes_are_their_shares(drawn):
    bars = {
        each.get_label(): list(each.datavalues) for each in drawn("main", "outcomes").containers
    }
    assert bars["correct"] == pytest.approx([10 / 20, 9 / 20, 3 / 20, 1])
    assert bars["truncated"] == pytest.approx([0, 0, 11 / 20, 0])
