"""Files that could be read as something else. Each gives the right result, or says why not."""

import csv
import io
import json
import sys
from datetime import date
from pathlib import Path

import openpyxl
import pyarrow
import pytest
from pyarrow import ipc, parquet

import factor
from factor.api.files import read_input
from factor.catalog.tasks import load_task
from factor.errors import FactorError
from factor.importers.questions import find_problem

FILES = Path(__file__).parents[1] / "data" / "files"
LOGS = Path(__file__).parents[1] / "data" / "logs"
ORACLE = ("--model", "sim/oracle", "--agent", "direct")
TABLE = [("question", "reply", "target"), ("2 × 3", "Voilà: 6", 6), ("7 - 9", "2", -2)]


def written(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def outcomes(result):
    return [attempt.outcome for attempt in result.attempts()]


def notices(result):
    return " ".join(result.record.plan.notices)


def test_the_label_beside_a_reply_is_not_taken_for_it():
    result = factor.score(FILES / "label-beside-reply.csv")
    assert outcomes(result) == ["wrong", "wrong"]
    assert "label 'answer', reply 'llm_answer'" in notices(result)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("question,answer,guess,note", "'answer' holds the true value .* 'guess' the reply"),
        ("question,answer,gpt_answer,llama_answer", "several fields that look like replies"),
    ],
)
def test_a_doubtful_field_of_replies_must_be_named(header, message):
    path = written("a.csv", f"{header}\n2+3,5,7,8\n2+4,6,9,1\n")
    with pytest.raises(FactorError, match=message):
        factor.score(path)
    assert outcomes(factor.score(path, reply_field="3")) == ["wrong", "wrong"]


def test_a_lone_answer_that_is_always_right_is_said_to_be_doubtful():
    result = factor.score(written("a.csv", "id,question,answer\n1,2+3,5\n2,2+4,6\n"))
    assert "it may hold labels" in notices(result)


