"""`score`, `run --input`, `export` and bundles, as a user meets them."""

import csv
import gzip
import io
import json
import shutil
from pathlib import Path

import pytest

import factor

LOGS = Path(__file__).parents[1] / "data" / "logs"
ORACLE = ("--model", "sim/oracle", "--agent", "direct")


def save(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def replies(name, *pairs):
    return save(name, [{"question": question, "response": reply} for question, reply in pairs])


def exported(cli, *arguments):
    return [json.loads(line) for line in cli("export", "latest", *arguments).out.splitlines()]


def test_two_files_are_paired_by_problem_whatever_their_order_and_notation(cli):
    a = replies("a.jsonl", ("1+0", "1"), ("1*0", "0"), ("~1+0", "1"), ("~(0+0)", "1"))
    b = replies(
        "b.jsonl",
        ("not True or False is", "False"),
        ("True and False is", "True"),
        ("Q: 1 ∨ 0 =", "0"),
    )
    ran = cli("score", a, b, "--json")
    assert ran.code == 0 and ran.json["complete"]
    totals = [(row["agent"], row["correct"], row["n"], row["flags"]) for row in ran.json["totals"]]
    assert totals == [("a", 3, 4, []), ("b", 1, 3, [])]
    pooled = ran.json["comparisons"][0]
    assert (pooled["depth"], pooled["n"], pooled["only_a"], pooled["only_b"]) == (None, 3, 2, 1)
    assert "2 only for a, 1 only for b" in cli("score", a, b).words
    assert cli("replay", "latest").code == 0


def test_a_side_has_rows_only_at_its_own_depths(cli):
    a, b = replies("a.jsonl", ("1+0", "1")), replies("b.jsonl", ("(1+0)*1", "1"))
    rows = cli("score", a, b, "--json").json["rows"]
    assert [(row["agent"], row["depth"], row["planned"]) for row in rows] == [
        ("a", 1, 1),
        ("b", 2, 1),
    ]
    assert "share no problems" in cli("score", a, b).words


def test_a_repeated_row_keeps_its_place_but_is_no_new_evidence(cli):
    rows = [("1+0", "1"), ("1*0", "0"), ("1+0", "1"), ("(1)+(0)", "1")]
    result = factor.score([replies("a.jsonl", *rows), replies("b.jsonl", *rows[::-1])])
    assert result.totals[0].n == 4
    assert result.comparisons[0].n == 3  # the last is spelled otherwise, so it is another question
    origins = [each["origin"] for each in exported(cli) if each["agent"] == "a"]
    assert origins == [f"a.jsonl, line {line}" for line in (1, 2, 3, 4)]


def test_files_of_one_name_are_told_apart_by_folder():
    paths = [replies(f"{folder}/out.jsonl", ("1+0", "1")) for folder in ("old", "new")]
    assert [row.agent for row in factor.score(paths).totals] == ["old/out", "new/out"]
    assert [row.agent for row in factor.score(paths[:1] * 2).totals] == ["out-1", "out-2"]


@pytest.mark.parametrize(
    ("steps", "first_error", "verdict"),
    [
        (["(0+~1)", "(0+1)", "1"], 1, "miscalculated"),
        (["Step 1: (0+~1)", "= (0+1)", "Answer: 1"], 1, "miscalculated"),
        (["(0+~1)", "((0+0)", "0"], 1, "ill-formed"),
        (["Let us begin.", "First, 1*0 = 0.", "Then ~1 = 1.", "So it is 1."], 2, "miscalculated"),
    ],
)
def test_first_error_indexes_the_listed_steps(cli, steps, first_error, verdict):
    cli("score", save("s.jsonl", [{"input": "((1*0)+~1)", "steps": steps}]))
    (attempt,) = exported(cli)
    assert len(attempt["steps"]) == len(steps) and attempt["first_error"] == first_error
    assert attempt["steps"][first_error]["verdict"] == verdict


@pytest.mark.parametrize(
    "text",
    [
        "My log\n\nQ: not True or False is\nA: False\n\nQ: (1+0)*1\nA: 1+0 = 0\nAnswer: 0\n",
        "Question 1: ~1+0\r\nAnswer: 0\r\nQuestion 2: Evaluate\r\n(1+0)*1\r\nAnswer: 0*1 = 0",
        "~1+0 = 0\n(1+0)*1 = 0*1 = 0\n",
    ],
)
def test_plain_text_holds_replies_too(text):
    Path("log.txt").write_bytes(text.encode())
    found = [(a.predicted, a.outcome) for a in factor.score("log.txt").attempts()]
    assert found == [("0", "correct"), ("0", "wrong")]
    again = factor.run(input="log.txt", model="sim/oracle", agent="direct", trust_computed=True)
    assert again.totals[0].n == 2


def test_equalities_on_one_line_are_not_taken_for_a_chain_of_steps():
    path = replies("r.jsonl", ("(1+0)*~0", "1+0 = 1, ~0 = 1. 1*1 = 1."))
    (attempt,) = factor.score(path).attempts()
    assert attempt.working.valid_proof and attempt.working.equalities_read == 3
    assert attempt.working.exact_match is False


@pytest.mark.parametrize(
    "label",
    [
        "-2,468",
        "-2 468",
        "-2.468",
        "-2.468E+03",
        "－２４６８",
        "−2468.0",
        "-2468,0",
        "(2468)",
        "2468-",
    ],
)
def test_a_label_may_be_as_a_spreadsheet_saved_it(label):
    result = factor.score(save("l.jsonl", [{"q": "-2 * 1234", "reply": "0", "label": label}]))
    assert "labels equal the computed value" in result.record.plan.notices[-1]


def test_a_bad_row_stops_everything_unless_it_is_skipped_aloud(cli):
    path = replies("b.jsonl", ("1+0", "1"), ("(1+", "1"), ("1*0", "0"))
    ran = cli("score", path)
    assert ran.code == 2 and "b.jsonl, line 2" in ran.err and not factor.list_runs()
    for command in (("score", path), ("run", "nested", "--input", path, *ORACLE)):
        ran = cli(*command, "--skip-bad", "--json")
        assert ran.json["totals"][0]["n"] == 2 and "Left out: b.jsonl, line 2" in ran.err


def test_the_outcomes_that_a_file_records_are_kept(cli):
    ends = ("stop", "length", "content_filter", "error")
    rows = [{"q": "1+0", "reply": "1", "finish_reason": end} for end in ends]
    ran = cli("score", save("f.jsonl", rows), "--json")
    assert ran.code == 1 and "incomplete" in ran.json["totals"][0]["flags"]
    assert [each["outcome"] for each in exported(cli)] == [
        "correct",
        "truncated",
        "refused",
        "error",
    ]


@pytest.mark.parametrize(
    ("log", "attempts"),
    [
        ("inspect.eval", 6),
        ("inspect.json", 6),
        ("lm_eval_chat.jsonl", 3),
        ("lm_eval_choice.jsonl", 3),
    ],
)
def test_harness_logs_are_scored(log, attempts):
    result = factor.score(LOGS / log)
    assert (result.totals[0].n, sum(result.record.plan.counts.values())) == (attempts, 3)


def test_input_takes_a_named_field_and_points_to_the_right_task(cli):
    Path("p.csv").write_text(
        "Sum;Other\nEvaluate: 2 * (3 − 1);1 + 1\nQ: 7 - -2 =;1 + 1\n", "utf-16"
    )
    assert (
        cli("run", "nested-arithmetic", "--input", "p.csv", "--problem-field", "sum", *ORACLE).code
        == 0
    )
    assert [each["answer"] for each in exported(cli)] == ["4", "9"]
    ran = cli("run", "listops", "--input", "p.csv", "--problem-field", "sum", *ORACLE)
    assert ran.code == 2 and "look like problems of nested-arithmetic" in ran.err


def test_generated_problems_come_back_with_their_ids(cli):
    for task in ("nested", "branched", "listops"):
        Path("g.jsonl").write_text(cli("generate", task, "--depth", 2, "--n", 3).out)
        cli("run", task, "--input", "g.jsonl", *ORACLE)
        ids = [each["id"] for each in factor.generate(task, depth=2, n=3)]
        assert [each["id"] for each in exported(cli)] == ids
        assert factor.score("g.jsonl", steps_field="proof").totals[0].valid_proofs == 1


class Unfinished(factor.Backend):
    """It always writes the right answer, but some of its replies are refused or cut off."""

    async def complete(self, request, key):
        answer = factor.judge(request.question.strip(" =\n"), "").answer
        finish = ("stop", "length", "refused")[len(request.question) % 3]
        return factor.Reply(answer, finish)


def scores(result):
    return [(row.n, row.correct, row.valid_proofs, row.outcomes) for row in result.totals]


@pytest.mark.parametrize("name", ["again.jsonl", "again.csv"])
def test_an_export_keeps_its_outcomes_and_its_sweep_when_it_is_scored_again(name):
    factor.register_model("unfinished", Unfinished)
    runs = [
        factor.run(model="unfinished/m", agent="direct", n=12, depth=3),
        factor.run(model="sim/noisy:0.2", agent="multistep", n=12, sweep={"k": [1, 2]}),
    ]
    assert all(runs[0].totals[0].outcomes[each] for each in ("correct", "truncated", "refused"))
    for run in runs:
        factor.export(run, name)
        assert scores(factor.score(name)) == scores(run)


@pytest.mark.parametrize(
    ("agent", "form"),
    [("recursive", "jsonl"), ("stepwise", "csv"), ("multistep", "steps"), ("multistep", "calls")],
)
def test_an_export_that_lacks_whole_replies_is_not_scored(cli, agent, form):
    factor.run(model="sim/oracle", agent=agent, n=2)
    Path("out.txt").write_text(cli("export", "latest", "--format", form).out)
    ran = cli("score", "out.txt")
    assert ran.code == 2 and "use `factor replay`" in ran.words


def test_a_bundle_keeps_each_formula_in_its_group_and_at_its_depth(cli):
    rows = "(1+2)*5,a,15\n(2+2)*3,a,12\n1+2,b,0\n2+2,b,0\n"
    Path("r.csv").write_text(f"expression,topic,reply\n{rows}")
    factor.score("r.csv", by="topic")
    stored = exported(cli)
    assert [(e["group"], e["depth"]) for e in stored] == [("a", 2), ("a", 2), ("b", 1), ("b", 1)]
    cli("export", "latest", "-o", "b.bundle")
    assert [json.loads(each) for each in cli("export", "b.bundle").out.splitlines()] == stored


def test_a_reply_stays_text_in_a_spreadsheet_and_a_terminal(cli):
    texts = ["=SUM(A1)", "+1", "-2", "@x", " =1", "\x1b[2J[bold]x"]
    cli("score", replies("r.jsonl", *((f"{i} - 7", text) for i, text in enumerate(texts))))
    rows = list(csv.DictReader(io.StringIO(cli("export", "latest", "--format", "csv").out)))
    assert [row["reply"] for row in rows] == [*(f"'{t}" for t in texts[:5]), "\ufffd[2J[bold]x"]
    assert rows[0]["answer"] == "-7"
    assert [each["reply"] for each in exported(cli)] == texts
    shown = cli("show", "latest", 6).out
    assert "\x1b" not in shown and "[bold]x" in shown


def test_each_exported_step_has_a_label(cli):
    factor.run(model="sim/noisy:0.2", n=6)
    worked = [each for each in exported(cli) if each["steps"]]
    examples = exported(cli, "--format", "steps")
    assert len(examples) == len(worked) == 12
    for example, attempt in zip(examples, worked, strict=True):
        assert example["prompt"] == attempt["expression"] and example["flags"] == ["simulated"]
        assert example["completions"] == [step["text"] for step in attempt["steps"]]
        assert example["leaps"] == [step["leap"] for step in attempt["steps"]]
        wrong = [at for at, label in enumerate(example["labels"]) if label is False]
        assert (wrong or [None])[0] == attempt["first_error"]
    assert any(False in each["labels"] for each in examples)


def test_a_step_that_was_not_judged_has_no_label_and_leaves_its_answer_undecided(cli):
    replies = ["Maybe 2 + 3 = 5. The answer is 20.", "2 + 3 = 5, 5 * 4 = 20", "2 + 3 = 6. So 20."]
    rows = [{"expression": "(2 + 3) * 4", "reply": reply} for reply in replies]
    (row,) = factor.score(save("t.jsonl", rows), task="nested-arithmetic").totals
    assert (row.valid_proofs, row.right_for_wrong_reason, row.undecided) == (1 / 3,) * 3
    assert exported(cli, "--format", "steps")[0]["labels"] == [None, True]


def test_thinking_is_exported_apart_from_the_working(cli):
    thinking = "First, 1*0 = 0. Then ~0 = 0."
    row = {"q": "~(1*0)", "reply": "1", "reasoning_content": thinking, "reasoning_tokens": 7}
    cli("score", save("t.jsonl", [row]))
    (attempt,) = exported(cli)
    assert (attempt["outcome"], attempt["steps"]) == ("correct", [])
    assert (attempt["thinking"], attempt["tokens_thinking"]) == (thinking, 7)
    assert (attempt["thinking_first_error"], attempt["thinking_valid_proof"]) == (1, False)
    assert thinking[slice(*attempt["thinking_steps"][1]["span"])] == "~0 = 0"
    (cells,) = csv.DictReader(io.StringIO(cli("export", "latest", "--format", "csv").out))
    assert cells["thinking_verdicts"] == "valid miscalculated"


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_an_export_is_scored_again_with_its_models_and_agents_apart(name):
    run = factor.run(model=["sim/oracle", "sim/noisy:0.3"], agent=["direct", "multistep"], n=6)
    factor.export(run, name)
    again = {(row.model, row.agent): row.correct for row in factor.score(name).totals}
    assert again == {(row.model, f"out/{row.agent}"): row.correct for row in run.totals}


def test_a_bundle_replays_with_no_store_and_holds_only_its_run(cli):
    factor.run("listops", model="other=sim/oracle", n=2)
    result = factor.run(model="sim/noisy:0.1", n=4, depth="2-3")
    before = exported(cli)
    assert factor.export(result, "mine.bundle") == 32
    shutil.rmtree("runs")
    assert b"listops" not in gzip.decompress(Path("mine.bundle").read_bytes())
    replayed = factor.replay("mine.bundle")
    assert not replayed.missing and not replayed.changed
    assert replayed.comparisons == result.comparisons and len(list(replayed.attempts())) == 32
    assert [json.loads(line) for line in cli("export", "mine.bundle").out.splitlines()] == before
    assert cli("show", "mine.bundle", 1).code == 0 and not Path("runs").exists()


def edited_bundle(edit):
    factor.export(factor.run(model="sim/oracle", agent="direct", n=2), "b.bundle")
    text = gzip.decompress(Path("b.bundle").read_bytes()).decode()
    Path("b.bundle").write_bytes(gzip.compress(edit(text).encode()))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "".join(text.splitlines(keepends=True)[:3]), "damaged"),
        (lambda text: "{}", "not a bundle"),
        (lambda text: text.replace('"table":"calls"', '"table":"memory"'), "damaged"),
        (lambda text: text.replace('"version":', '"version":9', 1), "newer factor"),
    ],
)
def test_a_bad_bundle_is_refused(cli, edit, words):
    edited_bundle(edit)
    ran = cli("replay", "b.bundle")
    assert ran.code == 2 and words in ran.err


def test_replay_finds_a_bundle_whose_verdicts_were_edited(cli):
    edited_bundle(lambda text: text.replace('"correct"', '"wrong"', 1))
    ran = cli("replay", "b.bundle")
    assert ran.code == 1 and "the outcome was wrong, and is now correct" in ran.words


def test_export_never_overwrites_the_store_or_leaves_half_a_file(cli):
    factor.run(model="sim/oracle", n=1)
    ran = cli("export", "latest", "-o", "runs/factor.db")
    assert ran.code == 2 and "is a database" in ran.err and factor.load().complete
    Path("old.csv").write_text("old")
    assert cli("export", "nothing", "-o", "old.csv").code == 2
    assert Path("old.csv").read_text() == "old"
    assert cli("export", "latest", "-o", "runs").code == 2
