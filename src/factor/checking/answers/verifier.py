"""Runs Math-Verify as a subprocess: reads a pair of expressions per line, and writes a verdict."""

import json
import logging
import signal
import sys
from typing import Any

_MOST_SECONDS = 0.7  # of processor time, so that a busy machine changes no verdict
_MOST_DIGITS = 1_000  # two exact values that agree this far are taken to be equal
_SIX_DIGITS = 5e-6
# The parser learns its grammar as it goes, so its first expressions are by far the slowest.
_PRACTICE = (
    (r"\frac{3\sqrt{2}}{4} + 2\pi x^{2} - (y + 1)(y - 1)", r"\sin(2x) \cdot \log_{2} 8 - 5!"),
    (r"(-\infty, 2] \cup (3, 4)", r"y = 2x + 1, x \le \{1, 2\}"),
    (r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}", r"1 + 2i"),
)


class _TimeUp(BaseException):
    """Signals the time limit. It is no `Exception`, since Math-Verify catches all of those."""


def _verdict(answer: str, label: str) -> bool | None:
    """Return whether Math-Verify finds the LaTeX expressions equal, or None if it fails on them."""
    from latex2sympy2_extended import NormalizationConfig, latex2sympy
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig
    from math_verify import verify

    # Not Math-Verify's own `parse`: that guesses at a part of what it cannot read, and may hand it
    # to a parser that evaluates text.
    config = NormalizationConfig(
        basic_latex=True, malformed_operators=True, nits=True, boxed="none"
    )
    with_case = ConversionConfig(lowercase_symbols=False)
    try:
        wanted, given = (
            latex2sympy(each, normalization_config=config, conversion_config=with_case)
            for each in (label, answer)
        )
        return bool(verify(wanted, given, timeout_seconds=None))
    except Exception:  # the parser raises nothing narrower
        return None


def _make_numbers_exact() -> None:
    """Patch Math-Verify's comparison of numbers, which would treat all tiny values as equal."""
    from math_verify import grader

    is_near = grader.sympy_numeric_eq
    grader.sympy_numeric_eq = lambda a, b, *rest: is_near(a, b, *rest) and _is_same_number(a, b)


def _is_same_number(a: Any, b: Any) -> bool:
    """Return whether two SymPy numbers are equal: exactly, or to six digits if one is a decimal."""
    from sympy import Expr, Float, UnevaluatedExpr
    from sympy.core.evalf import PrecisionExhausted

    if not all(isinstance(e, Expr) and not (e.is_Matrix or e.has(UnevaluatedExpr)) for e in (a, b)):
        return True  # a matrix has been compared by its entries; and 9% may stand for 9
    if a == b:
        return True
    if a.free_symbols or b.free_symbols:
        return False  # Math-Verify then goes on to simplify their difference
    try:
        gap = abs((a - b).doit().evalf(strict=True, maxn=_MOST_DIGITS))
    except PrecisionExhausted:
        return True
    is_decimal = a.has(Float) or b.has(Float)
    return bool(gap <= abs(a.evalf()) * _SIX_DIGITS if is_decimal else gap == 0)


def _give_up(*_: Any) -> None:
    """Handle the timer's signal by raising `_TimeUp`."""
    raise _TimeUp


def _in_time(answer: str, label: str) -> bool | None:
    """Return whether the expressions are equal, or None if unknown within the CPU time limit."""
    if sys.platform == "win32":  # it has no such timer, so only the parent's limit holds
        return _verdict(answer, label)
    signal.signal(signal.SIGPROF, _give_up)
    try:
        signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS, 0.05)
        try:
            return _verdict(answer, label)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except _TimeUp:
        return None


def main() -> None:
    """Warm up the parser, print "ready", and then answer each JSON pair on standard input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    logging.disable()
    _make_numbers_exact()
    for pair in _PRACTICE:
        _verdict(*pair)
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(_in_time(*json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