def as_jsonl(rows):
    return written("a.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@pytest.mark.parametrize("task", ["nested", "nested-arithmetic", "branched", "story-arithmetic"])
@pytest.mark.parametrize("field", ["reply", "prediction", "answer"])
def test_the_reference_proof_of_a_generated_row_is_not_credited_to_the_model(task, field):
    rows = list(factor.generate(task, depth=3, n=4))
    guesses = [row | {field: f"The answer is {row['answer']}."} for row in rows]
    result = factor.score(as_jsonl(guesses), task=task, reply_field=field)
    assert outcomes(result) == ["correct"] * 4
    assert not result.totals[0].valid_proofs


def test_a_reply_added_to_a_generated_row_is_what_gets_judged():
    rows = list(factor.generate("nested-arithmetic", depth=2, n=2))
    replies = ["\n= ".join(rows[0]["proof"]), f"2 + 2 = 5, so it is {rows[1]['answer']}."]
    path = as_jsonl(row | {"reply": reply} for row, reply in zip(rows, replies, strict=True))
    assert [each.working.valid_proof for each in factor.score(path).attempts()] == [True, False]
    named = factor.score(path, steps_field="proof")
    assert [each.working.valid_proof for each in named.attempts()] == [True, True]


SOLVED = [
    {"question": "(2+3)*4", "steps": ["2+3 = 5", "5*4 = 20"], "target": 20},
    {"question": "(1+2)*3", "steps": ["1+2 = 3", "3*3 = 9"], "target": 9},
]


@pytest.mark.parametrize("task", ["nested-arithmetic", "questions"])
@pytest.mark.parametrize("second", ["9", "8", "", "1+2 = 4, and 4*3 = 12"])
def test_steps_that_may_be_the_files_own_solutions_must_be_named_or_ignored(task, second):
    path = as_jsonl([SOLVED[0] | {"reply": "20"}, SOLVED[1] | {"reply": second}])
    with pytest.raises(FactorError, match=r"--steps-field steps.*--ignore-field steps"):
        factor.score(path, task=task)
    ignored = factor.score(path, task=task, ignore_field="steps")
    assert [each.listed_steps for each in ignored.attempts()] == [(), ()]
    named = factor.score(path, task=task, steps_field="steps")
    assert [list(each.listed_steps) for each in named.attempts()] == [e["steps"] for e in SOLVED]


@pytest.mark.parametrize("task", ["nested-arithmetic", "questions"])
@pytest.mark.parametrize(
    "rows",
    [
        [row | {"reply": "So:\n" + "\n\n".join(row["steps"])} for row in SOLVED],
        [
            SOLVED[0] | {"reply": "20"},
            SOLVED[1] | {"reply": "12", "steps": ["1+2 = 4", "4*3 = 12"]},
        ],
    ],
)
def test_steps_that_are_evidently_the_models_are_judged(task, rows):
    result = factor.score(as_jsonl(rows), task=task)
    assert [each.listed_steps for each in result.attempts()] == [tuple(e["steps"]) for e in rows]


@pytest.mark.parametrize(
    "field", ["prediction", "output", "model_output", "text", "reasoning", "smollm"]
)
def test_the_completion_of_a_row_for_fine_tuning_is_not_taken_for_the_reply(field):
    rows = factor.generate("nested-arithmetic", depth=2, n=3, format="sft")
    path = as_jsonl(row | {field: "1000"} for row in rows)
    with pytest.raises(FactorError, match=f"'completion' is right in every row.*'{field}'"):
        factor.score(path)
    assert outcomes(factor.score(path, reply_field=field)) == ["wrong"] * 3


def test_completions_added_to_generated_prompts_are_repeated_replies():
    rows = factor.generate("nested-arithmetic", depth=2, n=2, format="prompts", k=2)
    path = as_jsonl(row | {"completions": [row["answer"], "1000"]} for row in rows)
    assert sorted(outcomes(factor.score(path))) == ["correct", "correct", "wrong", "wrong"]


@pytest.mark.parametrize("form", ["problems", "prompts"])
def test_the_answer_of_a_generated_row_is_not_taken_for_a_reply(form):
    path = as_jsonl(row | {"smollm": "?"} for row in factor.generate(n=2, format=form))
    with pytest.raises(FactorError, match="has no field of replies"):
        factor.score(path)


@pytest.mark.parametrize("task", ["nested-kleene", "nested-strict", "branched", "story-logic"])
@pytest.mark.parametrize("options", [{}, {"format": "prompts", "chat": True, "k": 1}])
def test_generated_rows_that_pandas_saved_are_scored_by_their_own_task(task, options):
    rows = pytest.importorskip("pandas").DataFrame(factor.generate(task, depth=2, n=3, **options))
    rows.assign(reply="The answer is " + rows["answer"]).to_csv("a.csv", index=False)
    result = factor.score("a.csv")
    assert (result.record.plan.task, outcomes(result)) == (task, ["correct"] * 3)


def test_generated_stories_can_be_run_as_the_formulas_that_they_tell():
    path = as_jsonl(factor.generate("story-arithmetic", depth=2, n=2))
    result = factor.run("nested-arithmetic", input=path, model="sim/oracle", agent="direct")
    assert outcomes(result) == ["correct", "correct"]


def test_a_response_is_judged_in_place_of_the_answer_that_was_extracted_from_it():
    path = written("a.csv", "question,response,pred\n2+3,It is 5.,\n2+4,It is 7.,7\n")
    assert outcomes(factor.score(path)) == ["correct", "wrong"]


def test_a_solved_data_set_is_not_scored_in_place_of_replies_with_an_unusual_name():
    rows = [{"question": "2+3", "steps": ["2+3 = 5"], "answer": 5, "smollm": "6"}]
    with pytest.raises(FactorError, match="'smollm' the reply"):
        factor.score(as_jsonl(rows))


@pytest.mark.parametrize("model", [None, "mine"])
def test_several_models_in_one_file_are_never_pooled(model):
    result = factor.score(FILES / "two-models.csv", model=model)
    totals = [(row.model, row.correct, row.n) for row in result.totals]
    assert totals == [("good", 2, 2), ("bad", 0, 2)]
    assert result.comparisons[0].n == 2


def test_a_files_one_model_names_the_run_unless_the_user_does():
    path = written("a.csv", "model,question,reply\ntheirs,2+3,5\n")
    assert factor.score(path).totals[0].model == "theirs"
    assert factor.score(path, model="mine").totals[0].model == "mine"


@pytest.mark.parametrize(("name", "bad"), [("more-than-an-expression.txt", 2), ("english.csv", 1)])
def test_a_file_of_more_than_expressions_has_bad_rows(cli, name, bad):
    ran = cli("run", "nested-arithmetic", "--input", FILES / name, *ORACLE)
    assert ran.code == 2 and f"{bad} of {bad} rows cannot be read" in ran.words
    assert ran.words.count("only a piece of it") == bad


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("nested-arithmetic", "Tom has 3 + 4 apples and eats 2. How many are left?"),
        ("nested-arithmetic", "sqrt(3 + 6)"),
        ("nested-arithmetic", "What is the square root of the value of 3 + 6?"),
        ("nested-arithmetic", "What is 5 more than the result of 3 + 4?"),
        ("nested-arithmetic", "What is 3 + 4? Then multiply by 2."),
        ("nested-arithmetic", "What is 30 + 4? Give the last digit."),
        ("nested-arithmetic", "In base 9, what is 8 + 4?"),
        ("nested-arithmetic", "3 + 4 is prime?"),
        ("nested-arithmetic", "2 + 3 to the 2"),
        ("nested-arithmetic", "x = 2 + 3. What is x squared?"),
        ("nested-arithmetic", "Call 555-1234"),
        ("nested-arithmetic", "Answer in 1-2 words: what is seven plus one?"),
        ("nested", "Is the sky blue? Answer True or False."),
        ("nested", "Is Paris in France? Answer with one of: True or False."),
        ("nested", "Reply with 0 or 1."),
    ],
)
def test_a_piece_of_a_sentence_or_an_instruction_is_no_problem(task, text):
    with pytest.raises(FactorError):
        find_problem(load_task(task), text)


