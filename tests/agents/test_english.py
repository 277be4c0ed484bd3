"""Agents on stories and questions, and strategies that send their own prompts."""

import asyncio
import itertools
from pathlib import Path

import pytest

import factor
from factor.catalog.agents import agent_names
from factor.catalog.tasks import load_task
from factor.kinds import kind_of
from factor.records import Reply, make_question

TRAYS = "A baker has 2 trays of 6 rolls and 3 trays of 4. How many rolls is that?"


@pytest.mark.slow
@pytest.mark.parametrize("task", ["story-arithmetic", "story-logic"])
def test_the_oracle_is_right_under_every_agent_down_to_depth_6(task):
    result = factor.run(task, depth="4-6", n=1, k=2, agent=agent_names(), model="sim/oracle")
    assert {row.accuracy for row in result.rows} == {1}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["story-arithmetic", "story-logic"])
def test_no_agent_shows_a_model_the_hidden_tree(task, model_that):
    result = factor.run(task, n=1, k=0, agent=agent_names(), model=model_that(lambda _: None))
    hidden = next(result.attempts()).problem.expression
    assert all(row.accuracy == 1 for row in result.rows)
    assert not any(hidden in each.question + each.expression for each in model_that.requests)


def test_recursive_asks_each_piece_in_the_storys_words_with_the_models_own_answers(model_that):
    story = (
        "Jade has twice as many marbles as Hana. Faye has 4 more marbles than Jade. Hana has 7 "
        "marbles. How many marbles does Faye have?"
    )
    model = model_that(lambda request: "15" if "Hana" in request.expression else None)
    (attempt,) = factor.solve(story, "story-arithmetic", k=0, model=model).attempts()
    assert [each.expression for each in model_that.requests] == [
        "Jade has twice as many marbles as Hana. Hana has 7 marbles. How many marbles does Jade "
        "have?",
        "Jade has 15 marbles. Faye has 4 more marbles than Jade. How many marbles does Faye have?",
    ]
    assert (attempt.predicted, attempt.blame) == ("19", "leaf")


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["factored", "least-to-most"])
@pytest.mark.parametrize("task", ["story-arithmetic", "story-logic"])
def test_a_slip_in_a_subquestion_is_blamed_on_its_call(task, agent):
    result = factor.run(task, depth=3, n=20, k=0, agent=agent, model="sim/noisy:0.15")
    failed = [each for each in result.attempts() if each.outcome == "wrong"]
    assert failed
    for attempt in failed:
        assert attempt.nodes[attempt.blamed].verdict == "local"
        assert attempt.working.first_error is not None
    assert factor.replay().changed == []


def baker(request):
    question = request.question.partition("Question: ")[2]
    if request.role in ("subquestions", "plan"):
        is_whole = request.role == "plan" or "is that" in question
        return "1. How many on the 2 trays?\n2. How many on the 3 trays?" if is_whole else "None."
    if "is that" in question:
        assert "How many on the 2 trays? 12" in request.question
        return "12 + 12 = 24. The answer is 24."
    return "2 * 6 = 12. The answer is 12." if "2 trays" in question else "3 * 4 = 12 rolls."


@pytest.mark.parametrize(("agent", "calls"), [("factored", 6), ("least-to-most", 4)])
def test_ask_gives_the_answer_the_tree_and_the_cost(model_that, cli, agent, calls):
    model = model_that(lambda request: Reply(baker(request), tokens_in=10, cost=0.01))
    asked = factor.ask(TRAYS, agent=agent, model=model)
    assert (asked.answer, asked.cost) == ("24", pytest.approx(calls / 100))
    assert asked.tree["parts"] == [
        {"question": f"How many on the {n} trays?", "answer": "12", "parts": []}
        | {"equation": None, "sources": []}
        for n in (2, 3)
    ]
    ran = cli("ask", TRAYS, "--agent", agent, "--model", model)
    assert ran.out.startswith("Answer: 24\n")
    assert "├ How many on the 2 trays? → 12" in ran.out
    assert f"Cost: {calls} calls ({calls} from the cache)" in ran.out


def test_a_strong_model_splits_and_a_cheap_one_answers(model_that):
    strong, splits = model_that(baker, "strong"), model_that.requests
    cheap, answers = model_that(baker, "cheap"), model_that.requests
    assert factor.ask(TRAYS, agent=f"factored:split={strong}", model=cheap).answer == "24"
    assert {each.role for each in splits} == {"subquestions"}
    assert {each.role for each in answers} == {"subanswer"}


def endless(request, numbers=itertools.count()):  # noqa: B008
    return "\n".join(f"{n}. What about part {next(numbers)}?" for n in range(1, 4))


