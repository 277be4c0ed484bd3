"""Extends Jinja's sandbox, which stops templates from running code, to limit time and memory too.

The limits are needed because templates arrive in other people's bundles, and replay renders them.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sized
from contextvars import ContextVar
from functools import wraps
from typing import Any, cast

from jinja2 import DictLoader, StrictUndefined, TemplateRuntimeError, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

MOST_STEPS = 1_000_000  # loop iterations, calls and filters, per block
MOST_CHARS = 64_000_000  # per block, counting intermediate values as well as output
_LARGEST_NUMBER = 1_000_000  # as a count, a width or an argument
_WIDE_FORMAT = re.compile(r"[%{][^%{}]{0,20}?(?:\d{7}|\*|\{)")

_spent: ContextVar[list[int]] = ContextVar("spent")


def bounded(pieces: Iterable[str]) -> str:
    """Render a Jinja template by joining its output `pieces`, with limits on work and size.

    The counts of steps and characters start from zero, and exceeding either limit raises an error.
    `pieces` is lazy, so the rendering happens here.
    """
    reset = _spent.set([0, 0])
    try:
        return "".join(pieces)
    finally:
        _spent.reset(reset)


class Sandbox(ImmutableSandboxedEnvironment):
    """A Jinja sandbox that raises an error when a template takes too much time or memory."""

    intercepted_binops = frozenset(("*", "**", "+", "%"))

    def __init__(self, sources: dict[str, str]) -> None:
        super().__init__(
            loader=DictLoader(sources),
            undefined=StrictUndefined,
            trim_blocks=True,
            autoescape=False,
            optimized=False,  # or constants would be worked out while compiling, with no bound
        )
        del self.globals["lipsum"]
        self.filters = {name: _checked(each) for name, each in self.filters.items()}
        self.filters |= {"_turns": _at_run_time(_turns), "_made": _at_run_time(_made)}

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        """Call a function for a template, refusing huge arguments and counting result size."""
        owner = getattr(getattr(function, "__wrapped__", function), "__self__", None)
        if getattr(function, "__name__", "").startswith("format"):
            _require_narrow(owner)
        _require_modest((owner, *arguments, *named.values()))
        return _made(super().call(context, function, *arguments, **named))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Apply an operator for a template, refusing huge operands and counting result size."""
        if operator == "**" and abs(right) > 64:
            raise TemplateRuntimeError("a power is too large")
        if operator == "%":
            _require_narrow(left)
        if operator != "+" and not all(isinstance(each, int | float) for each in (left, right)):
            _require_modest((left, right))
        return _made(super().call_binop(context, operator, left, right))

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        """Parse a Jinja template, and add checks that limit how much work it can do.

        Each loop iteration, string concatenation and piece of output is counted during rendering.
        """
        tree = super()._parse(source, name, filename)
        for loop in list(tree.find_all(nodes.For)):
            loop.iter = _through("_turns", cast(nodes.Expr, loop.iter))
        for joining in list(tree.find_all(nodes.Concat)):
            joining.nodes = [_through("_made", each) for each in joining.nodes]
        for output in list(tree.find_all(nodes.Output)):
            output.nodes = [_through("_made", _as_value(each)) for each in output.nodes]
        return tree.set_environment(self)  # type: ignore[return-value]


def _at_run_time(function: Callable[[Any], Any]) -> Callable[..., Any]:
    """Wrap a function as a Jinja filter that runs during rendering, never during compilation.

    Jinja evaluates a filter on constants while compiling, unless the filter takes the context.
    """
    return pass_context(lambda _, value: function(value))


def _as_value(node: nodes.Expr) -> nodes.Expr:
    """Convert a node of literal template text to a constant, so that it can be filtered.

    Any other node is returned unchanged.
    """
    return (
        nodes.Const(node.data, lineno=node.lineno) if isinstance(node, nodes.TemplateData) else node
    )


def _through(name: str, node: nodes.Expr) -> nodes.Expr:
    """Return a Jinja syntax node that passes `node` through the filter called `name`."""
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _spend(chars: int) -> None:
    """Add one step and `chars` characters to the work counted for the template being rendered.

    Raise TemplateRuntimeError if either total exceeds its limit.
    """
    spent = _spent.get()
    spent[0] += 1
    spent[1] += chars
    if spent[0] > MOST_STEPS or spent[1] > MOST_CHARS:
        raise TemplateRuntimeError(
            f"it passes the limit of {MOST_STEPS:,} steps or {MOST_CHARS:,} characters"
        )


def _size(value: Any) -> int:
    """Return a value's size: characters for text, bits for an integer, a sum for a container.

    The contents count because a short list can hold a long one many times. Each container's length
    is also charged to the rendering budget.
    """
    if isinstance(value, list | tuple | dict):
        _spend(len(value))
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else value.bit_length() if type(value) is int else 0


def _made(value: Any) -> Any:
    """Count a value's size towards the limit on what a template may produce; return the value."""
    _spend(len(value) if type(value) is str else _size(value))
    return value


def _turns(items: Iterable[Any]) -> Iterator[Any]:
    """Yield the items of a template's `for` loop, counting each towards the limit on steps."""
    for item in items:
        _spend(0)
        yield item


def _require_modest(values: Iterable[Any]) -> None:
    """Raise TemplateRuntimeError if a template operation on these values could be too large.

    The result's size is estimated as the product of the sizes of the two largest values, since no
    operation makes more than that.
    """
    sizes = [1, 1]
    for value in values:
        if isinstance(value, int) and abs(value) > _LARGEST_NUMBER:
            raise TemplateRuntimeError(f"a number passes the limit of {_LARGEST_NUMBER:,}")
        sizes.append(
            abs(value) if isinstance(value, int) else len(value) if isinstance(value, Sized) else 1
        )
    sizes.sort()
    if sizes[-1] * sizes[-2] > MOST_CHARS:
        _spend(MOST_CHARS + 1)


def _require_narrow(form: Any) -> None:
    """Raise TemplateRuntimeError if a format string could pad its output to a huge width.

    That is so if a field's width is very large, or is not written as a plain number.
    """
    if isinstance(form, str) and _WIDE_FORMAT.search(form):
        raise TemplateRuntimeError("a format's width is too large, or is not a plain number")


def _checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a version of a Jinja filter that enforces the sandbox's limits on size.

    It raises an error for huge arguments, and counts its result towards the limit on output.
    """

    @wraps(function)
    def checked(*arguments: Any, **named: Any) -> Any:
        """Apply the wrapped filter within the sandbox's limits on size."""
        if function.__name__ == "do_format":
            _require_narrow(arguments[0])
        _require_modest((*arguments, *named.values()))
        return _made(function(*arguments, **named))

    return checked
