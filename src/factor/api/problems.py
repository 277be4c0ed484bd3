"""A problem as a person types it."""

from contextlib import suppress

from factor.catalog.tasks import USUAL_TASKS, load_task, remembered_task
from factor.errors import FactorError
from factor.tasks.notation import ParseError
from factor.tasks.task import Item, Task


def read_problem(expression: str, task: str) -> tuple[Task, Item]:
    """The problem and its task. An error says so if the text is another task's."""
    loaded = remembered_task(task)
    try:
        item = loaded.read_problem(expression)
    except ParseError as error:
        from factor.importers.questions import find_problem

        with suppress(FactorError):  # `34(9)`, or a trailing `=`
            item, _ = find_problem(loaded, expression)
            return loaded.scoped(item.definitions), item
        for other in USUAL_TASKS if len(expression) < 10_000 else ():
            with suppress(FactorError):
                load_task(other).read_problem(expression)
                error = ParseError(f"{error} It is a problem of {other}: add --task {other}.")
                break
        raise error from None
    return loaded.scoped(item.definitions), item
