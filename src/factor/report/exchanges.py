"""Rebuilds the prompt and the reply of each of a run's model calls from the store."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from factor.models.layout import Message, laid_out, preamble_text
from factor.records import Attempt, Node, Preamble, Reply, Run
from factor.store import calls
from factor.store.database import Store

_UNRECORDED = (
    "An earlier release made this call, and did not store its layout. The words are exact, but "
    "they may have been parted into turns in another way."
)
_TRAINED = "A model made by `factor train` is given only the expression of this, and its steps."


class Exchange(NamedTuple):
    """The prompt and the reply of one model call."""

    key: str
    shared: str  # equal for the calls that have the same opening
    opening: list[Message]  # the instruction and the examples...
    question: list[Message]  # ...and the rest
    reply: Reply
    caveat: str

    @property
    def messages(self) -> list[Message]:
        """Return the whole prompt as messages. A plain completion is one message with no role."""
        if self.question[0]["role"]:
            return [*self.opening, *self.question]
        text = "".join(each["content"] for each in (*self.opening, *self.question))
        return [{"role": "", "content": text}]


class Exchanges:
    """Loads the prompts and replies of one run. The store must stay open while it is used."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store = store
        self._run = run
        self._preamble = lru_cache(maxsize=256)(lambda id: calls.load_preamble(store, id))
        self._exchange = lru_cache(maxsize=4096)(self._load)

    def of_node(self, node: Node) -> list[Exchange]:
        """Return the exchange of each stored call behind the node, including votes and retries."""
        return list(filter(None, (self._exchange(key, node.source) for key in node.calls)))

    def of_attempt(self, attempt: Attempt) -> Iterator[tuple[Node, Exchange]]:
        """Yield each prompt and reply of an attempt, with the node of its tree that sent it."""
        return ((node, each) for node in attempt.nodes for each in self.of_node(node))

    def _load(self, key: str, model: str) -> Exchange | None:
        """Read the prompt and reply with this cache key from the store, or return None."""
        with self._store.reading(f"a call of run {self._run.id}"):
            call = calls.call_of_run(self._store, self._run.id, [key])
            if call is None:
                return None
            preamble_id, request, layout = calls.request_of_call(self._store, call.id)
            preamble = self._preamble(preamble_id)
        caveat = "" if call.made else "This was not sent: a right reply could not fit the context."
        if layout is None:
            layout = self._likely_layout(model)
            if layout == "chat" and not caveat:
                caveat = _UNRECORDED
        if layout == "trained":
            preamble, caveat = Preamble(""), _TRAINED
        if layout.startswith("chat"):
            messages = laid_out(replace(request, preamble=preamble), layout)
            last = max(at for at, each in enumerate(messages) if each["role"] == "user")
            opening, question = messages[:last], messages[last:]
        else:
            text = preamble_text(preamble)
            opening = [{"role": "", "content": text}] if text else []
            question = laid_out(request, layout)
        if request.thought is not None:
            question = [*question, {"role": "assistant", "content": f"<think>\n{request.thought}"}]
        return Exchange(key, f"{preamble.id} {layout}", opening, question, call.reply, caveat)

    def _likely_layout(self, model: str) -> str:
        """Return the prompt format that the model probably used, for a call that stored none."""
        planned = next(each for each in self._run.plan.models if each.label == model)
        usual = "chat" if "endpoint" in planned.identity else "completion"
        return str(planned.identity.get("format") or planned.model.format or usual)
