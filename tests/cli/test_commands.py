"""What a person types, and sees."""

import json
import pkgutil
import re
from pathlib import Path

import pytest
import typer

import factor
from factor.cli.app import make_app
from factor.options.declared import RunOptions
from factor.paper.training.recipe import Recipe

ROW_KEYS = """task depth model agent n correct accuracy interval outcomes exact_match matching_steps
valid_proofs right_for_wrong_reason calls tokens_in tokens_out cost calls_sent spent flags"""
COMPARISON_KEYS = "a b metric depth only_a only_b difference interval p"
NOISY = ("--model", "sim/noisy:0.1")


def test_the_main_job_prints_a_header_and_one_narrow_table(cli):
    ran = cli("run", "nested", "--depth", 3, "--k", 10, *NOISY)
    assert ran.code == 0
    assert "n = 20 problems per depth" in ran.err
    assert "k = 10 worked examples" in ran.err
    for words in ("direct-padded", "multistep", "recursive", "simulated", "outermost operator"):
        assert words in " ".join(ran.out.split())
    assert max(map(len, ran.out.splitlines())) <= 80


def test_the_header_counts_sets_of_examples_right_after_the_examples(cli):
    options = ("--depth", 2, "--n", 2, "--k", 2, "--shot-seed", "1,2", "--temperature", 0.7)
    ran = cli("run", "nested", *options, *NOISY)
    assert "k = 2 worked examples in each; 2 sets of them; temperature 0.7" in ran.err


def test_long_names_and_many_rows_still_fit(cli):
    label = "a-model-with-a-very-long-name-" * 3
    models = ("--model", f"{label}=sim/noisy:0.3", "--model", "sim/random")
    agents = ("--agent", "recursive-chunk2-multistep:retries=1", "--agent", "paper")
    ran = cli("run", "nested", "--depth", "3-4", "--n", 12, "--k", 1, *models, *agents)
    assert max(map(len, ran.out.splitlines())) <= 80


def test_json_has_the_public_keys(cli):
    data = cli("run", "nested", "--depth", "2,3", "--n", 4, "--json", *NOISY).json
    assert (len(data["rows"]), len(data["totals"])) == (8, 4)
    assert all(set(ROW_KEYS.split()) <= row.keys() for row in data["rows"] + data["totals"])
    assert set(COMPARISON_KEYS.split()) <= data["comparisons"][0].keys()
    assert cli("show", data["run"][:4], "--json").json["rows"] == data["rows"]
    assert cli("list", "--json").json[0]["run"] == data["run"]


def test_check_marks_the_first_wrong_step(cli):
    ran = cli("check", "~(1+0)*(1+1)", "~1*(1+1)", "1*(1+1)", "1*1", "1")
    assert ran.code == 1
    assert "1*(1+1) miscalculated <- first wrong step ~1 is 0, not 1" in ran.words
    assert "should be: (0*(1+1))" in ran.words
    data = cli(
        "check", "--json", "--task", "nested-arithmetic", "-3 * (1 + 1)", "-3 * 2", "-6"
    ).json
    assert (data["answer"], data["reference"]) == ("-6", ["-3 * 2", "-6"])
    assert (data["first_error"], data["exact_match"], data["matching_steps"]) == (None, True, 1)


def test_solve_and_show_mark_the_first_wrong_call(cli, model_that):
    ran = cli("solve", "~(1*0)", "--model", model_that(lambda _: "1"))
    assert "(1*0) = 1 local error; should be 0 <- first wrong call" in ran.words
    assert cli("show", "latest", 1).out == ran.out


def test_a_reply_cannot_drive_the_terminal(cli, model_that):
    model = model_that(lambda _: "\x1b[2J\x07[bold]\u202e(1\x1b]0;title")
    ran = cli("solve", "~(1*0)", "--agent", "multistep", "--agent", "factored", "--model", model)
    assert not set(ran.out + ran.err) & set("\x1b\x07\u202e")
    assert "[bold]" in ran.out


def test_generate_prints_json_lines(cli):
    lines = cli("generate", "listops", "--depth", 2, "--n", 3).out.splitlines()
    assert [list(json.loads(line)) for line in lines] == 3 * [
        ["id", "task", "expression", "depth", "answer", "proof"]
    ]


def test_after_init_the_users_file_wins_and_the_header_says_so(cli, model_that):
    assert cli("init").code == 0
    prompt = Path("prompts/direct.j2")
    prompt.write_text(prompt.read_text().replace("Give only the value.", "Be brief."))
    cli("init")
    ran = cli("run", "nested", "--n", 1, "--agent", "direct", "--model", model_that(lambda _: "1"))
    assert "prompts/direct.j2" in ran.err
    assert model_that.requests[0].preamble.instruction.endswith("Be brief.")


def test_fail_under_gates_on_every_row(cli):
    assert cli("run", "nested", "--model", "sim/oracle", "--fail-under", 1).code == 0
    ran = cli("run", "nested", "--model", "sim/random", "--fail-under", 0.95)
    assert (ran.code, "Under the target of 95%" in ran.words) == (1, True)


def test_help_imports_nothing_heavy(python):
    script = """
import sys
from factor.cli.app import make_app
make_app()
heavy = "torch openai matplotlib pydantic jinja2 sqlite_utils numpy lightning".split()
print([name for name in heavy if name in sys.modules])
"""
    assert python("-c", script).out == "[]\n"


