"""All of a question is sent, or its file is refused."""

import json
from pathlib import Path

import pytest

import factor

FILES = Path(__file__).parents[1] / "data" / "questions"
PETS = "Which purrs?\n(A) dog\n(B) cat"


def saved(*rows, name="rows.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


@pytest.fixture
def asked(model_that):
    """Each question as it was sent, with its labels."""
    model = model_that(lambda _: "B")

    def run(given, **options):
        result = factor.run("questions", input=given, agent="direct", model=model, **options)
        problems = [each.problem for each in result.attempts()]
        sent = [each.question for each in model_that.requests]
        assert all(any(each.text in question for question in sent) for each in problems)
        return [(each.text, each.label, *each.reference.aliases) for each in problems]

    return run


@pytest.mark.parametrize(
    ("name", "ending", "labels"),
    [
        ("an-empty-option.csv", "even?\n(A) 1\n(B)\n(C) 3\n(D) 4", "B D"),
        ("choices-named-in-question.jsonl", "least?\n(A) 30\n(B) 12\n(C) 7", "B C"),
        ("choices-no-header.csv", "bird?\n(A) Cod\n(B) Ant\n(C) Wren\n(D) Fox", "B A C"),
        ("choices-with-labels-and-answer-key.jsonl", "?\n(A) Cod\n(B) Wren\n(C) Otter", "B C"),
        (
            "context-as-list.jsonl",
            "mill.\nBirch: Birch was founded in 1500.\nWhich town is older?",
            "Alder",
        ),
        (
            "context-as-paragraphs.jsonl",
            "green boat.\nWhat colour is the boat that Tam owns?",
            "Osk green",
        ),
        ("decimal-comma.csv", "What is 9 / 8?", "2.5 1.25 1.125"),
        ("eleven-options.jsonl", "(J) thing 9\n(K) thing 10", "B"),
        ("list-saved-by-pandas.csv", "fish?\n(A) cod\n(B) cat\n(C) cow", "B A"),
        ("nested-stem.jsonl", "What do you write on?\n(A) paper\n(B) soup", "B A"),
        ("option-columns.csv", "red?\n(A) Venus\n(B) Mars\n(C) Jupiter", "B"),
        ("options-already-lettered.jsonl", "8?\n(A) 7\n(B) 8\n(C) 9", "B A"),
        ("options-as-object.jsonl", "red?\n(A) Venus\n(B) Mars", "B"),
        ("options-as-one-string.jsonl", "odd?\n(A) 2\n(B) 4\n(C) 9\n(D) 8", "B C"),
        ("several-accepted-labels.jsonl", "Latin?", "Netherlands Na"),
        ("target-scores.jsonl", "water?\n(A) Yes\n(B) No", "B A"),
    ],
)
def test_the_shapes_of_common_data_sets_load_as_they_are(asked, name, ending, labels):
    found = asked(FILES / name)
    assert found[-1][0].endswith(ending)
    assert [each[1] for each in found] == labels.split()
    if "response" in (FILES / name).read_text():
        assert factor.score(FILES / name, task="questions").totals[0].accuracy == 1


@pytest.mark.parametrize(
    "row",
    [
        {"choices": ["dog", "cat"], "answer": "(b)"},
        {"choices": ["dog", "cat"], "answer": "B. cat"},
        {"choices": ["dog", "cat"], "answer": "Cat"},
        {"choices": ["dog", "cat"], "answer": 2},
        {"choices": "['dog' 'cat']", "answer": "B"},
        {"choices": "dog | cat", "answer": "B"},
        {"options": "a ) dog , b ) cat", "correct": "b"},
        {"options": ["(A)dog", "(B)cat"], "label": "B", "passage": None},
        {"options": [{"key": "A", "value": "dog"}, {"key": "B", "value": "cat"}], "answer": "cat"},
        {
            "choices": "{'text': array(['dog', 'cat'], dtype=object), 'label': ['A', 'B']}",
            "answerKey": "B",
        },
        {"mc1_targets": {"choices": ["dog", "cat"], "labels": [0, 1]}},
        {"opa": "dog", "opb": "cat", "cop": 2, "exp": "Only a cat purrs, as we all know."},
        {"option1": "dog", "option2": "cat", "answer": "2"},
        {"answerA": "dog", "answerB": "cat", "label": "2"},
    ],
    ids=str,
)
def test_options_in_any_shape_are_lettered_once(asked, row):
    row = {"question": "Which purrs?"} | row
    assert asked(saved(row)) == asked([row]) == [(PETS, "B")]
    assert factor.judge(row, "The answer is cat.", "questions").correct


def test_options_that_the_question_lists_are_not_listed_again(asked):
    row = {"question": "Which purrs? A) dog B) cat", "choices": ["dog", "cat"], "answer": "cat"}
    assert asked([row]) == [(row["question"], "B")]


def test_a_right_answer_beside_wrong_ones_does_not_always_come_first(asked):
    wrong = {"distractor1": "x", "distractor2": "y"}
    found = asked([{"question": f"Q{n}?", "correct_answer": "z", **wrong} for n in range(12)])
    assert all(f"({label}) z" in text for text, label in found)
    assert {label for _, label in found} == set("ABC")


@pytest.mark.parametrize(
    ("row", "wanted"),
    [
        (
            {
                "context": {"title": ["Alder"], "sentences": [["It is old.", " It is small."]]},
                "supporting_facts": {"title": ["Alder"], "sent_id": [0]},
                "answer": "Alder",
            },
            ("Alder: It is old. It is small.\nWhere?", "Alder"),
        ),
        (
            {
                "paragraphs": [
                    {"idx": 0, "title": "A", "paragraph_text": "B.", "is_supporting": True}
                ],
                "question_decomposition": [{"question": "Where is the first of them?"}],
                "answer": "Alder",
                "answer_aliases": ["Alderton"],
            },
            ("A: B.\nWhere?", "Alder", "Alderton"),
        ),
        (
            {
                "context": "In Alder.",
                "answers": {"text": ["Alder", "in Alder"], "answer_start": [3, 0]},
            },
            ("In Alder.\nWhere?", "Alder", "in Alder"),
        ),
        ({"answer": {"value": "Alder", "aliases": ["Alderton"]}}, ("Where?", "Alder", "Alderton")),
        ({"story": "Ann left.", "answer": "home"}, ("Ann left.\nWhere?", "home")),
        ({"table": [["a", "b"], [1, 2]], "answer": [1, 2]}, ("a | b\n1 | 2\nWhere?", "[1, 2]")),
        (
            {"instruction": "Be brief.", "Body": "Ann left.", "Answer": 3.0},
            ("Be brief.\nAnn left.\nWhere?", "3"),
        ),
        ({"solution": "Add.\nSo $\\boxed{\\frac{x}{2}}$."}, ("Where?", "\\frac{x}{2}")),
    ],
)
def test_all_the_context_is_sent_and_every_label_is_found(asked, row, wanted):
    assert asked(saved({"question": "Where?"} | row)) == [wanted]


def test_a_system_message_is_part_of_its_question(asked):
    chat = [{"role": "system", "content": "Ann left."}, {"role": "user", "content": "Who left?"}]
    assert asked(saved({"messages": chat, "answer": "Ann"})) == [("Ann left.\nWho left?", "Ann")]


@pytest.mark.parametrize(
    ("row", "named", "flag", "sent"),
    [
        ({"pets": ["dog", "cat"], "answer": "B"}, "pets", "choices_field", PETS),
        ({"x": "dog", "y": "cat", "answer": "B"}, "x,y", "choices_field", PETS),
        ({"my_options": ["dog", "cat"], "answer": "cat"}, "my_options", "choices_field", PETS),
        (
            {"blurb": "Tom is a cat.", "answer": "Tom"},
            "blurb",
            "context_field",
            "Tom is a cat.\nWhich purrs?",
        ),
        (
            {"facts": ["Tom purrs"], "answer": "Tom"},
            "facts",
            "context_field",
            "Tom purrs\nWhich purrs?",
        ),
    ],
)
def test_a_field_that_would_be_left_out_is_named_and_a_flag_settles_it(
    asked, row, named, flag, sent
):
    path = saved({"question": "Which purrs?"} | row)
    with pytest.raises(
        factor.FactorError, match=f"'{named.split(',')[0]}'.*{flag.replace('_', '-')}"
    ):
        asked(path)
    assert asked(path, **{flag: named})[0][0] == sent
    assert asked(path, **{flag: "none"})[0][0] == "Which purrs?"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "question,answer\nWhich?,B\nAnd now?,C", "letters, but no choices"),
        ("a.csv", "question;answer\nHow far?;1,125", "decimal mark or a thousands"),
        (
            "a.jsonl",
            '{"question": "Which?", "choices": 7, "answer": "A"}',
            "'choices' holds no list",
        ),
        ("a.jsonl", '{"question": "Which?", "choices": ["x", "y"], "answer": "C"}', "its choices"),
        ("a.csv", "question,A,B,answer\nWhich?,2,1,1", "its letter"),
    ],
)
def test_what_is_ambiguous_is_refused(asked, name, text, words):
    Path(name).write_text(text)
    with pytest.raises(factor.FactorError, match=words):
        asked(name)