@pytest.mark.parametrize(
    "text",
    [
        "What is 2 + 3? Answer in 1-2 words.",
        "What is 2 + 3? Format: 1 + 1 = 2",
        "What is 2 + 3? First multiply, then add.",
        "Example 1: 2 + 3 = 5",
        "Consider the expression 2 + 3. What is the result?",
        "Given 2 + 3, what is the result?",
        "What do you get for 2 + 3?",
        "Evaluate 2 + 3 in your head",
        "Let x = 2 + 3. What is x?",
        "Was ist 2 + 3?",
        "2 + 3 is 5",
        "2 + 3 is ...",
        "2 + 3 equals how much?",
        "2 + 3  # easy",
        "Q: 2 + 3 A:",
    ],
)
def test_words_that_only_ask_for_the_value_are_read_past(text):
    assert find_problem(load_task("nested-arithmetic"), text)[1] == "2 + 3"


def test_labels_that_disagree_stop_a_run_until_the_user_says_which_to_trust(cli):
    path = FILES / "labels-disagree.csv"
    for command in (("score", path), ("run", "nested-arithmetic", "--input", path, *ORACLE)):
        ran = cli(*command)
        assert ran.code == 2 and "--trust-computed" in ran.words and "task questions" in ran.words
        assert cli(*command, "--trust-computed").code == 0
    assert cli("score", path, "--task", "questions", "--json").json["totals"][0]["accuracy"] == 1


def test_one_wrong_label_is_enough_to_stop():
    path = written("a.csv", "q,reply,label\n2+3,5,5\n2+4,6,6\n2+5,7,8\n")
    with pytest.raises(FactorError, match="line 4: the label is '8', but 2\\+5 comes to 7"):
        factor.score(path)
    result = factor.score(path, trust_computed=True)
    assert result.totals[0].correct == 3 and "1 of 3 labels differ" in notices(result)


def test_a_stray_byte_names_the_encoding(cli):
    assert (
        "one-bad-byte.csv: read as Windows-1252" in cli("score", FILES / "one-bad-byte.csv").words
    )


@pytest.mark.parametrize(
    ("encoding", "named"),
    [
        ("utf-8", None),
        ("utf-8-sig", None),
        ("utf-16", "utf-16"),
        ("utf-16-le", "utf-16-le"),
        ("utf-16-be", "utf-16-be"),
        ("utf-32", "utf-32"),
        ("cp1252", "windows-1252"),
    ],
)
def test_any_encoding_but_utf_8_is_named(encoding, named):
    result = factor.score(written("a.csv", as_csv(TABLE), encoding))
    assert [each.nodes[0].reply for each in result.attempts()] == ["Voilà: 6", "2"]
    said = notices(result).lower()
    assert f"read as {named}," in said if named else "read as" not in said


def test_ascii_is_utf_8_with_a_colour_code_or_a_dos_end_mark_too():
    text = "q,reply\n" + "2+3,5\n" * 60 + "2+3,\x1b[1m5\x1b[0m\n\x1a"
    result = factor.score(written("a.csv", text))
    assert (set(outcomes(result)), "read as" in notices(result)) == ({"correct"}, False)
    with pytest.raises(FactorError, match="control characters"):
        factor.score(written("a.csv", "q,reply\n2+3,\x1b[1m5\x1b[0m\n"))


def test_bytes_that_are_no_text_are_refused():
    Path("a.csv").write_bytes(bytes(range(256)))
    with pytest.raises(FactorError, match="Save it as UTF-8"):
        factor.score("a.csv")


