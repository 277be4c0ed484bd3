"""Asks the model for a worksheet of equations, then again for each missing or rejected line."""

import asyncio
from dataclasses import dataclass
from typing import Any

from factor.agents.context import Context
from factor.checking.thinking import split_thinking
from factor.lookup.evidence.index import Inquiry
from factor.lookup.evidence.selection import Evidence
from factor.lookup.status import Reading
from factor.lookup.words import key_of
from factor.lookup.worksheet.lines import LineChecker
from factor.lookup.worksheet.sheet import Worksheet
from factor.lookup.worksheet.solving import Unsolved

_SHORT = 4_000  # characters; shorter evidence is checked faster than a thread can start


@dataclass(frozen=True)
class WorksheetReader:
    """Answers a question by asking the model for a worksheet: a list of named equations.

    `examples` chooses the few-shot examples: set 1 or 2 for documents, or 0 for word problems.
    """

    inquiry: Inquiry
    checker: LineChecker  # which holds the evidence
    examples: int
    most_calls: int

    async def read(self, ctx: Context) -> list[Reading]:
        """Ask for a worksheet, repair its failing lines, and return the answers that it gives.

        The main answer comes first, and then any alternatives. Raise Unsolved if the worksheet
        cannot be repaired, or NotFound if the text lacks the answer.
        """
        checker = self.checker
        reply = await self._ask(ctx, checker.evidence)
        sheet = Worksheet(reply, checker, has_documents=self.examples > 0)
        asked: set[str] = set()
        is_short = len(checker.evidence.text) < _SHORT and not checker.evidence.has_summaries
        while True:
            try:
                return sheet.readings() if is_short else await asyncio.to_thread(sheet.readings)
            except Unsolved as error:
                name, fault = error.name, str(error).rstrip(".")
            ctx.record(rejected=(fault,))
            if name is None or key_of(name) in asked or len(asked) + 1 >= self.most_calls:
                raise Unsolved(fault if name is None else f"the line for {name} fails: {fault}")
            asked.add(key_of(name))
            evidence = checker.evidence
            if not evidence.is_whole:
                query = f"{key_of(name)} {self.inquiry.question}"
                evidence = await ctx.evidence(self.inquiry, query)
            written = sheet.written_for(name)
            told = written and f"{name} = {written[:200]}\nThat is wrong. {fault}."
            reply = await self._ask(ctx.below(), evidence, about=name, fault=told)
            sheet.rewrite(name, reply, checker if evidence.is_whole else LineChecker(evidence))

    async def _ask(
        self, ctx: Context, evidence: Evidence, about: str | None = None, fault: str | None = None
    ) -> str:
        """Ask for a worksheet, and return the reply without its thinking.

        With `about`, ask only for the line of that quantity. `fault` tells the model what was wrong
        with its earlier line.
        """
        variables: dict[str, Any] = {"about": about, "fault": fault}
        if self.examples:
            variables |= {"evidence": evidence.text, "asked": evidence.question}
            variables |= {"set": self.examples, "has_queries": evidence.has_summaries}
        else:
            told = [passage.text for passage in evidence.passages]
            variables["text"] = " ".join([*told, evidence.question])
        template = "worksheet" if self.examples else "system"
        return split_thinking(await ctx.generate(template, role="equation", **variables)).visible
