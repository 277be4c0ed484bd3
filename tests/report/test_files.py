"""What a report says, and its plots and tables as files."""

import csv
import json
from pathlib import Path

import pytest

import factor
from factor.catalog.tasks import load_task
from factor.report.document.highlights import highlighted
from factor.report.table_files import as_csv, as_latex, as_markdown
from factor.report.tables import Column, make_table

PROOFS = [  # of ((1*0)+~1)
    ["(0+~1)", "(0+0)", "0"],  # the reference
    ["((1*0)+0)", "(0+0)", "0"],  # sound, but in another order, and so deeper
    ["0"],
    ["(1+~1)", "(1+0)", "1"],
    ["(0+~1)", "(0+", "0"],
]


@pytest.fixture
def proofs():
    rows = (json.dumps({"problem": "((1*0)+~1)", "steps": steps}) for steps in PROOFS)
    Path("p.jsonl").write_text("\n".join(rows))
    return factor.score("p.jsonl")


def table(run, name):
    (path,) = factor.write_report(run, f"{name}.csv")
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_the_papers_table_3_counts_what_was_planted(proofs):
    (row,) = table(proofs, "departures")
    kinds = ("Proofs", "None", "Lower depth", "Same depth", "Higher depth", "Ill-formed")
    assert [int(row[kind]) for kind in kinds] == [5, 1, 1, 1, 1, 1]
    assert float(row["Valid steps at the end"]) == (3 + 3 + 1 + 2 + 1) / 5
    (row,) = table(proofs, "first-errors")
    assert [int(row[kind]) for kind in ("No error", "Miscalculated", "Ill-formed")] == [3, 1, 1]


def test_a_tables_figures_are_the_runs_own():
    result = factor.run(model="sim/noisy:0.1", depth="2-3", n=6, agent=["direct", "multistep"])
    rows = {(row["Side"], int(row["Depth"])): row for row in table(result, "results")}
    for row in result.rows:
        cells = rows[row.agent, row.depth]
        interval = (float(cells["Accuracy low"]), float(cells["Accuracy high"]))
        assert (float(cells["Accuracy"]), interval) == (row.accuracy, row.interval)
        assert cells["Flags"] == "simulated"


@pytest.mark.slow
def test_a_folder_gets_every_plot_and_table_in_every_format(cli, proofs):
    assert cli("report", "latest", "-o", "out/").code == 0
    starts = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}
    for name in ("accuracy", "valid-proofs", "first-departure", "valid-steps-1", "outcomes"):
        for suffix, start in starts.items():
            assert Path(f"out/{name}.{suffix}").read_bytes().startswith(start)
    assert {path.suffix for path in Path("out").glob("departures.*")} == {".md", ".csv", ".tex"}
    assert "80.0%" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("-o", "r.docx"), "Cannot tell what to write"),
        (("-o", "r.pdf", "--only", "acuracy"), "Did you mean 'accuracy'"),
        (("--only", "accuracy"), "picks one plot or table"),
    ],
)
def test_bad_options_name_their_cure(cli, proofs, flags, words):
    ran = cli("report", "latest", *flags)
    assert ran.code == 2 and words in ran.words


def test_names_stay_text_in_every_table_format():
    hostile = make_table("T", [Column("Side", "text", str)], ["=a_b|<i>$%\\"])
    assert as_csv(hostile) == "Side\n'=a_b|<i>$%\\\n"
    assert r"| =a\_b\|\<i>\$%\\ |" in as_markdown(hostile)
    assert r"=a\_b\textbar{}\textless{}i\textgreater{}\$\%\textbackslash{} \\" in as_latex(hostile)


@pytest.mark.parametrize(
    ("task", "written", "expected", "marks"),
    [
        ("nested", "(1+~1)", "(0+~1)", (["1"], ["0"])),
        ("nested", "True or ¬ 1", "(0+~1)", (["True"], ["0"])),
        ("nested", "((0+~1)", "(0+~1)", (["("], [])),
        ("nested", "(0+1)", "(0+~1)", ([], ["~"])),
        ("nested-arithmetic", "So A = (12 * 3) = 35.", "So A = (12 * 3) = 36.", (["35"], ["36"])),
        ("nested", "A = not (True or True).", "A = 0.", (["not (True or True)"], ["0"])),
        ("listops", "[MAX 2 9 7 0 ]", "[MAX 2 9 4 0 ]", (["7"], ["4"])),
    ],
)
def test_only_the_wrong_part_is_highlighted(task, written, expected, marks):
    ours, theirs = highlighted(load_task(task), written, expected)
    assert ("".join(ours), "".join(theirs)) == (written, expected)
    assert (ours[1::2], theirs[1::2]) == marks


@pytest.mark.parametrize(
    ("written", "expected", "marks"),
    [
        ("Al has 2 − 3 = −2.", "Al has 2 - 3 = -1.", (["−2"], ["-1"])),
        ("Al has 5-3 = 3.", "Al has 5 - 3 = 2.", (["3"], ["2"])),
        ("Al has 9 + 4 = 13.", "Al has 9 - 4 = 5.", (["+", "13"], ["-", "5"])),
        ("Al has 21 - 14 = 7.", "Al has 14 - 7 = 7.", (["21", "14"], ["14", "7"])),
        ("Al has as many as Bo.", "Al has more than Bo has.", ([], [])),
        (
            "The bell is not ringing, so the fan is not spinning.",
            "The bell is not ringing, so the fan is spinning.",
            (["not spinning"], ["spinning"]),
        ),
    ],
)
def test_in_prose_only_values_that_differ_are_highlighted(written, expected, marks):
    ours, theirs = highlighted(None, written, expected)
    assert ("".join(ours), "".join(theirs)) == (written, expected)
    assert (ours[1::2], theirs[1::2]) == marks
