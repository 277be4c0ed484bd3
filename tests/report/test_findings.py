"""The terminal, `compare` and the report say the same things about a result, and each once."""

import html
from pathlib import Path

import pytest

import factor

STRUCTURE = "a parser split each problem into pieces"


def words(text):
    return " ".join(str(text).split())


def page_of(result):
    factor.write_report(result, "report.html")
    return html.unescape(Path("report.html").read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "caveat",
    [
        f"recursive: {STRUCTURE}",
        "recursive: most calls were repeats, and the model saw only 10 different questions",
    ],
)
def test_a_caveat_is_said_wherever_the_result_is(caveat):
    result = factor.load("main")
    for shown in (result, factor.compare(result), page_of(result)):
        assert words(shown).count(caveat) == 1


def test_two_recursive_agents_share_their_sentences(cli):
    result = factor.run(agent=["recursive", "recursive-chunk2"], model="sim/noisy:0.1")
    for sentence in (STRUCTURE.capitalize(), "Predicted accuracy", "Baselines use no model"):
        assert cli("show", result.run).words.count(sentence) == 1
    assert "Predicted accuracy" not in words(result)  # it changes nothing in how the table is read
    assert words(factor.load("depths")).count("heavily on the prompt") == 1


def test_the_figures_in_the_words_are_the_rows_own(cli):
    result = factor.run(agent=["direct", "recursive"], model="sim/noisy:0.2", n=30)
    row = result.rows[1]
    result = cli("show", result.run).words
    leaf, combining = row.blame["leaf"], row.blame["recombination"]
    assert (
        f"recursive: of {30 - row.correct} failures, {leaf} began in answering a piece and "
        f"{combining} in combining answers."
    ) in words(result)
    assert f"{row.predicted_accuracy:.0%} for recursive (actual {row.accuracy:.0%})" in words(
        result
    )


def test_what_the_table_shows_is_not_said_again_under_it():
    result = factor.load("main")
    looped = sum("loops stopped" in each.flags for each in result.attempts())
    assert looped > 0 and f"{looped} were stopped for looping" in page_of(result)
    assert "11 hit the token cap" not in page_of(result)
    assert "were stopped for looping" not in words(result)


def test_a_run_with_nothing_scored_is_still_shown(model_that):
    def fail(_):
        raise factor.ServiceError("down")

    result = factor.run(n=2, model=model_that(fail))
    assert "No attempt was scored." in str(result) and "No attempt was scored." in page_of(result)
