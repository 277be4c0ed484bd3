"""Files as people and other programs save them."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest

from factor.catalog.tasks import load_task
from factor.errors import FactorError
from factor.importers.fields import Fields
from factor.importers.questions import find_problem
from factor.importers.sources import detect_task, open_source, read_entries

LOGS = Path(__file__).parents[1] / "data" / "logs"
ROWS = [
    {"question": "-3 * (2 + 5)", "response": '2 + 5 = 7, so "-21".\nAnswer: -21', "target": "-21"},
    {"question": "4 - -1", "response": "5; surely", "target": "5"},
]
EXPECTED = [tuple(row.values()) for row in ROWS]


def as_csv(delimiter=",", header=True, **options):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", **options)
    writer.writerows([list(ROWS[0])] * header + EXPECTED)
    return text.getvalue()


def read(path, task="nested-arithmetic", replies=True, skip_bad=False, **fields):
    source = open_source(path, Fields(**fields), replies=replies)
    return read_entries(source, load_task(task), skip_bad=skip_bad), source.notices


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)
CHATS = [
    {
        "messages": [
            {"role": "user", "content": "What is 1 + 1?"},
            {"role": "assistant", "content": "2"},
            {"role": "user", "content": [{"type": "text", "text": f"What is {question}?"}]},
            {"role": "assistant", "content": reply},
        ],
        "ideal": float(label),
    }
    for question, reply, label in EXPECTED
]
FILES = {
    "plain.csv": as_csv(),
    "bom.csv": as_csv().encode("utf-8-sig"),
    "excel.txt": as_csv("\t").replace("\n", "\r\n").encode("utf-16"),
    "no-mark.tsv": as_csv("\t").encode("utf-16-be"),
    "semicolons.csv": "sep=;\n" + as_csv(";"),
    "title.csv": "Questions,,\nRun of 2025-01-05,,\n,,\n" + as_csv() + ",,\n\n",
    "case.csv": as_csv().replace("question,response,target", " QUESTION , Model Response,Target"),
    "quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "minus.csv": as_csv().replace("4 - -1", "4\u00a0− –1"),
    "guarded.csv": as_csv().replace("-3 *", "'-3 *"),
    "plain.jsonl": JSONL,
    "fenced.jsonl": f"```json\n# a comment\n{JSONL}```\n",
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "gaps.jsonl": ("\ufeff" + JSONL.replace("\n", "\r\n\r\n")),
    "list.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"notes": ["x"], "results": ROWS}),
    "jq.json": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "pandas.json": json.dumps({k: {i: row[k] for i, row in enumerate(ROWS)} for k in ROWS[0]}),
    "columns.json": json.dumps({key: [row[key] for row in ROWS] for key in ROWS[0]}),
    "nested.jsonl": "\n".join(json.dumps({"id": 1, "item": row}) for row in ROWS),
    "chats.jsonl": "\n".join(map(json.dumps, CHATS)),
    "answer-is-the-reply.jsonl": JSONL.replace('"response"', '"answer"'),
    "answer-is-the-label.jsonl": JSONL.replace('"target"', '"answer"'),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_entries(saved, name):
    entries, _ = read(saved(name, FILES[name]))
    assert [(each.written, each.reply.text, each.label) for each in entries] == EXPECTED


def test_fields_can_be_named_or_numbered(saved):
    renamed = saved("a.csv", as_csv().replace("question,response,target", "Frage,Antwort,Soll"))
    bare = saved("b.csv", as_csv(header=False))
    for entries, _ in (
        read(renamed, problem="frage", reply="Antwort", label="Soll"),
        read(bare, reply="2", label="3"),
    ):
        assert [(each.written, each.reply.text, each.label) for each in entries] == EXPECTED
    with pytest.raises(FactorError, match="no field 'out' for --reply-field"):
        read(saved("c.csv", as_csv()), reply="out")


def test_columns_without_a_header_are_told_apart_by_what_they_hold(saved):
    path = saved("lists.tsv", "9\t( ( [MAX 2 ) 9 ] )\n3\t[MIN 4 7 ]\n")
    entries, notices = read(path, "listops", replies=False, trust_computed=True)
    assert [each.label for each in entries] == ["9", "3"]
    assert "1 of 2 labels differ" in notices[0]


def test_plain_lines_may_have_a_title_comments_and_commas(saved):
    path = saved("lists.txt", "My problems\n# easy\n\n[MAX 2, 9]\n2) [MIN 4, 7]\n")
    entries, notices = read(path, "listops", replies=False)
    assert [each.written for each in entries] == ["[MAX 2, 9]", "[MIN 4, 7]"]
    assert "line 1 was taken for a heading" in notices[0]


@pytest.mark.parametrize(
    ("task", "text", "expression"),
    [
        ("nested", "not ( True ) and ( True ) is", "(~1*1)"),
        ("nested", "Evaluate: ~(1+0) = ?", "~(1+0)"),
        ("nested", "Q: not True is\nA: False\n\nQ: True or False is\nA: Let's see.", "(1+0)"),
        ("nested", "not True is False\nTrue or False is", "(1+0)"),
        ("nested", "Is “NOT TRUE” true? Answer True or False, in 1-2 words.", "~1"),
        ("nested", "Evaluate $\\neg(1 \\lor 0)$ and reply with 0 or 1.", "~(1+0)"),
        ("nested", "What is the value of `!1 | 0`? (1 = true, 0 = false)", "(~1+0)"),
        ("nested-arithmetic", "Solve multi-step problems.\nQ: ((-5 + 9) * 2) =", "(-5 + 9) * 2"),
        ("nested-arithmetic", "Compute\n(1 + 2) *\n  (3 + 4)\n- 5", "(1 + 2) * (3 + 4) - 5"),
        ("nested-arithmetic", "Evaluate **（2＋3）×4**.", "(2 + 3) * 4"),
        ("nested-arithmetic", "10 / 2 + 3", "10 / 2 + 3"),
        ("nested-arithmetic", "What is 2.5 + 3 * 4?", "2.5 + 3 * 4"),
        ("nested-polish", "Question 3: +~10", "+~10"),
        ("branched", "Let f(x) = x + 1 and g(x) = 2 * f(x). What is g(3)?", "g(3)"),
    ],
)
def test_words_round_a_problem_do_no_harm(task, text, expression):
    task = load_task(task)
    item, _ = find_problem(task, text)
    assert task.scoped(item.definitions).show(item.expr) == expression


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("nested", "((1+0)*1 ="),
        ("nested", "What is (1+0))?"),
        ("nested", "True and False and Flase is"),
        ("nested", "Tru and False or True"),
        ("nested", "True or maybe and False or True"),
        ("nested", "True xor False and True"),
        ("nested", "Q: 1+0\nA: 1\nQ: 1+2"),
        ("nested", "What is the negation of 1+0?"),
        ("nested-arithmetic", "seven - 3 * 2"),
        ("nested-arithmetic", "2 ** 3 + 1"),
        ("nested-arithmetic", "1 + 2 * 3 mod 4"),
        ("nested-arithmetic", "1 // 0"),
        ("nested-arithmetic", "7"),
    ],
)
def test_a_part_of_a_faulty_problem_is_never_taken_for_it(task, text):
    with pytest.raises(FactorError):
        find_problem(load_task(task), text)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", as_csv() + "\n(1 +,3,3\n", r"a\.csv, line 6: Cannot read '\(1 \+'"),
        ("a.csv", as_csv() + "1 + 2,well, 3,3\n", "line 5: it has 4 cells"),
        ("a.csv", as_csv() + '1 + 2,"3,3\n2 + 2,4,4\n', "line 5: a quoted cell is never closed"),
        ("a.csv", as_csv() + ",3,3\n", "line 5: the field 'question' holds no problem"),
        ("a.jsonl", JSONL + '{"question": "1 + 1", "resp', "line 3: this is not JSON"),
        ("a.jsonl", '{"question": "1 + 1"}\n' + JSONL, "line 1: it has no field 'response'"),
        ("a.jsonl", JSONL + "[" * 100_000, "line 3: this JSON nests too deep"),
        ("a.json", json.dumps([*ROWS, {"question": "x"}], indent=1), "line 12, item 3"),
        ("a.json", json.dumps(ROWS, indent=1)[:-9], "line 10: this is not JSON"),
        ("a.jsonl", json.dumps({"q": "1+1", "reply": "2" * 1_000_001}), "limit of 1,000,000"),
        ("a.txt", "1 + 1\n", "no field of replies"),
        ("a.csv", "question,reply\n", "holds no problems"),
        ("a.csv", "", "holds no problems"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0", "is a spreadsheet"),
        ("a.eval", (LOGS / "inspect.eval").read_bytes()[:9000], "damaged"),
        ("a.gz", gzip.compress(b"1 + 1")[:-6], "Cannot read"),
    ],
    ids=lambda each: each[:24] if isinstance(each, str) else "bytes",
)
def test_what_is_wrong_is_named_with_its_line(saved, name, content, message):
    with pytest.raises(FactorError, match=message):
        read(saved(name, content))


def test_bad_rows_are_left_out_only_on_request_and_never_silently(saved):
    entries, notices = read(saved("a.csv", as_csv() + "(1 +,3,3\n"), skip_bad=True)
    assert len(entries) == 2
    assert any(each.startswith("Left out") and "line 5" in each for each in notices)


@pytest.mark.parametrize(
    ("content", "task"),
    [
        ("not True is\n", "nested"),
        ("(1+1)\n(3+4)\n", "nested-arithmetic"),
        ("(1+1)\t2\n", "nested-arithmetic"),
        ("(1+1)\t1\n", "nested"),
        ("(1^1)\n(1^0)\n", "nested-xor"),
        ("+~10\n", "nested-polish"),
        ("9\t( [MAX 2 9 ] )\n", "listops"),
        ("f(x) = x + 1; f(2)\n", "branched"),
    ],
)
def test_the_task_is_found_from_the_problems_and_labels(saved, content, task):
    names = ["nested", "nested-arithmetic", "nested-xor", "nested-polish", "listops", "branched"]
    source = open_source(saved("a.txt", content), Fields(), replies=False)
    assert detect_task(source, [load_task(name) for name in names]).name == task


@pytest.mark.parametrize(
    ("name", "epochs"), [("lm_eval_chat.jsonl", 1), ("inspect.eval", 2), ("inspect.json", 2)]
)
def test_real_logs_of_other_harnesses(name, epochs):
    entries, notices = read(LOGS / name, "nested")
    assert [(each.written, each.reply.text[-6:], each.label) for each in entries] == epochs * [
        ("not (True and False)", ": True", "True"),
        ("(True or False) and not True", ": True", "False"),
        ("not not (False or False)", "False.", "False"),
    ]
    assert f"all {3 * epochs} labels equal" in notices[-1]
    assert entries[0].reply.tokens_out == (12 if epochs == 2 else 0)


def test_lm_evals_multiple_choice_is_scored_as_lm_eval_scored_it():
    path = LOGS / "lm_eval_choice.jsonl"
    entries, _ = read(path, "nested")
    logged = [json.loads(line)["acc"] for line in path.read_text().splitlines()]
    assert [each.reply.text == each.label for each in entries] == logged
    assert [each.label for each in entries] == ["True", "False", "False"]
