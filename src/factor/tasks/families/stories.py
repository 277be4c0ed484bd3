"""This module defines tasks that generate a symbolic task's problems, and tell them as stories."""

import re
from typing import Any, ClassVar, Self

from pydantic import BaseModel, Field, model_validator

from factor.tasks.families.counts import CountTask
from factor.tasks.families.graphs import StorySettings, StoryTask
from factor.tasks.families.table_settings import TableSettings
from factor.tasks.families.tables import TableTask
from factor.tasks.stories import conditions, counting
from factor.tasks.stories.story import StorySetting
from factor.tasks.stories.wording import require_wordings
from factor.tasks.task import TaskSettings
from factor.tasks.tree import Value

_WORD = r"[a-z]+(?:-[a-z]+)*"


class CountStorySettings(StorySettings):
    """The settings of an arithmetic story task: people's names, and the things they count."""

    names: tuple[str, ...] = Field(min_length=3)
    surnames: tuple[str, ...] = ()
    settings: tuple[dict[str, str], ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Check that names are unique capitalised words, and that sentence templates are valid."""
        for name in (*self.names, *self.surnames):
            if not re.fullmatch(counting.NAME, name) or not name[0].isupper():
                raise ValueError(f"the name {name!r} must be one word, with a capital letter")
            if self.names.count(name) + self.surnames.count(name) > 1:
                raise ValueError(f"the name {name!r} is listed twice; remove one")
        kinds = counting.KINDS | (counting.PRODUCT if "product" in self.sentences else {})
        for words in self.settings:
            if not {"thing", "things"} <= words.keys():
                raise ValueError("each of `settings` needs a `thing`, and its plural `things`")
            require_wordings(self.sentences, kinds, set(words))
        return self


class CountStoryTask(StoryTask, CountTask):
    """A task of arithmetic word problems about how many things each person has."""

    Settings = CountStorySettings
    settings: CountStorySettings
    most_operations = 30

    def _make_themes(self) -> list[StorySetting]:
        """Return an object that writes and parses word problems for each theme, such as marbles."""
        own = self.settings
        return [
            counting.CountSetting(own.sentences, own.names, own.surnames, words, self.notation.show)
            for words in own.settings
        ]


class StateSettings(BaseModel):
    """The other words that mean that a thing is in a state (`yes`), or is not in it (`no`)."""

    model_config = TaskSettings.model_config

    yes: tuple[str, ...] = ()
    no: tuple[str, ...] = ()


class LogicStorySettings(StorySettings, TableSettings):
    """The settings of a logic story task: its things, their states, and its truth tables."""

    qualifiers: tuple[str, ...] = ()
    # The synonyms and antonyms of each state.
    states: dict[str, StateSettings] = Field(default_factory=dict)
    # For each theme, the word for the state of each thing in it.
    settings: dict[str, dict[str, str]] = Field(min_length=1)

    @model_validator(mode="after")
    def _check_story(self) -> Self:
        """Check the sentence templates, that values are 0 and 1, and that names are one word."""
        require_wordings(self.sentences, conditions.KINDS, {"state"})
        if self.values != (conditions.NO, conditions.YES):
            raise ValueError("a logic story needs the values 0 and 1")
        for things in self.settings.values():
            for word in (*things, *things.values(), *self.qualifiers):
                if not re.fullmatch(_WORD, word):
                    raise ValueError(f"{word!r} must be one word, in lower case")
        return self


class LogicStoryTask(StoryTask, TableTask):
    """A task of Boolean problems told as stories, about whether things are in some state."""

    Settings: ClassVar[Any] = LogicStorySettings
    settings: LogicStorySettings
    values: tuple[str, ...]
    most_operations = 150

    def _make_themes(self) -> list[StorySetting]:
        """Return an object that writes and parses logic word problems for each of the themes."""
        own = self.settings

        def states(word: str) -> conditions.States:
            """Return the words that affirm the state `word`, and the words that deny it."""
            others = own.states.get(word)
            return conditions.States(
                (word, *(others.yes if others else ())), others.no if others else ()
            )

        return [
            conditions.ConditionSetting(
                own.sentences, {thing: states(word) for thing, word in each.items()}, own.qualifiers
            )
            for each in own.settings.values()
        ]

    def show_value(self, value: Value) -> str:
        """Return a truth value as "yes" or "no"."""
        return "yes" if value == conditions.YES else "no"
