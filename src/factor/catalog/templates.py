"""Jinja templates: sandboxed, strict about undefined names, and rendered a block at a time."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from jinja2 import DictLoader, StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from factor.catalog.files import Files, bundled_root
from factor.errors import FactorError, unknown
from factor.tasks.families.tables import TableTask
from factor.tasks.task import Task
from factor.tasks.tree import Expr

_REQUIRED_BLOCKS = ("question", "answer")
BLANK_QUESTION = {"expression": "?", "definitions": (), "steps": (), "rejected": (), "filler": ""}


def read_templates(wanted: Iterable[str], files: Files) -> dict[str, str]:
    """The source of each template, and of those that it includes."""
    sources: dict[str, str] = {}
    pending = list(wanted)
    while pending:
        name = pending.pop(0)
        if name in sources:
            continue
        if PurePath(name).is_absolute() or ".." in PurePath(name).parts:
            raise FactorError(f"The template {name} must be named by its path within prompts/.")
        path = files.find("prompts", name)
        if path is None:
            known = [each.name for each in (bundled_root() / "prompts").glob("*.j2")]
            raise unknown("template", name, known)
        sources[name] = files.read(path)
        try:
            tree = _environment({}).parse(sources[name])
        except TemplateSyntaxError as error:
            raise FactorError(f"{path}, line {error.lineno}: {error.message}") from None
        pending += filter(None, meta.find_referenced_templates(tree))
    return sources


def intro_template(task: Task) -> str:
    return task.settings.intro or task.default_intro


class Templates:
    def __init__(self, sources: Mapping[str, str], task: Task) -> None:
        self._environment = _environment(sources)
        self._compiled: dict[str, Template] = {}
        self._shared: dict[str, Any] = {**self._environment.globals, "task": task.name}
        name = intro_template(task)
        try:
            intro = self._environment.get_template(name).render(_intro_variables(task))
        except Exception as error:
            raise _broken(name, error) from None
        self._shared["intro"] = intro.strip()

    def render(self, name: str, block: str, variables: Mapping[str, Any]) -> str | None:
        """The block's text, or None if the template has no such block."""
        template = self._compiled.get(name) or self._compile(name)
        if block not in template.blocks:
            return None
        context = template.new_context({**self._shared, **variables}, shared=True)
        try:
            return "".join(template.blocks[block](context))
        except Exception as error:
            raise _broken(f"{name}, in its {block} block,", error) from None

    def shows(self, name: str, variable: str) -> bool:
        """Whether a variable of the question changes the prompt."""
        sample = ("1",) if isinstance(BLANK_QUESTION[variable], tuple) else "1"
        prompts = [
            [self.render(name, block, variables) for block in ("question", "prefill")]
            for variables in (BLANK_QUESTION, BLANK_QUESTION | {variable: sample})
        ]
        return prompts[0] != prompts[1]

    def _compile(self, name: str) -> Template:
        try:
            template = self._environment.get_template(name)
        except Exception as error:
            raise _broken(name, error) from None
        for block in _REQUIRED_BLOCKS:
            if block not in template.blocks:
                raise FactorError(
                    f"The template {name} has no {block} block. Add "
                    f"{{% block {block} %}}...{{% endblock %}}, as in direct.j2."
                )
        self._compiled[name] = template
        return template


def _environment(sources: Mapping[str, str]) -> ImmutableSandboxedEnvironment:
    return ImmutableSandboxedEnvironment(
        loader=DictLoader(sources), undefined=StrictUndefined, trim_blocks=True, autoescape=False
    )


def _broken(name: str, error: Exception) -> FactorError:
    return FactorError(f"The template {name} fails: {str(error).rstrip('.')}. Fix it in prompts/.")


def _intro_variables(task: Task) -> dict[str, Any]:
    operators: list[dict[str, Any]] = [
        {"name": each.name, "symbol": each.symbol, "facts": []}
        for each in task.notation.operators.values()
    ]
    notation = None
    if isinstance(task, TableTask):
        notation = task.settings.notation
        operators = [
            each for each in operators if each["name"] in (task.settings.use or task.tables)
        ]
        for each in operators:
            for values, result in task.tables[each["name"]].items():
                fact = task.show(Expr(each["name"], tuple(map(Expr, values))))
                each["facts"].append(f"{fact} = {task.show_value(result)}")
    return {"task": task.name, "operators": operators, "notation": notation}
