"""A `select` runs on all the rows of a table, and can do nothing else."""

from decimal import Decimal
from pathlib import Path

import pytest

ROWS = [
    (f"INV-{n}", f"2024-{n % 12 + 1:02}-05", ("Acme Corp", "Birch Ltd", "Cole")[n % 3], f"{n}.1")
    for n in range(1, 301)
]
ACME = "15160"  # 3.1 + 6.1 + ... + 300.1
CSV = "Invoice,Date,Customer,Amount (USD)\n" + "".join(",".join(row) + "\n" for row in ROWS)
SUM = "answer = select sum(amount_usd) from invoices where customer = 'Acme Corp'"
QUESTION = "How much was Acme billed in March 2024, in amounts over 100?"


@pytest.fixture
def query(ask_with):
    return lambda line, text=CSV: ask_with(line, {"invoices.csv": text}, QUESTION)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(",", ";").replace(".1", ",1"),
        CSV.replace(",", "\t").replace("\n", "\r\n"),
        "sep=,\nInvoices of the year\n" + CSV,
        CSV + "Total,,," + str(sum(Decimal(row[3]) for row in ROWS)),
        CSV.replace("INV-1,2024-02-05,Birch Ltd,1.1", "INV-1,2024-02-05,Birch Ltd,"),
        CSV.replace("Corp,", 'Corp,"$')
        .replace("Ltd,", 'Ltd,"$')
        .replace("Cole,", 'Cole,"$')
        .replace(".1\n", '.10"\n'),
    ],
    ids=range(7),
)
def test_a_sum_is_of_all_the_rows_however_they_were_saved(query, model_that, text):
    asked = query(SUM, text)
    assert (asked.answer, asked.status) == (ACME, "checked")
    assert asked.sources[0].text.startswith("all 300 rows of invoices")
    shown = model_that.requests[0].question
    assert "customer: " in shown and "INV-200" not in shown


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("select count(*) from invoices where amount_usd > 100", "201"),
        ("select count(*) from invoices where date like '2024-03%'", "25"),
        ("select count(*) from invoices where customer = 'acme corp'", "100"),
        (
            "select count(nullif(customer like 'Acme%', 0)) / count(*) from invoices",
            "0.3333",
        ),
        ("select customer from invoices order by amount_usd desc limit 1", "Acme Corp"),
    ],
)
def test_queries_give_exact_values(query, line, answer):
    assert query(f"answer = {line}").answer == answer


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (
            "select sum(amount_usd) from invoices where customer = 'Cole'",
            "does not give 'Cole'",
        ),
        ("select count(*) from invoices where amount_usd > 50", "does not give 50"),
        ("select count(*) from invoices where customer = 'Acme'", "no cell holds 'Acme'"),
        ("select amount_usd from invoices", "must give one value"),
        ("select sum(customer) from invoices", "no numbers"),
        ("select 42", "Select from one of the tables"),
        ("select 1 from invoices;drop table invoices", "one statement"),
        ("select load_extension('x') from invoices", "not authorized"),
        ("select length(zeroblob(1000000000)) from invoices", "not authorized"),
        ("select count(*) from pragma_database_list, invoices", "The query fails"),
        ("select count(*) from invoices a, invoices b, invoices c, invoices d", "interrupted"),
        (
            "select (with c(x) as (select 1 union all select x from c) select max(x) from c)",
            "not authorized",
        ),
    ],
)
def test_a_query_that_is_unasked_for_or_unsafe_gives_no_answer(ask_with, line, reason):
    asked = ask_with(f"answer = {line}", {"invoices.csv": CSV}, QUESTION, alone=line)
    assert asked.answer is None and reason in asked.attempt.reason
    assert [path.name for path in Path().iterdir()] == ["runs"]


def test_a_cell_that_is_no_number_is_not_summed_as_zero(query):
    assert query(SUM, CSV.replace(",297.1", ",see note")).answer is None


def test_a_copy_of_the_first_row_is_never_checked(query):
    asked = query('answer = "INV-1"')
    assert asked.status != "checked"


@pytest.mark.parametrize(
    "line",
    [SUM.replace(" where", "; where"), SUM.replace("= select", "=; ```sql; select") + "; ```"],
)
def test_a_query_may_run_over_several_lines(query, line):
    assert query(line).answer == ACME


def test_a_filter_that_was_dropped_when_it_was_sent_back_is_a_dispute(ask_with):
    alone = "select sum(amount_usd) from invoices"
    asked = ask_with(SUM, {"invoices.csv": CSV}, "What does our biggest client owe?", alone=alone)
    assert asked.status == "disputed" and ACME in [each.answer for each in asked.candidates]


@pytest.mark.parametrize(
    ("rows", "answer"),
    [
        ("A,100,rush\nB,200,\nC,300,", "600"),
        ("Total,600,\nA,100,x\nB,500,y", "600"),
        ("A,100,x\nSubtotal,100,\nB,500,y\nGrand total,601,\nPrinted today,,", "600"),
        ("Total Energies,100,x\nB,500,y", "600"),
        ("A,700,x\nB,100.00-,y", "600"),
        ("A,700 €,x\nB,(100 €),y", "600"),
        ("A,$100,x\nB,€500,y", None),
        ("A,2 t,x\nB,500 kg,y", None),
        ("A,700,x\nB,100 CR,y\nC,5,z", None),
    ],
)
def test_a_column_is_summed_as_it_is_meant_or_not_at_all(query, rows, answer):
    asked = query("answer = select sum(amount) from invoices", f"Customer,Amount,Note\n{rows}")
    assert asked.answer == answer


