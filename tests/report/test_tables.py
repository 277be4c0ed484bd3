import io

from rich.console import Console

from factor.records import Notice
from factor.report.table_files import as_latex, as_markdown
from factor.report.tables import Column, Table, make_table
from factor.report.terminal.lines import notice_lines, write
from factor.report.terminal.tables import table_lines


def printed(table):
    return [line.text for line in table_lines(table)]


def test_columns_line_up_whatever_a_name_holds():
    columns = [Column("", "text", lambda each: each[0]), Column("n", "count", lambda each: each[1])]
    assert printed(make_table("", columns, [("模型", 1), ("[red]", 1000), ("\x1b", None)])) == [
        "           n",
        "模型       1",
        "[red]  1,000",
        "\\x1b       -",
    ]


def test_columns_that_do_not_fit_follow_below_with_their_names():
    columns = [Column(f"c{at}", "count", lambda _, at=at: 10**8 + at) for at in range(12)]
    lines = printed(make_table("", [Column("", "text", str), *columns], ["first"]))
    assert max(map(len, lines)) <= 80
    rows = [line.split() for line in lines if line.startswith("first")]
    assert len(rows) == 3
    assert [cell for row in rows for cell in row[1:]] == [f"{10**8 + at:,}" for at in range(12)]


def test_groups_spreads_and_published_figures_in_each_form():
    row = {"group": "T5", "depth": 3, "accuracy": 0.5, "accuracy_sd": 0.25, "accuracy_paper": 0.745}
    table = Table("Title", {"depth": "depth", "accuracy": "accuracy"}, [row], ["A note."])
    assert printed(table) == [
        "Title",
        "                accuracy",
        "depth         ours paper",
        "T5",
        "    3  0.500±0.250 0.745",
        "A note.",
    ]
    assert "| T5 | 3 | 0.500±0.250 | 0.745 |" in as_markdown(table)
    assert r"T5 & 3 & 0.500$\pm$0.250 & 0.745 \\" in as_latex(table)


def test_a_notice_is_coloured_by_its_kind_and_not_by_its_words():
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, color_system="standard", no_color=False)
    write(notice_lines([Notice("Left out", "info"), Notice("All is well", "warning")]), console)
    assert screen.getvalue() == "\x1b[2mLeft out\x1b[0m\n\x1b[33mAll is well\x1b[0m\n"
