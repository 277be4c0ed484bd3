"""The tasks that factor gives Inspect AI, in the real library."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from scripted_server import ScriptedServer, reply

import factor
from factor.catalog.tasks import task_names

pytestmark = pytest.mark.slow

pytest.importorskip("inspect_ai")


def evaluated(script, *task_args):
    """Return the log of `inspect eval factor/nested`, and the calls that it made."""
    command = [Path(sys.executable).with_name("inspect"), "eval", "factor/nested"]
    command += [word for each in task_args for word in ("-T", each)]
    command += ["--model", "openai-api/own/m", "--log-format", "json"]
    with ScriptedServer(script) as server:
        settings = {"OWN_BASE_URL": server.url, "OWN_API_KEY": "none"}
        settings["XDG_DATA_HOME"] = str(Path.cwd())
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (path,) = Path("logs").glob("*nested*.json")
    return json.loads(path.read_text("utf-8")), server.calls


def test_inspect_eval_runs_a_task_by_name_and_scores_it_with_the_checker():
    rows = list(factor.generate("nested", depth=4, n=4))
    replies = ["\n= ".join(rows[0]["proof"]), rows[1]["answer"], "No idea.", rows[3]["answer"]]

    def script(call):
        asked = call.body["messages"][-1]["content"]
        at = next(at for at, row in enumerate(rows) if row["expression"] in asked)
        return reply(call, replies[at], finish="length" if at == 3 else "stop", usage=False) | {
            "created": 0
        }

    scores = evaluated(script, "depth=4", "n=4")[0]["results"]["scores"]
    assert {each["name"]: each["metrics"]["mean"]["value"] for each in scores} == {
        "correct": 0.5,
        "valid_proof": 0.25,
    }


def test_every_generated_task_is_there_and_its_samples_can_be_judged():
    from inspect_ai.util import registry_create

    for name in set(task_names()) - {"questions"}:
        (sample,) = registry_create("task", f"factor/{name}", depth=2, n=1, k=1).dataset
        assert factor.judge(sample.metadata, f"The answer is {sample.target}.", name).correct


def test_the_entry_point_imports_none_of_factor(python):
    loaded = python("-c", "import sys, factor.inspect_tasks; print(*sys.modules)").out.split()
    assert {e for e in loaded if e[:7] == "factor."} == {"factor.inspect_tasks", "factor.version"}


def test_a_direct_reply_that_reasons_gets_no_credit_and_the_temperature_is_set():
    rows = list(factor.generate("nested", depth=3, n=2))
    replies = [rows[0]["answer"], "\n= ".join(rows[1]["proof"])]

    def script(call):
        at = int(rows[1]["expression"] in call.body["messages"][-1]["content"])
        return reply(call, replies[at], usage=False) | {"created": 0}

    log, calls = evaluated(script, "n=2", "agent=direct")
    assert log["status"] == "success", log["error"]["traceback"]
    scores = {each["id"]: each["scores"].popitem()[1]["value"] for each in log["samples"]}
    assert [scores[row["id"]]["correct"] for row in rows] == [1, 0]
    assert [each.body["temperature"] for each in calls] == [0, 0]
