"""The process in which Math-Verify runs. It reads a pair on each line, and writes its verdict."""

import json
import logging
import signal
import sys
from typing import Any

_MOST_SECONDS = 0.7  # of processor time, so that a busy machine changes no verdict
# The parser learns its grammar as it goes, so its first expressions are by far the slowest.
_PRACTICE = (
    (r"\frac{3\sqrt{2}}{4} + 2\pi x^{2} - (y + 1)(y - 1)", r"\sin(2x) \cdot \log_{2} 8 - 5!"),
    (r"(-\infty, 2] \cup (3, 4)", r"y = 2x + 1, x \le \{1, 2\}"),
    (r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}", r"1 + 2i"),
)


class _TimeUp(BaseException):
    """Math-Verify catches every ordinary exception."""


def _verdict(answer: str, label: str) -> bool | None:
    from latex2sympy2_extended import NormalizationConfig, latex2sympy
    from math_verify import verify

    # Not Math-Verify's own `parse`: that guesses at a part of what it cannot read, and may hand it
    # to a parser that evaluates text.
    config = NormalizationConfig(
        basic_latex=True, malformed_operators=True, nits=True, boxed="none"
    )
    try:
        wanted, given = (latex2sympy(each, normalization_config=config) for each in (label, answer))
        return bool(verify(wanted, given, timeout_seconds=None))
    except Exception:  # the parser raises nothing narrower
        return None


def _give_up(*_: Any) -> None:
    raise _TimeUp


def _in_time(answer: str, label: str) -> bool | None:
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
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    logging.disable()
    for pair in _PRACTICE:
        _verdict(*pair)
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(_in_time(*json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
