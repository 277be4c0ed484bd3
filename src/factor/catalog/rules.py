"""Loads the rule that `--match` names, which decides whether an answer matches a label."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from factor.catalog.code import module_of, stamp
from factor.errors import FactorError, excerpt, unknown

Rule = Callable[[str, str], Any]
Match = str | Rule | None

BUILT_IN_MATCHES = ("auto", "rounded", "exact")
_FUNCTION = "function:"
_handed_over: dict[str, Rule] = {}


def match_settings(match: str | Rule) -> dict[str, str | None]:
    """Convert `--match`, the rule for comparing answers with labels, to a dict of task settings.

    The rule is a built-in name, a function or FILE.py:NAME. Only this function records the
    fingerprint that allows a rule's file to run, so a name in a stored run or a task file is never
    enough to make factor run code.
    """
    if callable(match):
        name = _FUNCTION + getattr(match, "__name__", "match")
        _handed_over[code := str(id(match))] = match
        return {"match": name, "match_code": code}
    if match in BUILT_IN_MATCHES:
        return {"match": None if match == "auto" else match}
    file, _, function = str(match).rpartition(":")
    if not (file.lower().endswith(".py") and function):
        raise FactorError(
            f"--match takes auto, rounded, exact or FILE.py:function, not {excerpt(repr(match))}."
        )
    if not Path(file).is_file():
        raise FactorError(f"--match: there is no file {file}.")
    name, code = f"{Path(os.path.relpath(file)).as_posix()}:{function}", stamp(Path(file))
    _find(name, code)  # so that a fault in it is found before any call is paid for
    return {"match": name, "match_code": code}


def own_rule(name: str, code: str | None) -> Callable[[str, str], bool]:
    """Return a function `(answer, label) -> bool` that calls the user's own grading function.

    `name` names the user's function, and `code` is the fingerprint of its file, or its id. It is
    looked up only when it is called, so a run can be shown without it.
    """

    def rule(answer: str, label: str) -> bool:
        """Return the user's verdict, or raise FactorError if the rule fails or gives no boolean."""
        function = _find(name, code)
        try:
            verdict = function(answer, label)
        except Exception as error:
            raise FactorError(
                f"{name} failed on the answer {excerpt(answer, 30)!r} and the label "
                f"{excerpt(label, 30)!r}: {type(error).__name__}: {error}."
            ) from error
        if verdict is None or verdict not in (True, False):
            raise FactorError(f"{name} must return True or False, not {excerpt(repr(verdict))}.")
        return bool(verdict)

    return rule


def _find(name: str, code: str | None) -> Rule:
    """Return the user's match function, either one passed from Python or one in FILE.py:NAME.

    Raise FactorError if the file's fingerprint is not `code`, or if the function is missing.
    """
    file, _, function = name.rpartition(":")
    if name.startswith(_FUNCTION) and code in _handed_over:
        return _handed_over[code]
    if not code or stamp(Path(file)) != code:
        raise FactorError(
            f"These answers are matched by {name}, which is missing, has changed, or was not named "
            "by you. factor runs no code just because a file names it. Give it as --match to `run` "
            "or `score`."
        )
    found = {key: each for key, each in vars(module_of(file, code)).items() if callable(each)}
    if function not in found:
        raise FactorError(f"{file}: {unknown('function', function, found)}")
    rule: Rule = found[function]
    return rule