@pytest.mark.parametrize(
    ("agent", "lists", "reason", "most_calls"),
    [
        ("factored", endless, "limit of 40 calls", 40),
        ("factored:max_depth=2", endless, "limit of 2 deep", 17),
        ("factored:max_depth=99,max_calls=9", endless, "limit of 9 calls", 9),
        ("least-to-most:max_calls=4", endless, "limit of 4 calls", 4),
        ("factored", lambda _: "1. How many rolls is that?", "repeated a question", 2),
        ("factored", lambda _: "1. Why?\n2. How?", "repeated a question", 6),
        ("least-to-most", lambda _: "1. how many rolls is that", "repeated a question", 2),
        ("factored", lambda _: "I would rather not.", "wrote no list", 2),
        ("least-to-most", lambda _: "", "wrote no list", 2),
    ],
)
def test_a_model_that_splits_badly_ends_within_its_bounds(
    model_that, agent, lists, reason, most_calls
):
    model = model_that(lambda r: "The answer is 5." if r.role == "subanswer" else lists(r))
    asked = factor.ask(TRAYS, agent=agent, model=model)
    assert (asked.answer, asked.attempt.usage.calls <= most_calls) == ("5", True)
    assert reason in asked.attempt.reason
    assert reason in " ".join(str(asked).split())


def test_equal_subquestions_are_asked_once_whatever_the_timing():
    lists = {"that?": "1. First?\n2. Second?", "First?": "1. Both?", "Second?": "1. both ?"}
    traces = []
    for slow in ("First?", "Second?"):

        class Model(factor.Backend):
            async def complete(self, request, key, slow=slow):
                question = request.question.split("\n")[-3 + (request.role == "subanswer")]
                await asyncio.sleep(0.02 * question.endswith(slow))
                listed = lists.get(question.split()[-1], "None.")
                return Reply("The answer is 1." if request.role == "subanswer" else listed)

        factor.register_model("timed", Model)
        attempt = factor.ask(
            TRAYS, agent="factored", model="timed/x", temperature=1, fresh=True
        ).attempt
        traces.append([(each.parent, each.question, each.source) for each in attempt.nodes])
        assert attempt.usage.calls == 8
    assert traces[0] == traces[1]


@pytest.mark.parametrize("task", ["nested-arithmetic", "story-arithmetic"])
def test_self_critique_revises_the_very_draft_that_multistep_gets(task):
    agents = ["multistep", "self-critique:critique=sim/oracle,revise=sim/oracle"]
    result = factor.run(task, n=10, agent=agents, model="sim/noisy:0.3", k=2)
    assert result.rows[0].accuracy < 1 == result.rows[1].valid_proofs


def test_self_critique_stops_after_its_rounds(model_that):
    model = model_that(lambda r: "Step 1 is wrong." if r.role == "critique" else "The answer is 3.")
    attempt = factor.ask(TRAYS, agent="self-critique:rounds=3", model=model).attempt
    assert (attempt.usage.calls, attempt.predicted) == (7, "3")
    assert "3 rounds" in attempt.reason


def test_a_questions_text_is_never_a_template(model_that):
    question = "What is {{ 6 * 7 }} {% if %} {# {0} ?"
    for agent in ("direct", "direct-padded", "factored", "least-to-most", "self-critique"):
        factor.ask(question, agent=agent, model=model_that(lambda _: "None."))
        assert all(question in each.question for each in model_that.requests)


MINE = """
async def solve(problem, ctx):
    assert problem.label is None
    hint = await ctx.generate("hint.j2", role="hint")
    return await ctx.generate("use.j2", hint=hint)
"""


@pytest.fixture
def mine(model_that):
    for folder in ("agents", "prompts"):
        Path(folder).mkdir()
    Path("agents/mine.toml").write_text('strategy = "mine.py:solve"')
    Path("mine.py").write_text(MINE)
    Path("prompts/hint.j2").write_text("Give a hint for {{ text }}")
    Path("prompts/use.j2").write_text("{{ text }} Hint: {{ hint }}")
    Path("q.csv").write_text("question,answer\nWhat is six times seven?,42")
    model = model_that(lambda r: "Multiply." if r.role == "hint" else "6 * 7 = 42.")
    return ["run", "questions", "--input", "q.csv", "--agent", "mine", "--model", model]


def test_a_strategy_in_a_file_runs_shows_and_replays(cli, mine):
    assert cli(*mine, "--json").json["rows"][0]["accuracy"] == 1
    shown = cli("show", "latest", "1").out
    assert "> Give a hint for What is six times seven?" in shown
    assert "| Multiply." in shown
    Path("prompts/use.j2").unlink()
    replayed = cli("replay", "latest")
    assert (replayed.code, "was not run" in replayed.words) == (0, False)