def test_every_public_name_exists():
    assert sorted(name for names in factor._HOMES.values() for name in names) == sorted(
        factor.__all__
    )
    assert all(getattr(factor, name) for name in factor.__all__)


def test_no_package_hides_a_public_name():
    assert not {each.name for each in pkgutil.iter_modules(factor.__path__)} & {*factor.__all__}


def test_every_option_of_a_run_has_a_flag():
    flags = {each.name for each in typer.main.get_command(make_app()).commands["run"].params}
    # A model's flags give `role_settings`, when they begin with the label of a role's model.
    assert RunOptions.__annotations__.keys() - flags == {"check", "progress", "role_settings"}


def test_the_header_describes_an_agent_unless_its_settings_were_changed(cli):
    agents = ("--agent", "multistep", "--agent", "recursive:chunk=2")
    header = cli("run", "nested", "--n", 1, *agents, *NOISY).err
    assert "multistep: Chain of thought" in header and "one operation a call" not in header


ORACLE = "--model sim/oracle"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run nestd", "nested"),
        ("run nested --agent recursve", "recursive"),
        ("run nested --agent recursive:chonk=2", "chunk"),
        ("run nested --agent direct:split=parser", "no role split"),
        ("run nested --model gpt-4o", "provider"),
        ("run nested --model sim/noisy:2", "from 0 to 1"),
        ("run nested --model openai/gpt-4o", "OPENAI_API_KEY"),
        (f"run nested --depth 0 {ORACLE}", "1 or more"),
        (f"run nested --depth 6-2 {ORACLE}", "2-6"),
        (f"run nested --metric acuracy {ORACLE}", "Did you mean 'accuracy'"),
        (f"run nested --max-cost -1 {ORACLE}", "0 or more"),
        (f"run nested --n 0 {ORACLE}", "--n"),
        (f"run nested --k -1 {ORACLE}", "--k must"),
        (f"run nested --repeats 0 {ORACLE}", "--repeats"),
        (f"run nested --temperature nan {ORACLE}", "--temperature must"),
        (f"run nested-balanced --depth 60 {ORACLE}", "1,000,000 operations"),
        (f"run nested-chain --depth 10001 {ORACLE}", "10,000"),
        ("generate nested --depth 40", "limit"),
        ("check (1+", "(1+"),
        ("check 1", "already a value"),
        ("check 2+3", "--task nested-arithmetic"),
        ("check 1//0 --task nested-arithmetic", "divides by zero"),
        (f"check {'9' * 5000}+1 --task nested-arithmetic", "the limit is 4,000"),
        (f"check {'9' * 3000}*{'9' * 3000} --task nested-arithmetic", "4,000 digits"),
        ("check f(x)=f(x);f(1) --task branched", "f"),
        ("check 1*0 --jsn", "no option --jsn"),
        ("show latest", "no store"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_input_gets_one_message_and_exit_2(cli, command, message):
    ran = cli(*command.split())
    assert (ran.code, ran.out, ran.err.count("Error: ")) == (2, "", 1)
    assert message in ran.err.partition("Error: ")[2]
    assert cli("list", "--json").json == []


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        ("agents/direct.toml", "strategy = ", "agents/direct.toml is not valid TOML"),
        ("agents/direct.toml", 'strategy = "single"\nk = "many"', "`k` must be a valid integer"),
        ("agents/direct.toml", 'extends = "nobody"', "nobody"),
        ("prompts/direct.j2", "\n{% block question %}{{ x", "prompts/direct.j2, line 2"),
        ("prompts/direct.j2", "Hello", "no question block"),
        ("prompts/direct.j2", "{{ value }}", "'value' is undefined"),
        ("prompts/direct.j2", "{{ expression.__class__.__mro__ }}", "unsafe"),
        (
            "tasks/nested.toml",
            'values = [0, 1]\n[operators.nand]\ntable = {"0 0" = 1, "0 1" = 1, "1 1" = 0}',
            'nand has no entry for "1 0"',
        ),
    ],
)
def test_a_broken_file_is_named(cli, path, text, message):
    if text.startswith("{{"):
        text = f"{{% block question %}}{text}{{% endblock %}}{{% block answer %}}{{% endblock %}}"
    Path(path).parent.mkdir()
    Path(path).write_text(text)
    ran = cli("run", "nested", "--agent", "direct", "--model", "sim/oracle")
    assert ran.code == 2
    assert message in ran.words


@pytest.mark.slow
def test_a_bare_install_says_how_to_get_a_model(python):
    script = """
import sys
sys.modules.update(torch=None, transformers=None, huggingface_hub=None, tokenizers=None)
from factor.cli import main
main()
"""
    ran = python("-c", script, "run", "nested")
    assert ran.code == 2
    assert "[local]" in ran.err
    assert "Traceback" not in ran.err


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "causal") for name in ("layers", "width", "heads", "steps", "learning_rate")),
        *((name, "rewriter") for name in ("batch_size", "dropout", "weight_decay")),
    ],
)
def test_the_help_of_train_gives_the_defaults_of_its_recipe(name, kind):
    options = typer.main.get_command(make_app()).commands["train"].params
    said = next(option.help for option in options if option.name == name)
    default = re.search(r"Default: ([\d,.]*\d)", said)[1]
    assert float(default.replace(",", "")) == getattr(Recipe(kind=kind).resolved(), name)
