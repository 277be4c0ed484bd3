"""Compares mathematics by Math-Verify, in a process of its own so that the work can be bounded.

Math-Verify's own time limit works only on the main thread, and SymPy takes a second to load. The
process starts when an answer first differs from a label that is mathematics.
"""

import atexit
import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from factor.errors import FactorError

_LONGEST = 1_000  # characters
_DEEPEST = 12  # brackets
_MOST_SECONDS = 60  # a last resort: the process keeps a far shorter limit on processor time
# A tower of powers, or a great power or factorial, is refused without being tried.
_TOO_GREAT = re.compile(
    r"\^[{(]?\d+[})]?\^[{(]?\d+[})]?\^|\^[{(]?(?:[3-9]|\d\d+)\^[{(]?(?:[7-9]|\d\d)|\^[{(]?\d{6}"
    r"|\d{6}\)?!|!\)?!\)?!"
)
_SPELLINGS = {"π": r"\pi ", "∞": r"\infty ", "×": r"\times ", "·": r"\cdot ", "÷": "/", "**": "^"}
_SPELLINGS |= {"²": "^2", "³": "^3", "≤": r"\le ", "≥": r"\ge ", "<=": r"\le ", ">=": r"\ge "}
_SPELLINGS |= {"∪": r"\cup ", "±": r"\pm ", "θ": r"\theta ", "°": r"^\circ"}
_NAMES = r"(?<![\\a-z])(pi|sin|cos|tan|log|ln|exp|sqrt)(?![a-z])"
# Math-Verify would take `3/4 π` for 3/(4π), and `2(5)` for the mixed number 2 + 5.
_FRACTION_BEFORE_A_SYMBOL = re.compile(r"(?<![\w.^_/])(\d+) ?/ ?(\d+) +(?=[a-zA-Z]|\\(?:pi|sqrt))")
_UNWRITTEN_PRODUCT = re.compile(r"((?<![\w.^_])\d+(?= *\()|\)(?= *(?:[\d(]|\\[dt]?frac)))")


def are_equal(answer: str, label: str) -> bool | None:
    """Return whether Math-Verify finds two expressions equal.

    Return None if either cannot be parsed, or if comparing them would take too long.
    """
    if max(len(answer), len(label)) > _LONGEST:
        return None
    answer, label = _as_latex(answer), _as_latex(label)
    return None if _is_too_great(answer) or _is_too_great(label) else _verified(answer, label)


def _as_latex(text: str) -> str:
    """Return the expression with plain-text and Unicode mathematics rewritten as LaTeX."""
    for sign, latex in _SPELLINGS.items():
        text = text.replace(sign, latex)
    text = re.sub(r"√ ?(\d+|[a-z]\b)", r"sqrt(\1)", text).replace("√", "sqrt")
    text = re.sub(r"(sqrt|\^) ?\(((?:[^()]|\([^()]*\))*)\)", r"\1{\2}", text)
    text = re.sub(_NAMES, r"\\\1", re.sub(r"\^(-?\d+)", r"^{\1}", text))
    text = _FRACTION_BEFORE_A_SYMBOL.sub(r"\\frac{\1}{\2} ", text)
    return _UNWRITTEN_PRODUCT.sub(r"\1 \\cdot ", text)


def _is_too_great(latex: str) -> bool:
    """Return whether the expression is too deeply nested, or has a huge power or factorial."""
    depth = deepest = 0
    for sign in latex:
        depth += (sign in "({[") - (sign in ")}]")
        deepest = max(deepest, depth)
    return deepest > _DEEPEST or _TOO_GREAT.search("".join(latex.split())) is not None


class _Died(Exception):
    """The process ended without a verdict, before its time was up."""


class _Verifier:
    """Manages the subprocess that runs Math-Verify."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def verify(self, answer: str, label: str) -> bool | None:
        """Return whether the expressions are equal, or None if that cannot be decided.

        If the subprocess dies, the pair is tried once more.
        """
        with self._lock:
            try:
                return self._ask(answer, label)
            except _Died:  # as when the system ran short of memory; that says nothing of this pair
                pass
            try:
                return self._ask(answer, label)
            except _Died:
                return None

    def _ask(self, answer: str, label: str) -> bool | None:
        """Send one pair to the subprocess, and return whether they are equal, or None if unknown.

        Raise `_Died` if the process ends without a verdict before its time limit.
        """
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        watchdog = threading.Timer(_MOST_SECONDS, process.kill)
        line, began = "", time.monotonic()
        watchdog.start()
        try:
            with suppress(OSError):
                process.stdin.write(json.dumps([answer, label]) + "\n")
                process.stdin.flush()
                line = process.stdout.readline()
        finally:
            watchdog.cancel()
            if not line:  # otherwise a late verdict would be taken for the next pair's
                self.stop()
        if not line and time.monotonic() - began < _MOST_SECONDS:
            raise _Died
        verdict: bool | None = json.loads(line or "null")
        return verdict

    def _start(self) -> subprocess.Popen[str]:
        """Start the Math-Verify subprocess, wait until it is ready, and return it."""
        # -P: no file in the user's folder may stand in for a library.
        command = [sys.executable, "-P", str(Path(__file__).with_name("verifier.py"))]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="ascii")
        assert process.stdout
        if not process.stdout.readline():
            process.communicate()
            raise FactorError(
                "Math-Verify, which compares mathematics, does not load. Reinstall it."
            )
        return process

    def stop(self) -> None:
        """Kill the subprocess, if one is running."""
        if (process := self._process) is not None:
            self._process = None
            process.kill()
            process.communicate()

    def forget(self) -> None:
        """Drop the subprocess and the lock without stopping anything, after a fork.

        A forked process, such as a data loader's, must not share its parent's pipes.
        """
        self._lock, self._process = threading.Lock(), None


_verifier = _Verifier()
_verified = lru_cache(maxsize=4096)(_verifier.verify)
atexit.register(_verifier.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_verifier.forget)