def test_a_list_of_replies_is_repeats_and_the_run_takes_a_name(cli):
    ran = cli(
        "score", FILES / "list-of-sampled-replies.jsonl", "--task", "questions", "--name", "x"
    )
    result = factor.load("x")
    assert (ran.code, result.totals[0].correct, result.totals[0].n) == (0, 3, 4)
    assert [(each.position, each.repeat) for each in result.attempts()] == [
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
    ]


def test_questions_that_share_a_passage_are_one_cluster():
    rows = [json.loads(line) for line in (FILES / "shared-passages.jsonl").read_text().splitlines()]
    perfect = saved(*(row | {"response": row["answer"]} for row in rows))
    result = factor.score([FILES / "shared-passages.jsonl", perfect], task="questions")
    factor.export(factor.score(FILES / "shared-passages.jsonl", task="questions"), "out.csv")
    for each in (result, factor.load(result.run), factor.score("out.csv", task="questions")):
        assert each.totals[0].interval == pytest.approx((0.15, 0.85), abs=0.001)  # 2 of 4
    pooled = result.comparisons[0]
    assert (pooled.only_b, pooled.p, pooled.verdict) == (50, 0.5, "open")
    assert pooled.interval[0] < 0 < pooled.interval[1]


def test_token_f1_is_given_where_labels_are_text():
    rows = [
        {"question": "Who?", "answer": "John F. Kennedy", "reply": "The answer is Kennedy."},
        {"question": "Who else?", "answer": "Nixon", "reply": "Richard Nixon"},
        {"question": "When?", "answer": "1960", "reply": "1960"},
    ]
    result = factor.score(saved(*rows), task="questions")
    assert result.totals[0].f1 == pytest.approx((1 / 2 + 2 / 3 + 1) / 3)
    assert " f1 " in str(result)
    numbers = factor.score(saved(rows[2]), task="questions")
    assert (numbers.totals[0].f1, " f1 " in str(numbers)) == (None, False)


