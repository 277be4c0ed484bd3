"""Tells which of a model's files hold its weights, and which its config and tokenizer."""

import json
import re
from collections.abc import Callable, Collection
from pathlib import Path

from factor.errors import FactorError

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in transformers' order of preference
TEXT_FILES = re.compile(
    r"(config|generation_config|tokenizer|tokenizer_config|special_tokens_map|added_tokens|vocab"
    r"|chat_template|factor)\.json|(merges|vocab)\.txt|chat_template\.jinja|[^/]+\.model"
)


def weight_files(names: Collection[str], path_of: Callable[[str], Path]) -> list[str]:
    """Return the weight files among `names` that transformers would load, or [] if none.

    Shards may have any name, so the index file is read, from the path that `path_of` gives.
    """
    for whole in _WEIGHTS:
        if whole in names:
            return [whole]
        if (index := f"{whole}.index.json") in names:
            return sorted({index, *_shards(path_of(index))})
    return []


def _shards(index: Path) -> list[str]:
    """Return the shard file names that a weight index file lists."""
    try:
        return [str(name) for name in json.loads(index.read_bytes())["weight_map"].values()]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise FactorError(f"{index} is damaged. Save or download the model again.") from None
