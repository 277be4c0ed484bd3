"""A key, a price or any other setting goes to the model and the server that it was given for."""

from pathlib import Path

import pytest
from scripted_server import ScriptedServer

import factor
from factor.options.model_flags import models_of

RUN = ("run", "nested", "--n", 2, "--k", 0)


@pytest.fixture
def servers(monkeypatch):
    monkeypatch.setenv("LAB_KEY", "lab-secret")
    with ScriptedServer() as lab, ScriptedServer() as other:
        yield lab, other


def keys_at(server):
    return {"lab-secret" in call.headers.get("authorization", "") for call in server.calls}


def config(*lines):
    Path("run.toml").write_text("\n".join(lines))
    return "run.toml"


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["", "a="])
@pytest.mark.parametrize(
    "given",
    [
        {"model": "openai/hosted@{other}"},
        {"model": "a=openai/m@{other}"},
        {"base_url": "{other}"},
        {"base_url": "a={other}"},
    ],
)
def test_a_files_key_and_price_do_not_follow_to_another_server(cli, servers, scope, given):
    lab, other = servers
    path = config(
        f'model = "a=openai/m"\nbase-url = "{scope}{lab.url}"\nagent = "direct"',
        f'api-key-env = "{scope}LAB_KEY"\nprice = "{scope}0,0"',
    )
    ((name, value),) = given.items()
    value = value.format(other=other.url)
    flags = (*RUN, "--config", path, f"--{name.replace('_', '-')}", value)
    assert "needs the price" in cli(*flags, "--max-cost", "0.000001").words and not other.calls
    assert cli(*flags).code == 0
    assert factor.run(config=path, n=3, **{name: value}).record.plan.models[0].model.price is None
    assert keys_at(other) == {False} and not lab.calls
    assert cli(*RUN, "--config", path, "--max-cost", "0.000001").code == 0
    assert keys_at(lab) == {True}


def test_a_key_stays_with_its_server_and_a_price_with_its_model(servers):
    lab, _ = servers
    path = config(
        f'model = "openai/m"\nbase-url = "{lab.url}"\napi-key-env = "LAB_KEY"\nprice = [1, 2]'
    )
    chosen = ["v2=openai/m", "openai/larger", "sim/oracle"]
    plan = factor.run(config=path, model=chosen, agent="direct", n=1).record.plan
    assert [(each.model.api_key_env, each.model.price) for each in plan.models] == [
        ("LAB_KEY", (1, 2)),
        ("LAB_KEY", None),
        (None, None),
    ]
    assert keys_at(lab) == {True}


def test_a_labelled_server_is_not_given_to_another_model():
    filed = {"model": ["a=openai/m"], "base_url": ["a=http://127.0.0.1:1/v1"], "batch": True}
    filed |= {"api_key_env": ["LAB_KEY"], "reasoning_effort": ["high"]}
    assert models_of({"model": ["openai/hosted"]}, filed) == [factor.Model("openai/hosted")]


def test_a_file_with_no_model_keeps_its_key_for_its_own_server(servers):
    lab, other = servers
    path = config(f'base-url = "{lab.url}"\napi-key-env = "LAB_KEY"')
    factor.run(config=path, model=["openai/a", f"openai/b@{other.url}"], agent="direct", n=1)
    assert (keys_at(lab), keys_at(other)) == ({True}, {False})


def test_a_roles_model_is_never_taken_for_its_namesake_on_another_server(cli, servers):
    lab, other = servers
    run = (*RUN, "--model", f"openai/m@{other.url}", "--agent")
    ran = cli(*run, f"factored:split=openai/m@{lab.url}")
    assert ran.code == 2 and f"split=second=openai/m@{lab.url}" in ran.words
    assert not lab.calls and not other.calls
    assert cli(*run, f"factored:split=second=openai/m@{lab.url}").code == 0 and lab.calls


def test_a_roles_model_takes_a_price_and_a_key(cli, servers):
    lab, other = servers
    agent = f"factored:split=big=openai/m@{lab.url}"
    run = (*RUN, "--model", "sim/oracle", "--agent", agent, "--max-cost", 1)
    assert "--price big=IN,OUT" in cli(*run).words and not lab.calls
    assert "Did you mean 'big'" in cli(*run, "--price", "bigg=3,4").words
    assert cli(*run, "--price", "big=3,4", "--api-key-env", "big=LAB_KEY").code == 0
    by_flags = factor.load()
    assert keys_at(lab) == {True} and by_flags.totals[0].cost > 0
    factor.export(by_flags, "again.toml")
    settings = {"big": {"price": (3, 4), "api_key_env": "LAB_KEY"}}
    for again in (
        factor.run(config="again.toml"),
        factor.run(model="sim/oracle", agent=agent, n=1, role_settings=settings),
    ):
        assert again.record.plan.models == by_flags.record.plan.models
    factor.run(config="again.toml", agent=agent.replace(lab.url, other.url))
    assert keys_at(other) == {False}
