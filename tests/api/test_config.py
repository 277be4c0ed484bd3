"""A config file is a command line; and `export` writes one that repeats a run."""

import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import factor
from factor.catalog.files import Files
from factor.runner.config_writing import config_text

FILE = """
task = "nested-xor"
name = "mine"
model = ["a=sim/oracle", "b=sim/random"]
agent = "direct"
depth = [1, 2]
k = "0,2"
n = 3
max-tokens = 50
price = [1, 2]
concurrency = ["b=3"]
"""


def write(text, path="run.toml"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    return path


def test_the_file_gives_what_its_flags_would(cli):
    words = "--model a=sim/oracle --model b=sim/random --agent direct --depth 1-2 --k 0,2 --n 3"
    words += " --max-tokens 50 --price 1,2 --concurrency b=3 --name mine"
    assert cli("run", "nested-xor", *words.split()).code == 0
    by_flags = factor.load().record.plan
    assert cli("run", "--config", write(FILE)).code == 0
    for plan in (factor.load().record.plan, factor.run(config="run.toml").record.plan):
        assert vars(plan) | {"own_files": ()} == vars(by_flags)


def test_flags_win_and_a_model_keeps_its_settings_under_another_label(cli):
    words = "nested --n 1 --k 1 --model c=sim/oracle --price 5,6 --seed 0"
    assert cli("run", "--config", write(FILE + "seed = 4"), *words.split()).code == 0
    given = {"n": 1, "k": 1, "model": "c=sim/oracle", "seed": 0}
    by_command, by_call = (
        factor.load().record,
        factor.run("nested", config="run.toml", **given).record,
    )
    for plan, price in ((by_command.plan, (5, 6)), (by_call.plan, (1, 2))):
        assert (plan.task, plan.counts, plan.seed, plan.agents[0].k) == (
            "nested",
            {1: 1, 2: 1},
            0,
            1,
        )
        assert [each.model for each in plan.models] == [factor.Model("c=sim/oracle", price=price)]


def test_paths_begin_at_the_file_and_gates_are_heeded(cli):
    write("problem\n1+0\n1*0\n", "study/problems.csv")
    write('extends = "direct"\nk = 1', "study/mine.toml")
    keys = 'task = "nested"\ninput = "problems.csv"\nagent = "mine.toml"\nmodel = "sim/noisy:1"\n'
    ran = cli("run", "--config", write(keys + "fail_under = 0.5\njson = true", "study/run.toml"))
    assert ran.code == 1 and [(r["agent"], r["n"]) for r in ran.json["rows"]] == [("mine", 2)]
    write(keys + "dry-run = true", "study/run.toml")
    assert "nothing was sent" in cli("run", "--config", "study/run.toml").words
    with pytest.raises(factor.FactorError, match="dry run"):
        factor.run(config="study/run.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("seeds = 3", "run.toml: Unknown key 'seeds'. Did you mean 'seed'?"),
        ('agents = ["direct"]', "Did you mean 'agent'?"),
        ("[run]\nn = 3", "Unknown key 'run'"),
        ("n = 3\nn = 4", "not valid TOML"),
        ("seed = 0-4", "not valid TOML"),
        ("max-cost = 1\nmax_cost = 2", "twice"),
        ('fresh = "no"', "must be true or false"),
        ("k = true", "cannot be true or false"),
        ("agent = []", "empty list"),
        ('n = "lots"', "run.toml: --n takes a whole number"),
        ("depth = 2.5", "run.toml: `depth` takes whole numbers"),
        ("task = 3", "`task` takes a name"),
        ('[prompts]\ndirect.j2 = "x"', "in quotes"),
        ("n = 3", "Name a task"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(cli, text, words):
    ran = cli("run", "--config", write(text))
    assert ran.code == 2 and words in ran.words and not Path("runs").exists()


def repeats(result, **changes):
    """In another folder, the exported file asks just what the run asked."""
    factor.export(result, "elsewhere/again.toml")
    for folder in ("agents", "prompts", "tasks"):
        shutil.rmtree(folder, ignore_errors=True)
    again = factor.run(config="elsewhere/again.toml", **changes)
    assert sum(row.calls_sent for row in again.totals) == 0
    assert [(r.agent, r.k, r.group, r.n, r.correct, r.by_seed) for r in again.rows] == [
        (r.agent, r.k, r.group, r.n, r.correct, r.by_seed) for r in result.rows
    ]
    return tomllib.loads(Path("elsewhere/again.toml").read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"k": [0, 2], "seed": [0, 1, 5], "agent": ["recursive:chunk=1", "direct:k=1", "paper"]},
        {"temperature": 0.5, "shot_depth": 1, "max_tokens": 90, "repeats": 2, "shot_seed": "3-4"},
        {"agent": ["multistep-votes", "direct"], "min_length": 8, "seed": -2},
        {"agent": "paper", "temperature": 0, "seed": [1, 2], "shot_seed": 1},
        {"task": "story-logic", "distractors": 1},
        {"task": "branched", "input": list(factor.generate("branched", depth=1, n=2))},
    ],
)
def test_an_exported_config_repeats_the_run(options):
    usual = {"model": factor.Model("sim/noisy:0.2", price=(1, 2)), "n": 2, "depth": "1-2"}
    written = repeats(factor.run(**usual | options))
    assert not written.keys() & {"agents", "prompts", "tasks"}


def test_it_carries_edited_files_along():
    factor.init()
    for name, old, new in (
        ("prompts/direct.j2", "Give only", "State just"),
        ("tasks/nested.toml", '"~"', '"-"'),
    ):
        write(Path(name).read_text().replace(old, new), name)
    write('extends = "recursive"\nchunk = 1', "agents/mine.toml")
    written = repeats(factor.run(model="sim/noisy:0.2", agent=["mine", "multistep"], n=2, k=[1, 2]))
    assert [list(written[each]) for each in ("agents", "prompts", "tasks")] == [
        ["mine"],
        ["direct.j2"],
        ["nested"],
    ]


def test_it_carries_each_seeds_sample_of_questions(model_that):
    rows = [
        {"question": f"What is {i} + 1?", "answer": i + 1, "kind": "ab"[i % 2]} for i in range(9)
    ]
    write("\n".join(map(json.dumps, rows)), "q.jsonl")
    model = model_that(lambda request: "3")
    result = factor.run("questions", input="q.jsonl", n=2, by="kind", seed="0-2", model=model)
    assert len(repeats(result)["input"]) == 12


def test_a_bundles_config_runs_on_another_model_and_chooses_no_server(cli):
    assert cli("export", "main", "-o", "main.toml").code == 0
    mine, theirs = factor.run(config="main.toml", model="sim/oracle"), factor.load("main")
    assert [a.problem for a in mine.attempts()] == [a.problem for a in theirs.attempts()]
    assert (mine.record.plan.examples, mine.record.plan.templates) == (
        theirs.record.plan.examples,
        theirs.record.plan.templates,
    )
    write("async def solve(problem, ctx):\n    return '1'", "mine.py")
    write('strategy = "mine.py:solve"', "agents/own.toml")
    model = factor.Model("sim/oracle", api_key_env="SECRET")
    factor.export(factor.run(model=model, agent="own", n=1), "theirs.bundle")
    text = cli("export", "theirs.bundle", "--format", "config").out
    assert "SECRET" in text and "mine.py" in text
    assert not tomllib.loads(text).keys() & {"model", "api-key-env", "agent", "agents"}


def test_a_stored_tasks_name_is_never_followed_out_of_its_folder(monkeypatch):
    result = factor.run(model="sim/oracle", agent="direct", n=1)
    outside = str(Path(write('extends = "nested"', "private.toml")).resolve())
    record = replace(result.record, plan=replace(result.record.plan, task=outside))
    read, usual = [], Files.read
    monkeypatch.setattr(Files, "read", lambda self, path: read.append(path) or usual(self, path))
    text = config_text(record, [each.problem for each in result.attempts()], is_trusted=False)
    assert Path(outside) not in read and outside in tomllib.loads(text)["tasks"]


def test_control_and_direction_characters_are_written_as_escapes():
    label = "a\x1b[2J\x9b\u202e\u200f\x85b"
    result = factor.run(model=f"{label}=sim/oracle", agent="direct", n=1)
    assert repeats(result)["model"] == [f"{label}=sim/oracle"]
    record = replace(result.record, id=f'{label}\nagent = "theirs"\n#')
    text = config_text(record, [each.problem for each in result.attempts()], is_trusted=False)
    assert text.replace("\n", "").isprintable() and tomllib.loads(text)["agent"] == ["direct"]