def test_each_completion_of_a_reasoning_gym_result_is_a_repeat():
    def result(question, label, *replies):
        return {
            "question": question,
            "expected_answer": label,
            "best_model_answer": label,
            "best_full_model_response": label,
            "completions": [{"model_answer": None, "full_model_response": r} for r in replies],
        }

    results = [
        result("Calculate 12 / 4 - 1.", "2", "<answer>2</answer>", "<answer>4</answer>"),
        result(
            "Solve this arithmetic problem: 5 + 6 =", "11", r"\boxed{11}", "<answer>11</answer>"
        ),
    ]
    document = {"name": "sums", "config": {"size": 2}, "results": results}
    scored = factor.score(written("sums.json", json.dumps(document, indent=2)))
    found = sorted((each.position, each.repeat, each.outcome) for each in scored.attempts())
    assert found == [(0, 0, "correct"), (0, 1, "wrong"), (1, 0, "correct"), (1, 1, "correct")]


def test_lm_evals_loglikelihood_is_right_only_where_the_label_was_likeliest():
    samples = [
        {
            "doc_id": number,
            "doc": {},
            "target": label,
            "arguments": {"gen_args_0": {"arg_0": f"Q: {question} is\nA:", "arg_1": f" {label}"}},
            "resps": [[["-0.109", is_greedy]]],
        }
        for number, (question, label, is_greedy) in enumerate(
            [("not True", "False", "True"), ("not False", "True", "False")]
        )
    ]
    path = written("samples.jsonl", "\n".join(map(json.dumps, samples)))
    assert outcomes(factor.score(path)) == ["correct", "wrong"]


@pytest.mark.parametrize("name", ["inspect_choice.json", "inspect_shuffled.json"])
def test_inspects_letters_are_scored_as_inspect_scored_them(name):
    samples = json.loads((LOGS / name).read_text())["samples"]
    marks = [{"C": "correct", "I": "wrong"}[each["scores"]["choice"]["value"]] for each in samples]
    assert outcomes(factor.score(LOGS / name)) == marks and marks.count("correct") == 2


def test_inspects_grader_adds_no_tokens_and_its_time_limit_truncates():
    result = factor.score(LOGS / "inspect_graded.json")
    assert outcomes(result) == ["correct", "correct", "truncated"]
    usages = [each.usage for each in result.attempts()]
    tokens = [(each.tokens_in, each.tokens_out, each.tokens_thinking) for each in usages]
    assert tokens == [(30, 12, 9), (30, 12, 0), (0, 0, 0)]
    assert next(iter(result.attempts())).thinking.valid_proof


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def arrow(kind):
    table = pyarrow.Table.from_pylist([dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]])
    writers = {"parquet": parquet.ParquetWriter, "file": ipc.new_file, "stream": ipc.new_stream}
    with writers[kind](f"a.{kind}", table.schema) as writer:
        writer.write_table(table)
    return f"a.{kind}"


def table_file(kind):
    return workbook(Data=[("My run",), (), *TABLE]) if kind == "xlsx" else arrow(kind)


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "file", "stream"])
def test_spreadsheets_parquet_and_arrow_are_read(kind):
    path = table_file(kind)
    result = factor.score(path)
    assert outcomes(result) == ["correct", "wrong"] and "all 2 labels equal" in notices(result)
    run = factor.run("nested-arithmetic", input=path, model="sim/oracle", agent="direct")
    assert [each.answer for each in run.attempts()] == ["6", "-2"]


@pytest.mark.parametrize(("kind", "library"), [("xlsx", "python_calamine"), ("parquet", "pyarrow")])
def test_a_table_names_the_extra_that_reads_it(monkeypatch, kind, library):
    path = table_file(kind)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(FactorError, match=r"install the extra.*\[tables\]"):
        factor.score(path)


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "file"])
def test_a_cut_table_is_refused(cli, kind):
    path = Path(table_file(kind))
    path.write_bytes(path.read_bytes()[:-40])
    ran = cli("score", path)
    assert ran.code == 2 and path.name in ran.err and "Traceback" not in ran.err


def test_no_sheet_is_passed_over_silently():
    path = workbook(Notes=[("Made on Monday",)], Empty=[], Data=TABLE)
    with pytest.raises(FactorError, match="several sheets that hold rows: 'Notes', 'Data'"):
        factor.score(path)
    assert factor.score(path, sheet="Data").totals[0].n == len(TABLE) - 1
    with pytest.raises(FactorError, match="Data"):
        factor.score(path, sheet="Dta")


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
def test_a_problem_that_became_a_date_is_a_bad_row(kind):
    rows = [*TABLE, (date(2025, 3, 4), "-1", -1)]
    with pytest.raises(FactorError, match=r"(row|line) 4: .*date"):
        factor.score(workbook(Data=rows) if kind == "xlsx" else written("a.csv", as_csv(rows)))


def test_an_apostrophe_within_a_line_is_kept():
    questions = ["If f'=2x what is f?", "What is g'+1?"]
    path = Path(written("questions.txt", "\n".join(questions)))
    rows, _ = read_input(load_task("questions"), path, {})
    assert [row.problem.text for row in rows] == questions
