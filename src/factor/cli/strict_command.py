"""Defines a Typer command class that is strict about repeated flags and exit codes."""

import traceback
from copy import copy
from typing import Any

from typer.core import TyperCommand, TyperOption

from factor.errors import FactorError, excerpt

_INTERRUPTED = 130


class StrictCommand(TyperCommand):
    """A command that refuses conflicting flags, and lets no user code choose its exit code."""

    def invoke(self, ctx: Any) -> Any:
        """Run the command, turning a `sys.exit` in the user's code into a FactorError.

        Exit code 130, which means an interrupt, is passed on.
        """
        try:
            return super().invoke(ctx)
        except SystemExit as end:  # commands end by `typer.Exit`, so this is not ours
            if end.code == _INTERRUPTED:
                raise
            place = traceback.extract_tb(end.__traceback__)[-1]
            raise FactorError(
                f"{place.filename}, line {place.lineno}, called exit({end.code!r}), so the command "
                "did not finish. Remove that call."
            ) from None

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse the arguments, refusing a single-value flag that is given two different values."""
        # The parser keeps every value only of a flag that repeats, so parse once as if all did.
        lenient, single = copy(self), []
        lenient.params = [copy(each) for each in self.params]
        for each in lenient.params:
            if isinstance(each, TyperOption) and not (each.multiple or each.is_flag):
                each.multiple = True
                single.append(each)
        typed, _, _ = lenient.make_parser(ctx).parse_args(list(args))
        for option in single:
            texts = typed.get(option.name or "", [])
            for text in texts[1:]:
                if text != texts[0]:
                    raise FactorError(
                        f"{option.opts[0]} takes one value, and is given twice: "
                        f"{excerpt(texts[0])!r} and {excerpt(text)!r}."
                    )
        return super().parse_args(ctx, args)