@pytest.mark.parametrize(("last", "answer"), [("9/15/2024", "2025-01-05"), ("9/8/2024", None)])
def test_dates_are_compared_as_dates_if_their_order_shows(query, last, answer):
    asked = query("answer = select max(day) from invoices", f"Id,Day\nA,1/5/2025\nB,{last}")
    assert asked.answer == answer


def test_dates_with_the_year_first_may_have_slashes(query):
    line = "answer = select count(*) from invoices where date < '2024-03-01'"
    assert query(line, CSV.replace("2024-", "2024/").replace("-05,", "/05,")).answer == "50"


def test_a_table_of_the_same_columns_that_was_not_queried_is_named(ask_with):
    asked = ask_with(SUM, {"2023/invoices.csv": CSV, "2024/invoices.csv": CSV}, QUESTION)
    assert asked.status == "unchecked"
    assert "invoices_2 has the same columns, but was not queried" in asked.attempt.reason


MOST_INVOICES = "select customer from invoices group by customer order by count(*) desc limit 1"


@pytest.mark.parametrize(
    ("select", "answers"),
    [
        (MOST_INVOICES, {"Acme Corp", "Cole"}),
        (
            f"select sum(amount_usd) from invoices where customer = ({MOST_INVOICES})",
            {ACME, "15060"},
        ),
        ("select amount_usd from invoices where customer = 'Acme Corp' limit 1", {"3.1", "300.1"}),
    ],
)
def test_rows_that_tie_for_a_limit_are_a_dispute(query, select, answers):
    asked = query(f"answer = {select}")
    assert asked.status == "disputed" and {each.answer for each in asked.candidates} == answers


@pytest.mark.parametrize(
    ("select", "answer"),
    [
        ("select customer from invoices order by abs(amount_usd) desc limit 1", "Acme Corp"),
        ("select count(*) from invoices group by customer order by 1 desc limit 1", "100"),
        ("select max(amount_usd) from invoices limit 1 -- ))", "300.1"),
    ],
)
def test_a_limit_that_gives_one_value_in_any_order_is_checked(query, select, answer):
    asked = query(f"answer = {select}")
    assert (asked.answer, asked.status) == (answer, "checked")


def typed_table(yes="True", no="False"):
    rows = (
        f"I{n},100,{'10%' if n % 2 else '20%'},{no if n % 3 else yes},2025-01-{n % 28 + 1:02}\n"
        for n in range(60)
    )
    return {"i.csv": "id,amount,discount,paid,date\n" + "".join(rows)}


OF_TYPES = "How many are paid, with a discount of 10%, in or after 2025?"


@pytest.mark.parametrize("words", [("True", "False"), ("yes", "no"), ("Y", "N")])
@pytest.mark.parametrize(
    ("select", "answer"),
    [
        ("count(*) from i where paid = true", "20"),
        ("count(*) from i where i.paid = 1", "20"),
        ('count(*) from i where "paid" is not true', "40"),
        ("count(*) from i where 0 = paid", "40"),
        ("count(*) from i where paid", "20"),
        ("sum(amount) from i where not paid and discount = 10", "2000"),
        ("sum(case when paid then amount end) from i", "2000"),
        ("sum(amount * paid) from i", "2000"),
        ("count(*) from i where paid = '{}'", "20"),
    ],
)
def test_a_column_of_yes_and_no_can_be_used_as_a_condition(ask_with, words, select, answer):
    asked = ask_with(f"answer = select {select.format(words[0])}", typed_table(*words), OF_TYPES)
    assert (asked.answer, asked.status) == (answer, "checked")


@pytest.mark.parametrize(
    ("select", "reason"),
    [
        ("count(*) from i where discount = '10%'", "holds numbers"),
        ("count(*) from i where discount like '10'", "holds numbers"),
        ("count(*) from i where date > 2025", "holds dates"),
        ("count(*) from i where date between 2025 and 2025", "holds dates"),
        ("max(date) - min(date) from i", "holds dates"),
        ("count(*) from i where not id", "holds text"),
        ("sum(amount * discount) from i", "Divide it by 100"),
        ("sum(amount * (1 - discount)) from i", "Divide it by 100"),
    ],
)
def test_a_column_that_is_used_as_another_type_gives_no_answer(ask_with, select, reason):
    asked = ask_with(f"answer = select {select}", typed_table(), OF_TYPES, alone=f"select {select}")
    assert asked.status == "failed" and reason in asked.attempt.reason


