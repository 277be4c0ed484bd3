"""A worksheet's numbers are looked up, and its formulas are computed."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import factor
from factor.lookup.evidence.index import parted
from factor.lookup.evidence.selection import Evidence
from factor.lookup.worksheet.lines import LineChecker
from factor.lookup.worksheet.queries import NotFound
from factor.lookup.worksheet.sheet import Worksheet
from factor.lookup.worksheet.solving import Unsolved


@pytest.mark.parametrize(
    ("worksheet", "answer"),
    [
        ("total_revenue_2023 = 1,897.3; answer = total_revenue_2023", "1897.3 million"),
        ("net_income_2022 = (28.4); answer = net_income_2022", "-28.4 million"),
        ("research_2023 = 231.4; answer = research_2023", "231.4 million"),
        ("earnings_per_share_2022 = -0.48; answer = earnings_per_share_2022", "-0.48"),
        ("a = 7.3%; b = 5.1%; answer = a - b", "2.2%"),
        ("a = 1897.3; b = 1642.4; answer = round((a - b) / b * 100, 2)", "15.52"),
        ("a = 1897.3; b = 1642.4; answer = (a + b) / 2", "1769.85 million"),
        ("a = 1897.3; staff = 4310; answer = a / staff", "0.4402 million"),
        ("a = 1897.3; b = 1642.4; answer = a > b", "yes"),
        ("a = 1897.3; b = 1642.4; answer = min(a, b) if a > b and b > 0 else a", "1642.4 million"),
        ("answer = 138.7 - (28.4)", "167.1 million"),
        ("research and development = 231.4; answer = research and development", "231.4 million"),
        ("- **total_revenue_2023** = $1,897.3  # from the table", "1897.3 million"),
        ('answer = "Dayton, Ohio"', "Dayton, Ohio"),
        ("answer = Dayton, Ohio", "Dayton, Ohio"),
        ("unused = 999; staff = 4310; answer = staff", "4310"),
    ],
)
def test_a_worksheet_is_looked_up_and_computed(ask_with, worksheet, answer):
    asked = ask_with(worksheet)
    assert (asked.answer, asked.status) == (answer, "checked")


@pytest.mark.parametrize("copied", ["1,284.5", "1,642.4", "1879.3"])
def test_a_cell_that_fits_the_name_better_corrects_the_copy(ask_with, copied):
    asked = ask_with(f"total_revenue_2023 = {copied}; answer = total_revenue_2023")
    assert asked.answer == "1897.3 million"
    assert f"corrected: the model copied {copied}" in " ".join(str(asked).replace("│", "").split())
    (source,) = asked.sources
    assert (source.place, source.text) == ("report.md:8", "Total revenue, 2023: 1,897.3 million")


def test_a_number_that_the_question_holds_too_is_cited_from_the_documents(ask_with):
    asked = ask_with("fee = 80", {"a.txt": "The fee is $80."}, "What is the fee for boat 80?")
    assert [each.place for each in asked.sources] == ["a.txt:1"]


def test_a_copy_whose_own_cell_fits_as_well_as_any_is_kept(ask_with):
    assert ask_with("revenue_2023 = 1284.5; answer = revenue_2023").answer == "1284.5 million"


@pytest.mark.parametrize(
    ("text", "worksheet", "answer"),
    [
        (
            "Sales were $1.2 billion. Costs were $950 million.",
            "s = 1.2; c = 950; answer = s - c",
            "250 million",
        ),
        (
            "Sales were $1.2 billion. Costs were $950 million.",
            "s = 1200; c = 950; answer = s - c",
            "250 million",
        ),
        (
            "Das Dach kostet 8.400 €. Die Tür kostet 1.150,50 €.",
            "d = 8.400; t = 1.150,50; answer = d + t",
            "9550.5",
        ),
        ("Das Dach kostet 8.400 €. Die Tür kostet 1.150 €.", "answer = 8.400 + 1.150", "9550"),
        ("Le toit coûte 8\u202f400,50 €.", "answer = 8400.50", "8400.5"),
        ("新屋顶的造价是8400元。", "屋顶 = 8400; answer = 屋顶", "8400"),
        (
            "Sent on March 10, 2024 and paid on 24 April 2024.",
            "a = 2024-03-10; b = 2024-04-24; answer = b - a",
            "45",
        ),
        ("$10,000 earns 4% for 2 years.", "p = 10000; r = 4%; answer = p * (1 + r) ^ 2", "10816"),
        ("Coils weigh 2.4 tonnes, and parts 350 kg.", "c = 2400; p = 350; answer = c + p", "2750"),
    ],
)
def test_numbers_are_read_as_they_are_printed(ask_with, text, worksheet, answer):
    asked = ask_with(worksheet, {"a.txt": text})
    assert (asked.answer, asked.status) == (answer, "checked")


@pytest.mark.parametrize(
    "worksheet",
    [
        "answer = 1987",
        "answer = 1900 + 87",
        'answer = "Deloitte"',
        "answer = Deloitte",
        "answer = yes",
        "audit_fee = 55; staff = 4310; answer = staff + audit_fee",
        "The answer is 4310.",
        "staff = 4310; answer = staff / (staff - staff)",
    ],
)
def test_nothing_is_answered_from_memory(ask_with, worksheet):
    asked = ask_with(worksheet)
    assert (asked.answer, asked.status, asked.sources) == (None, "failed", [])


def test_a_scale_that_the_model_converts_is_not_converted_twice(ask_with):
    texts = {"a.txt": "Sales were $1.2 billion. Costs were $950 million."}
    assert ask_with("answer = 1.2 * 1000 - 950", texts).answer == "250 million"


def test_amounts_in_different_units_are_not_added(ask_with):
    texts = {"a.txt": "Coils weigh 2.4 tonnes, and parts 350 kg."}
    assert ask_with("c = 2.4; p = 350; answer = c + p", texts).status == "failed"
    mended = ask_with("c = 2.4; p = 350; answer = c + p", texts, alone="c * 1000 + p")
    assert (mended.answer, mended.status) == ("2750", "checked")


@pytest.mark.parametrize(
    "worksheet", ["answer = not found", "Not found.", "total_revenue_2020 = 1642.4"]
)
def test_what_the_documents_do_not_say_is_not_found(ask_with, worksheet):
    asked = ask_with(worksheet)
    assert (asked.answer, asked.status) == (None, "not_found")


@pytest.mark.parametrize(
    ("worksheet", "question", "texts", "reason"),
    [
        ("staff = 4310; answer = staff * 1.07", "?", None, "assumes the number 1.07"),
        ("staff = 4310; days = 220; answer = staff * days", "?", None, "assumes that days is 220"),
        ("revenue = 1642.4", "What was revenue in 2020?", None, "does not mention 2020"),
        ("revenue = 1642.4", "What was revenue in 2023?", None, "names 2023, but no number of"),
        ("roof = 8.400", "?", {"a.txt": "The roof: €8.400."}, "may separate thousands"),
    ],
)
def test_an_answer_that_assumes_something_is_unchecked(
    ask_with, worksheet, question, texts, reason
):
    asked = ask_with(worksheet, texts, question)
    assert asked.status == "unchecked" and reason in asked.attempt.reason


def test_a_number_of_the_wrong_year_is_asked_for_again_if_the_table_has_that_year(ask_with):
    assert ask_with("takings_2023 = 1642.4").status == "failed"
    asked = ask_with("takings_2023 = 1642.4", alone="1897.3")
    assert (asked.answer, asked.status) == ("1897.3 million", "checked")


def test_an_open_name_is_asked_alone_with_the_question(ask_with, model_that):
    asked = ask_with("answer = staff - 0", question="How many work here?", alone=" 4,310")
    assert (asked.answer, asked.status) == ("4310", "checked")
    assert model_that.requests[-1].question.endswith("How many work here?\nWorksheet:\nstaff =")


@pytest.mark.parametrize(
    ("first", "second", "answers"),
    [
        (
            "answer = 138.7",
            "a = 1897.3; b = 1642.4; answer = a - b",
            ["254.9 million", "138.7 million"],
        ),
        ("a = 138.7; a = 1897.3; answer = a", None, ["138.7 million", "1897.3 million"]),
        ("answer = 138.7", "answer = not found", ["138.7 million"]),
    ],
)
def test_readings_that_differ_are_a_dispute(ask_with, first, second, answers):
    asked = ask_with(first, second=second)
    assert (asked.status, [each.answer for each in asked.candidates]) == ("disputed", answers)
    assert all(each["sources"] for each in asked.to_dict()["candidates"])


@pytest.mark.parametrize(
    ("question", "answers"),
    [("What is the fee?", ["8000", "6500"]), ("What is Tern's fee?", ["8000"])],
)
def test_documents_that_differ_are_a_dispute_unless_the_question_says_which(
    ask_with, question, answers
):
    texts = {"tern.txt": "The fee is $8,000.", "skua.txt": "We met. The fee is now $6,500."}
    asked = ask_with("fee = 8000; answer = fee", texts, question)
    assert [each.answer for each in asked.candidates] == answers


def test_a_word_problem_uses_its_numbers_in_words_and_its_units(model_that):
    replies = {"goal": "number: hours", "system": "minutes = 30 * 2\nanswer = minutes / 60"}
    model = model_that(lambda request: replies.get(request.role, "The answer is 1."))
    asked = factor.ask("Ida runs 30 minutes, twice a day. How many hours is that?", model=model)
    assert (asked.answer, asked.status) == ("1", "checked")


@pytest.mark.parametrize(
    "reply",
    [
        "yes = 120\nanswer = yes * 2",
        f"answer = {'9' * 320} + 120",
        f"answer = {'9' * 5000}",
        "answer = 120 ^ 120 ^ 120 ^ 120",
        "answer = (0 - 120) ^ 0.5",
        "a = 120\n" + "\n".join(f"a{'a' * n}a = a{'a' * n} * a{'a' * n}" for n in range(99)),
        "answer = " + "(" * 190 + "120" + ")" * 190,
        "answer = round(120, 120 ^ 120)",
        "answer = __import__('os').mkdir('x')",
        "answer = 120\0\ud800",
    ],
    ids=range(10),
)
def test_no_reply_ends_a_run(model_that, reply):
    model = model_that(lambda request: "number: yes" if request.role == "goal" else reply)
    for options in ({}, {"document": factor.Documents(texts={"a": "120 said yes."})}):
        asked = factor.ask("In all, 120 said yes. How many?", model=model, **options)
        assert str(asked) and not factor.replay(asked.run).missing


PIECES = (
    *(
        "a",
        "b",
        "answer",
        "=",
        "\n",
        " ",
        "+",
        "-",
        "*",
        "/",
        "^",
        "%",
        "(",
        ")",
        ",",
        ".",
        '"',
        "<",
    ),
    *(
        "4310",
        "0",
        "7.3%",
        "2024-03-10",
        "9999-12-31",
        "min(",
        "round(",
        "days(",
        "if(",
        " if ",
        " else ",
    ),
    *(
        " and ",
        "not ",
        "yes",
        "select ",
        "million",
        "1e999",
        "\nanswer = ",
        "\na = ",
        "\nb = ",
        "½",
    ),
)


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_worksheet_gives_an_answer_or_a_reason(pieces):
    inquiry = parted("We had 4,310 staff, up 7.3%, on 2024-03-10 and 9999-12-31. How many?", None)
    checker = LineChecker(Evidence(inquiry.question, inquiry.index, inquiry.index.pieces))
    with suppress(Unsolved, NotFound):
        sheet = Worksheet("answer = " + "".join(pieces), checker, has_documents=True)
        assert sheet.readings()[0].sources


def test_a_sign_that_the_model_turned_is_a_dispute(ask_with):
    asked = ask_with("net_income_2022 = 28.4; answer = net_income_2022")
    assert [each.answer for each in asked.candidates] == ["-28.4 million", "28.4 million"]


PRICES = "| | Monthly fee | Fee incl. VAT |\n|--|--|--|\n| Hosting | $1,200 | $1,440 |\n\n"


@pytest.mark.parametrize(
    ("text", "line", "answer"),
    [
        ("From May we pay $1,500 a month for hosting.", "hosting_monthly_fee = 1500", "1500"),
        ("Charities pay $900.", "charity_hosting_monthly_fee = 900", "900"),
        ("", "hosting_fee_excl_vat = 1200", "1200"),
        ("", "deferred_hosting_monthly_fee = 123", None),
    ],
)
def test_no_cell_corrects_a_sentence_or_a_name_that_says_more(ask_with, text, line, answer):
    asked = ask_with(line, {"a.md": PRICES + text})
    assert asked.answer == answer and asked.status != "checked"


@pytest.mark.parametrize(
    ("worksheet", "answer"),
    [
        ("r = 1897.3; m = 7.3%; answer = r * m / 100", "138.5029 million"),
        ("s = 4310; m = 7.3%; answer = s * (100 - m) / 100", "3995.37"),
        ("s = 4310; answer = s * 1.8973", "8177.363"),
        ("a = 1897.3; b = 1642.4; answer = a;  - b", "254.9 million"),
        ("a = 1897.3; b = 1642.4; Answer: a - b", "254.9 million"),
        ('a = 1897.3; b = 1642.4; answer = if(a < b, "yes", "no")', "no"),
        ("a = 1897.3; answer = a > 2000", None),
        ("a = 1897.3; answer = a > 2000 million", "no"),
        ("a = 1897.3; b = 1642.4", None),
        ("a = 1897.3; Sorry, the text does not give the profit.", None),
    ],
)
def test_a_worksheet_gives_what_it_means_or_nothing(ask_with, worksheet, answer):
    assert ask_with(worksheet, question="Is it over 2,000?").answer == answer


def test_days_have_a_sign(ask_with):
    texts = {"a.txt": "It was due on March 15, 2024 and paid on March 5, 2024."}
    assert ask_with("answer = max(0, days(2024-03-15, 2024-03-05))", texts).answer == "0"


@pytest.mark.parametrize(
    ("caption", "label", "answer"),
    [
        ("(in millions, except per share amounts)", "Diluted EPS", "12.5"),
        ("(in millions, except per share amounts)", "Share-based pay", "12.5 million"),
        ("(in millions, except shares, which are in thousands)", "Average shares", "12.5 thousand"),
        ("Results, in £m.\n\nUnaudited.", "Sales", "12.5 million"),
        ("Results, EURm.", "Sales", "12.5 million"),
        ("ITEM 7 OF FORM 10-K, AND M&A.", "Sales", "12.5"),
        ("Results, in £m.", "Dividend (pence)", "12.5"),
        ("(in millions of euros)", "5% notes", "12.5 million"),
        ("(in millions)", "Growth (%)", "12.5"),
        ("We are in millions of homes.", "Price", "12.5"),
    ],
)
def test_a_cell_has_the_scale_that_its_labels_give_it(ask_with, caption, label, answer):
    texts = {"a.md": f"{caption}\n\n| | 2024 |\n|--|--|\n| {label} | 12.5 |\n"}
    assert ask_with("answer = 12.5", texts).answer == answer


@pytest.mark.parametrize(
    ("text", "worksheet", "answer"),
    [
        ("Umsatz 1,2 Mio. € bei Kosten von 950.000 €.", "answer = 1.2 - 950000", "250000"),
        ("Sales rose from $40 to $55 million.", "answer = 55 - 40", "15 million"),
        ("Interest is 1.5% per month.", "rate = 0.015; answer = rate", "0.015"),
        ("造价是3万元。", "answer = 30000", "30000"),
    ],
)
def test_a_scale_in_a_sentence_is_heeded(ask_with, text, worksheet, answer):
    assert ask_with(worksheet, {"a.txt": text}).answer == answer


@pytest.mark.parametrize(("caption", "accuracy"), [("Sales (in millions):", 1), ("Sales:", 0)])
def test_an_answer_in_its_tables_scale_matches_a_bare_label(model_that, caption, accuracy):
    row = {"context": f"{caption}\n\nYear | Sales\n2024 | 154", "question": "Sales?", "answer": 154}
    model = model_that(lambda _: "The answer is 154 million.")
    result = factor.run("questions", input=[row], agent="multistep", model=model)
    assert result.totals[0].accuracy == accuracy


@pytest.mark.parametrize("cells", [("15%", "20%"), ("0.15", "0.2")])
@pytest.mark.parametrize("copied", ["0.15", "15%", "0.3", "30%"])
def test_a_corrected_rate_keeps_the_form_that_the_formula_expects(ask_with, cells, copied):
    table = "product,price,discount\nLamp,200,{}\nDesk,500,{}\n".format(*cells)
    lines = f"desk_price = 500; desk_discount = {copied}; answer = desk_price * desk_discount"
    assert ask_with(lines, {"p.csv": table}, "What is the desk's discount?").answer == "100"


@pytest.mark.parametrize("copied", ["0.5", "30"])
def test_a_rate_that_was_copied_without_its_sign_is_corrected_without_it(ask_with, copied):
    table = "product,price,discount\nLamp,200,0.5%\nDesk,500,20%\n"
    lines = f"desk_price = 500; desk_discount = {copied}; answer = desk_price * desk_discount / 100"
    assert ask_with(lines, {"p.csv": table}, "What is the desk's discount?").answer == "100"


@pytest.mark.parametrize(
    ("formula", "answer"),
    [
        ("profit / sales * 100 - last", "2%"),
        ("100 * profit / sales - last", "2%"),
        ("profit / sales - last", "2%"),
        ("(profit / sales - last) * 100", "2"),
        ("goal - last", "3%"),
        ("goal / 100 - last", "3%"),
        ("profit / sales * 100 > last", "yes"),
        ("goal > last * 200", "no"),
        ("sales * (1 + last)", "5300"),
    ],
)
def test_percentages_with_and_without_their_sign_can_be_combined(ask_with, formula, answer):
    text = "Sales were $5,000. Profit was $400. The last margin was 6%. The goal is 9%."
    lines = f"sales = 5000; profit = 400; last = 6%; goal = 9; answer = {formula}"
    assert ask_with(lines, {"a.txt": text}, "How did the margin change?").answer == answer


def test_a_name_that_is_only_part_of_another_rows_label_does_not_overrule_the_copy(ask_with):
    table = (
        "| | 2025 | 2024 |\n|--|--|--|\n| Revenue | 1,000 | 900 |\n| Cost of sales | 600 | 500 |"
    )
    lines = "sales_2025 = 1000; cost_of_sales_2025 = 600; answer = sales_2025 - cost_of_sales_2025"
    asked = ask_with(lines, {"a.md": table}, "What was gross profit in 2025?")
    assert (asked.answer, asked.status) == ("400", "disputed")


def test_a_percentage_is_rounded_as_it_is_printed(ask_with):
    text = {"a.txt": "The margin was 42.56%."}
    assert ask_with("margin = 42.56%; answer = round(margin, 1)", text).answer == "42.6%"


def test_a_number_that_the_model_converted_to_millions_is_not_added_to_one_in_full(ask_with):
    text = {"a.txt": "Sales were $1.2 million. Costs were $450,000."}
    lines = "sales = 1.2; costs = 450000; answer = sales - costs / 1000000"
    assert ask_with(lines, text, alone="sales - costs").answer == "750000"