MATCHED = [
    {"question": "How much?", "answer": "1,200", "reply": "The answer is 1200."},
    {"question": "Is it?", "answer": "TRUE", "reply": "The answer is TRUE."},
    {"question": "Where?", "answer": "Paris", "reply": "paris"},
]


def test_match_exact_and_a_rule_of_ones_own(cli):
    def right(**options):
        result = factor.score(saved(*MATCHED), task="questions", **options)
        assert factor.replay().changed == []
        return [each.outcome == "correct" for each in result.attempts()]

    Path("mine.py").write_text("def same(answer, label):\n    return answer.title() == label\n")
    assert right() == [True, True, True]
    assert right(match="exact") == [False, True, False]
    assert right(match=lambda answer, label: label.isupper()) == [False, True, False]
    assert right(match="mine.py:same") == [False, False, True]
    Path("mine.py").write_text("open('ran', 'w')")
    assert (cli("show").code, cli("replay", "latest").code, Path("ran").exists()) == (0, 2, False)


@pytest.mark.parametrize(
    ("match", "words"),
    [
        ("fuzzy", "auto, rounded, exact or FILE.py"),
        ("no.py:f", "no file no.py"),
        ("mine.py:sam", "Did you mean 'same'"),
        ("mine.py:same", "must return True or False"),
        ("mine.py:fails", "failed on the answer '1200'"),
    ],
)
def test_a_faulty_rule_gets_a_clear_error(match, words):
    Path("mine.py").write_text("def same(a, b): return 0.5\ndef fails(a, b): return 1 / 0")
    with pytest.raises(factor.FactorError, match=words):
        factor.score(saved(*MATCHED), task="questions", match=match)


def test_a_task_file_cannot_name_code_to_run():
    Path("tasks").mkdir()
    Path("tasks/questions.toml").write_text('extends = "questions"\nmatch = "theirs.py:f"')
    Path("theirs.py").write_text("open('ran', 'w')")
    with pytest.raises(factor.FactorError, match="not named by you"):
        factor.score(saved(*MATCHED), task="questions")
    assert not Path("ran").exists()


def test_a_config_keeps_the_rule_the_aliases_and_the_passages(model_that):
    rows = [
        {"passage": f"P{n // 2}.", "question": f"Q{n}?", "answer": ["x", "y"]} for n in range(4)
    ]
    model = model_that(lambda _: "y")
    first = factor.run("questions", input=saved(*rows), agent="direct", model=model, match="exact")
    factor.export(first, "run.toml")
    again = factor.run(config="run.toml")
    assert [each.problem for each in again.attempts()] == [
        each.problem for each in first.attempts()
    ]
    assert (again.record.plan.task_settings["match"], again.totals[0].accuracy) == ("exact", 1)


def test_an_example_that_differs_only_in_spaces_or_case_is_the_question(model_that):
    shots = [{"question": "what is  2+2?", "answer": "4"}, {"question": "And 3?", "answer": "3"}]
    options = {"agent": "direct", "examples": saved(*shots), "model": model_that(lambda _: "4")}
    factor.run("questions", input=["What is 2 + 2?"], **options)
    assert [each.answer for each in model_that.requests[0].preamble.examples] == ["3"]
