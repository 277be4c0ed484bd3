"""Loads Jinja prompt templates, and renders them one block at a time in a sandbox.

An undefined variable is an error.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from jinja2 import Template, TemplateSyntaxError, meta

from factor.catalog.files import BUNDLED, Files, leaves_its_folder
from factor.catalog.sandbox import Sandbox, bounded
from factor.errors import FactorError, excerpt, unknown
from factor.tasks.families.tables import TableTask
from factor.tasks.task import Task
from factor.tasks.tree import Expr

BLANK_QUESTION: dict[str, Any] = {"expression": "?", "text": "?", "filler": ""}
BLANK_QUESTION |= dict.fromkeys(("definitions", "steps", "rejected"), ())
_TEMPLATE_NAME = re.compile(r"[\w./ -]{1,200}")


def read_templates(wanted: Iterable[str], files: Files) -> dict[str, str]:
    """Return the source of each wanted template and of all that it refers to, by name."""
    sources: dict[str, str] = {}
    pending = list(wanted)
    while pending:
        name = pending.pop(0)
        if name in sources:
            continue
        if leaves_its_folder(name):
            raise FactorError(f"The template {name} must be named by its path within prompts/.")
        found = files.template(name)
        if found is None:
            known = [each.name for each in (BUNDLED / "prompts").glob("*.j2")]
            raise unknown("template", name, known)
        path, sources[name] = found
        try:
            tree = Sandbox({}).parse(sources[name])
        except TemplateSyntaxError as error:
            raise FactorError(f"{path}, line {error.lineno}: {error.message}") from None
        pending += filter(None, meta.find_referenced_templates(tree))
    return sources


def intro_template(task: Task) -> str:
    """Return the name of the template that introduces the task in a prompt."""
    return task.settings.intro or task.default_intro


class Templates:
    """The prompt templates of a run, compiled on first use and rendered in a sandbox."""

    def __init__(self, sources: dict[str, str], task: Task, files: Files | None = None) -> None:
        """Set up the templates in `sources`, a map from name to text, and render the intro.

        If `files` is given, `load` can read further templates, and adds them to `sources`.
        """
        self._sources = sources
        self._files = files
        self._environment = Sandbox(sources)
        self._compiled: dict[str, Template] = {}
        self._shared: dict[str, Any] = {**self._environment.globals, "task": task.name}
        name = intro_template(task)
        try:
            intro = bounded(self._environment.get_template(name).generate(_intro_variables(task)))
        except Exception as error:
            raise _broken(name, error) from None
        self._shared["intro"] = intro.strip()

    def load(self, name: str) -> str:
        """Load the template that a strategy names, if needed, and return its file name.

        A name with no suffix gets ".j2".
        """
        if not _TEMPLATE_NAME.fullmatch(name):
            raise FactorError(
                f"ctx.generate takes the name of a template in prompts/, not {excerpt(name)!r}. "
                "Put the wording in a file there, and pass what varies as variables: a question's "
                "text must never be read as a template."
            )
        name = name if PurePath(name).suffix else f"{name}.j2"
        if name not in self._sources:
            if self._files is None:
                raise FactorError(f"The run did not store the template {name}.")
            self._sources.update(read_templates([name], self._files) | self._sources)
        return name

    def render(self, name: str, block: str, variables: Mapping[str, Any]) -> str | None:
        """Render one block of a template, or return None if the template has no such block.

        A template with no blocks at all is treated as one "question" block.
        """
        template = self._compiled.get(name) or self._compile(name)
        is_whole = not template.blocks and block == "question"
        if block not in template.blocks and not is_whole:
            return None
        context = template.new_context({**self._shared, **variables}, shared=True)
        try:
            write = template.root_render_func if is_whole else template.blocks[block]
            return bounded(write(context))
        except Exception as error:
            raise _broken(name if is_whole else f"{name}, in its {block} block,", error) from None

    def shows(self, name: str, variable: str) -> bool:
        """Return whether changing `variable` changes the prompt that the template renders.

        The blocks compared are "question" and "prefill" (the given start of the model's reply).
        """
        sample = ("1",) if isinstance(BLANK_QUESTION[variable], tuple) else "1"
        changed = dict.fromkeys(
            (variable, "text") if variable == "expression" else [variable], sample
        )
        prompts = [
            [self.render(name, block, variables) for block in ("question", "prefill")]
            for variables in (BLANK_QUESTION, BLANK_QUESTION | changed)
        ]
        return prompts[0] != prompts[1]

    def require_blocks(self, name: str, *blocks: str) -> None:
        """Raise FactorError if the template lacks any of these blocks."""
        template = self._compiled.get(name) or self._compile(name)
        for block in blocks:
            if block not in template.blocks:
                raise FactorError(
                    f"The template {name} has no {block} block. Add "
                    f"{{% block {block} %}}...{{% endblock %}}, as in direct.j2."
                )

    def _compile(self, name: str) -> Template:
        """Compile and cache a template. One that has any blocks must have a "question" block."""
        try:
            template = self._compiled[name] = self._environment.get_template(name)
        except Exception as error:
            raise _broken(name, error) from None
        if template.blocks:
            self.require_blocks(name, "question")
        return template


def _broken(name: str, error: Exception) -> FactorError:
    """Return the error that tells the user that a template failed to compile or render."""
    return FactorError(f"The template {name} fails: {str(error).rstrip('.')}. Fix it in prompts/.")


def _intro_variables(task: Task) -> dict[str, Any]:
    """Return the variables for a task's intro template: its name, operators and notation.

    For a task defined by tables, each operator also lists its table's entries as `facts`.
    """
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