@pytest.mark.parametrize(
    ("select", "answer"),
    [
        ("julianday(max(date)) - julianday(min(date)) from i", "27"),
        ("count(*) from i where date(date) >= '2025-01-01' and discount = '10'", "30"),
        ("sum(amount * discount / 100) from i", "900"),
        ("count(*) from i where '2025-01-01' between date and date", "3"),
        ("sum(discount) / count(*) from i", "15"),
        ("paid from i order by date, id limit 1", "True"),
    ],
)
def test_a_column_that_is_used_as_its_own_type_is_accepted(ask_with, select, answer):
    assert ask_with(f"answer = select {select}", typed_table(), OF_TYPES).answer == answer


BLANKS = "name,salary,bonus,status\nAl,100,10,Open\nBo,200,,\nCy,300,30,Closed\n"
THOUSANDS = "region,Sales ($000)\nA,1200\nB,800\nC,300\n"
RATES = "name,margin\nA,0.2\nB,0.1\nC,0.3\n"
OF_SHAPES = "Which, of A and those Closed, sold over $500 thousand or 15% after February 2024?"


def column(*cells):
    return "name,it,more\n" + "".join(f"{'ABCD'[at]},{each},x\n" for at, each in enumerate(cells))


@pytest.mark.parametrize(
    ("table", "select", "answer"),
    [
        (BLANKS, "sum(salary + coalesce(bonus, 0)) from r", "640"),
        (BLANKS, "name from r where bonus is not null order by bonus limit 1", "Al"),
        (BLANKS, "name from r order by bonus desc limit 1", "Cy"),
        (BLANKS, "count(*) from r where status is null or status <> 'Closed'", "2"),
        (THOUSANDS, "count(*) from r where sales_000 > 500000", "2"),
        (RATES, "count(*) from r where margin > 0.15", "2"),
        (column("2024-01-05", "NULL", "2024-03-05"), "max(it) from r", "2024-03-05"),
        (column("2024-01-05", "N/A", "2024-03-05"), "count(*) from r where it is null", "1"),
        (column("9/3/24", "10/25/24", "1/5/25"), "name from r order by it desc limit 1", "C"),
        (column("03-Apr-24", "25-Apr-24", "05-Jan-24"), "min(it) from r", "2024-01-05"),
        (column("25-04-2024", "03-05-2024"), "max(it) from r", "2024-05-03"),
        (column("9:00", "10:15", "8:30"), "name from r order by it limit 1", "C"),
        (column("9:00 AM", "1:15 PM", "12:30 AM"), "name from r order by it desc limit 1", "B"),
        (column("20-45-77", "30-90-11"), "it from r where name = 'A'", "20-45-77"),
        (column("2024-01-05T09:00:00", "NaT"), "max(it) from r", "2024-01-05T09:00:00"),
        (column("02134", "10001", "94105"), "it from r where name = 'A'", "02134"),
        (column("$5", " $-  ", "$7", "#N/A"), "avg(it) from r", "4"),
        (column("True", "False", "True"), "sum(it) from r", "2"),
        (column(1, 2, 6) + "Average,3,\n", "sum(it) from r", "9"),
        (column(1, 2, 6) + "Total 2024,9,x\n", "sum(it) from r", "9"),
        (column(1, 2, 6) + "Average,5,x\n", "sum(it) from r", "14"),
        ("item,price,off\nA,100,10%\nB,300,30%\n", "sum(price * off) / sum(price) from r", "25"),
    ],
)
def test_columns_are_read_as_people_save_them(ask_with, table, select, answer):
    asked = ask_with(f"answer = select {select}", {"r.csv": table}, OF_SHAPES)
    assert (asked.answer, asked.status) == (answer, "checked")


@pytest.mark.parametrize(
    ("table", "select", "reason"),
    [
        (BLANKS, "sum(salary + bonus) from r", "has blanks"),
        (BLANKS, "name from r order by bonus limit 1", "has blanks"),
        (BLANKS, "count(*) from r where status <> 'Closed'", "has blanks"),
        (THOUSANDS, "count(*) from r where sales_000 > 500", "stored in full"),
        (THOUSANDS, "sum(sales_000) * 1000 from r", "stored in full"),
        (RATES, "count(*) from r where margin > 15", "does not give 15"),
        (column("2024-01-05", "TBD", "2024-03-05"), "max(it) from r", '"TBD" among its dates'),
        ("id,amount,currency\nA,100,USD\nB,200,EUR\n", "sum(amount) from r", "their currency"),
    ],
)
def test_a_query_that_would_misread_a_column_is_not_checked(ask_with, table, select, reason):
    line = f"select {select}"
    asked = ask_with(f"answer = {line}", {"r.csv": table}, OF_SHAPES, alone=line)
    assert asked.status != "checked" and reason in asked.attempt.reason


def test_a_merged_label_belongs_to_each_row_that_it_spans(ask_with):
    book = pytest.importorskip("openpyxl").Workbook()
    rows = [("region", "rep", "sales"), ("North", "A", 10), (None, "B", 20), ("South", "C", 45)]
    for row in [(), *rows]:
        book.active.append([None, *row])
    book.active.merge_cells("B3:B4")
    book.save("m.xlsx")
    line = "answer = select sum(sales) from sheet where region = 'North'"
    assert ask_with(line, question="What did North sell?", document="m.xlsx").answer == "30"
