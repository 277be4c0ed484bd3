import pytest

import factor
from factor.catalog import plugins


@pytest.fixture(autouse=True)
def own_plugins(monkeypatch):
    monkeypatch.setattr(plugins, "_registered", {"tasks": {}, "strategies": {}, "models": {}})


@pytest.fixture
def model_that():
    """Makes a model from a function of the request. None from it stands for the right reply."""

    def make(script, name="script"):
        requests = []

        class Scripted(factor.Backend):
            async def complete(self, request, key):
                from factor.symbolic.ideal import ideal_reply, latest_step

                requests.append(request)
                said = script(request)
                if said is None:
                    task = self.host.task.scoped(request.definitions)
                    expr = latest_step(task, task.parse(request.expression), request.steps)
                    said = ideal_reply(task, request.role, expr)
                return said if isinstance(said, factor.Reply) else factor.Reply(said)

        factor.register_model(name, Scripted)
        make.requests = requests
        return f"{name}/model"

    return make