def test_a_bundle_brings_no_code_and_runs_none(cli, mine, tmp_path, monkeypatch):
    cli(*mine)
    cli("export", "latest", "-o", "run.bundle")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    Path("mine.py").write_text(f"open('ran', 'w')\n{MINE}")
    replayed = cli("replay", tmp_path / "run.bundle", "--json")
    assert (replayed.code, replayed.json["rows"][0]["accuracy"]) == (0, 1)
    assert "mine.py:solve was not run" in replayed.words
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def solve(problem, ctx): ...", "must define `async def solve"),
        ("async def slove(problem, ctx): ...", "Did you mean 'slove'"),
        ("\nimport no_such_module", "mine.py, line 2 does not load"),
        ("async def solve(p, ctx): await ctx.generate(p.text)", "name of a template"),
        ("async def solve(p, ctx): await ctx.generate('hnit.j2')", "Unknown template"),
        ("async def solve(p, ctx): await ctx.generate('use.j2')", "'hint' is undefined"),
        ("async def solve(p, ctx): await ctx.generate('hint.j2', steps=['a'])", "never shows"),
        ("async def solve(p, ctx): await ctx.ask('answer', p.text, ['a'])", "never shows"),
    ],
)
def test_a_faulty_strategy_gets_a_clear_error(cli, mine, code, words):
    Path("mine.py").write_text(code)
    ran = cli(*mine)
    assert (ran.code, words in ran.words) == (2, True), ran.words


def test_steps_for_a_formulas_template_that_drops_them_are_an_error():
    async def strategy(problem, ctx):
        return await ctx.ask("answer", problem.expression, ["(1+0)"])

    factor.register_strategy("drops", strategy)
    with pytest.raises(factor.FactorError, match="never shows"):
        factor.run(n=1, agent="drops", model="sim/oracle")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["story-arithmetic", "story-logic"])
def test_probe_tells_a_model_that_follows_its_working_from_one_that_does_not(task, model_that):
    def ignores(request):
        return f"The answer is {factor.judge(request.expression, '', task).answer}."

    factor.run(task, n=6, k=0, agent=["multistep", "stepwise"], model="sim/oracle")
    assert all(row.follows == row.n > 0 for row in factor.probe().rows)
    model = model_that(lambda request: ignores(request) if request.steps else None)
    factor.run(task, n=6, k=0, agent="multistep", model=model)
    plant, _ = factor.probe().rows
    assert plant.ignores == plant.n > 0


@pytest.mark.slow
def test_frontier_searches_stories():
    found = factor.frontier("story-arithmetic", model="sim/noisy:0.05", n=30, target=0.7, k=0)
    assert all(1 <= each.depth < 10 for each in found.frontiers)


@pytest.mark.parametrize(
    "last",
    [
        "How old is Mr. Yu?",
        "If Mrs. Lee has 2 lbs. of tea, how much is left?",
        "When was Neville A. Stanton's employer founded?",
        "Who hosted Jeopardy! Masters?",
        "Which U.S. President signed Bill No. 5?",
    ],
)
def test_an_abbreviation_does_not_cut_the_main_question(last):
    assert (
        kind_of(load_task("questions")).loader.main_question(
            make_question(f"It is noon. {last}", None)
        )
        == last
    )


@pytest.mark.parametrize("agent", ["factored", "least-to-most"])
@pytest.mark.parametrize(
    ("reply", "passed_on"),
    [
        ("The answer is 2 hours 30 minutes.", "2 hours 30 minutes"),
        ("1 + 1.5 = 2 hours 30 minutes", "2 hours 30 minutes"),
        ("The answer is J. K. Rowling.", "J. K. Rowling"),
        ("So it is $\\boxed{3\\sqrt{2}}$.", "3\\sqrt{2}"),
        ("Answer:\n- red\n- green", "red, green"),
        ("It was built in 1850. " + "It burnt down. " * 200 + "Then it was sold.", None),
    ],
    ids=lambda each: str(each)[:20],
)
def test_nothing_is_cut_on_the_way_through_a_tree(model_that, agent, reply, passed_on):
    part = 'Who made "Why Not?" in St. Louis?'

    def script(request):
        is_whole = "Question: Who made" not in request.question
        if request.role in ("subanswer", "passages"):
            return reply
        return f"1. {part}" if is_whole else "None."

    asked = factor.ask("What happened?", agent=agent, model=model_that(script))
    assert f"Known: {part} {passed_on or reply}\n" in model_that.requests[-1].question
    assert asked.answer == (passed_on or reply)


def test_votes_tell_answers_apart_by_their_signs_and_not_by_their_spelling(model_that):
    replies = iter(["x + 2", "x - 2", "X - 2.", "x-2"])
    model = model_that(lambda _: f"The answer is {next(replies)}")
    asked = factor.ask("What?", agent="multistep:votes=2,temperature=1", model=model)
    assert (asked.answer, asked.attempt.usage.calls) == ("x - 2", 4)


@pytest.mark.parametrize("lead", ["", "Let me restate the problem."])
def test_a_stop_string_does_not_cut_a_reply_that_restates_its_question(model_that, lead):
    whole = f"{lead}\nQuestion: {TRAYS}\n12 + 12 = 24. The answer is 24."

    def stops(request):
        text = f"{whole}\nQuestion: And 1 tray?\nThe answer is 6."
        for stop in request.sampling.stop:
            text = text.partition(stop)[0]
        return Reply(text, cost=0.01)

    for _ in range(2):
        asked = factor.ask(TRAYS, agent="multistep", model=model_that(stops))
        assert (asked.answer, asked.attempt.nodes[0].reply, asked.cost) == ("24", whole, 0.02)
    assert (asked.calls_sent, factor.replay().changed) == (0, [])
