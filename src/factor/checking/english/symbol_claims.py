"""Reads the claims in a reply about variables: `b = a + 4 = 3 + 4 = 7`."""

from factor.checking.english.claims import QuantityClaim
from factor.checking.english.count_claims import CountClaims
from factor.checking.english.signs import Signs
from factor.errors import FactorError
from factor.tasks.graph import leaves
from factor.tasks.stories.story import Story
from factor.tasks.stories.symbols import SymbolSetting


class SymbolClaims(CountClaims):
    """Prose round the equations is read as it is about counts."""

    def __init__(self, story: Story, setting: SymbolSetting) -> None:
        super().__init__(story, Signs(story.formulas, {}, are_symbols=True), lambda text: None)
        self._own_notation = setting.notation.with_names

    def _as_told(self, text: str) -> list[QuantityClaim]:
        """A line that is nothing but a name, and what it equals."""
        name, *written = (side.strip() for side in text.rstrip(".,;").split("="))
        if name not in self.story.formulas or not written:
            return []
        try:
            sides = tuple(map(self._own_notation.parse, written))
        except FactorError:
            return []
        names = (leaf for side in sides for leaf in leaves(side) if isinstance(leaf, str))
        if any(other not in self.story.formulas for other in names):
            return []
        return [self.claim(name, sides)]
