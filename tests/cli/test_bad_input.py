"""Input that is damaged, or past a limit, gets a clear refusal before any work."""

import csv
import gzip
import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import factor

STORE = Path("runs/factor.db")
RUN = ["run", "nested", "--model", "sim/oracle", "--n", 2, "--agent", "direct"]


def refused(ran, words):
    assert (ran.code, words in ran.words) == (2, True), ran.words


def test_a_seed_that_no_store_can_hold(cli):
    refused(cli(*RUN, "--seed", 9_999_999_999_999_999_999), "--seed is too large")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["nested", "nested-arithmetic"])
def test_one_operation_too_many(cli, task):
    Path("big.txt").write_text("1+" * 1_000_001 + "1")
    refused(cli("run", task, "--input", "big.txt", "--model", "sim/oracle"), "1,000,000 operations")


def test_a_small_file_that_unpacks_to_endless_lines(cli):
    Path("blank.gz").write_bytes(gzip.compress(b"\n" * 30_000_000))
    refused(cli("score", "blank.gz"), "20,000,000 lines")


def edited_bundle(cli, edit):
    cli(*RUN)
    factor.export("latest", "run.bundle")
    header, table, row, *rest = gzip.decompress(Path("run.bundle").read_bytes()).splitlines()
    at, row = json.loads(table)["columns"].index("plan"), json.loads(row)
    plan = json.loads(row[at])
    edit(plan)
    row[at] = json.dumps(plan)
    lines = [header, table, json.dumps(row).encode(), *rest]
    Path("run.bundle").write_bytes(gzip.compress(b"\n".join(lines)))
    return "run.bundle"


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% set s = 'x' * 9999 %}{% for a in s %}{% for b in s %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n-1) }}{{ m(n-1) }}{% endif %}{% endmacro %}{{ m(60) }}",
        "{{ 'x' * 10 ** 10 }}",
        "{{ 9 ** 9 ** 9 ** 9 ** 9 ** 99 }}",
        "{{ 'x' | center(9999999999) }}",
        "{{ 'x'.ljust(9999999999) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:9999999999}'.format(1) }}",
        "{{ ('x' * 999999) | replace('x', 'x' * 999999) }}",
        "{% set n=namespace(s='x') %}{% for _ in range(99) %}{% set n.s=n.s~n.s %}{% endfor %}",
    ],
)
def test_a_template_that_would_never_end_or_fill_the_memory(cli, code):
    template = f"{{% block question %}}{code}{{% endblock %}}{{% block answer %}}{{% endblock %}}"
    bundle = edited_bundle(cli, lambda plan: plan["templates"].update({"direct.j2": template}))
    refused(cli("replay", bundle), "The template direct.j2")


@pytest.mark.parametrize(
    "edit",
    [
        lambda plan: plan["agents"][0].update(k="x"),
        lambda plan: plan["agents"][0].update(votes=10**12),
        lambda plan: plan.update(repeats=10**12),
        lambda plan: plan.update(counts={}),
        lambda plan: plan["examples"].update({"0 3": [[]]}),
    ],
)
def test_a_bundle_whose_settings_no_run_could_have(cli, edit):
    assert cli("replay", edited_bundle(cli, edit)).code == 2


def test_a_bundle_that_unpacks_to_a_great_deal(cli):
    header = b'{"kind":"factor bundle","version":1}\n'
    Path("nested.bundle").write_bytes(gzip.compress(header + b"[" + b"{}," * 5_000_000 + b"{}]"))
    refused(cli("replay", "nested.bundle"), "damaged")
    Path("large.bundle").write_bytes(gzip.compress(header) + gzip.compress(b" " * 10**7) * 20)
    refused(cli("replay", "large.bundle"), "unpacks to more than")


@pytest.mark.slow
@pytest.mark.parametrize("value", ["{", "[1]", "null"])
@pytest.mark.parametrize(
    "column", ["runs.plan", "runs.served", "attempts.score", "attempts.detail"]
)
def test_a_damaged_row_is_named_and_the_cache_still_serves(cli, column, value):
    cli(*RUN)
    with closing(sqlite3.connect(STORE)) as sql, sql:
        sql.execute("UPDATE {} SET {} = ?".format(*column.split(".")), [value])
    refused(cli("show"), "is damaged")
    assert cli("list").code == 0
    assert cli(*RUN, "--json").json["rows"][0]["calls_sent"] == 0


@pytest.mark.parametrize("is_old", [True, False])
def test_a_read_only_store_is_listed_shown_and_replayed(cli, monkeypatch, is_old):
    if is_old:
        STORE.parent.mkdir()
        packed = Path(__file__).parents[1] / "data" / "store-format-1.db.gz"
        STORE.write_bytes(gzip.decompress(packed.read_bytes()))
    else:
        cli(*RUN)
    before = STORE.read_bytes()
    STORE.chmod(0o444)
    STORE.parent.chmod(0o555)
    if os.geteuid() == 0:  # whom no permission binds
        monkeypatch.setattr(os, "access", lambda path, mode, **_: mode != os.W_OK)
    try:
        for words in (["list"], ["show"], ["show", "latest", 1], ["replay", "latest"]):
            assert cli(*words).code == 0
        assert (STORE.read_bytes(), list(STORE.parent.iterdir())) == (before, [STORE])
    finally:
        STORE.parent.chmod(0o755)


def test_export_writes_what_the_suffix_says_or_refuses(cli):
    cli(*RUN)
    cli("export", "latest", "-o", "x.tsv")
    rows = csv.DictReader(Path("x.tsv").read_text().splitlines(), delimiter="\t")
    assert [row["outcome"] for row in rows] == ["correct"] * 2
    refused(cli("export", "latest", "-o", "x.xlsx"), "cannot write .xlsx")
    assert not Path("x.xlsx").exists()


def test_ctrl_c_during_start_up_shows_no_traceback(python):
    script = """
import sys

class Interrupt:
    def find_spec(self, name, *_):
        if name == "typer":
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupt())
from factor.cli import main
main()
"""
    ran = python("-c", script)
    assert (ran.code, "Traceback" in ran.err) == (130, False)
