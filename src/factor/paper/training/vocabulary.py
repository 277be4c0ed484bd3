"""This module builds a tokenizer for training: character-level, or adapted from a model's."""

import json
from collections.abc import Iterable
from typing import Any

from tokenizers import Tokenizer, decoders, models, processors
from transformers import PreTrainedTokenizerFast

from factor.errors import FactorError, excerpt
from factor.models.local.trained import Kind

_SPECIAL = {"pad_token": "<pad>", "eos_token": "</s>", "bos_token": "<s>", "unk_token": "<unk>"}
_TEMPLATES = {
    "causal": "$A",
    "seq2seq": "$A </s>",
    "encoder": "<s> $A </s>",
    "rewriter": "<s> $A </s>",
}
_SPACE_MARKS = "▁Ġ"


def character_tokenizer(alphabet: str, kind: Kind) -> Any:
    """Return a tokenizer with one token for each character of `alphabet`, plus special tokens."""
    vocabulary = {piece: id for id, piece in enumerate([*_SPECIAL.values(), *alphabet])}
    core = Tokenizer(models.BPE(vocabulary, [], unk_token="<unk>"))
    core.decoder = decoders.Fuse()
    return _finished(core, kind)


def extended(tokenizer: Any, alphabet: str) -> Any:
    """Return a pretrained tokenizer with any missing characters of `alphabet` added.

    For example, T5 lacks `~`. Existing token ids do not change.
    """
    missing = [sign for sign in alphabet if not sign.isspace() and not _spells(tokenizer, sign)]
    saved = json.loads(tokenizer.backend_tokenizer.to_str())
    model = saved["model"]
    if missing and model["type"] == "Unigram" and len(model["vocab"]) == len(tokenizer):
        # As an added token, the sign would split the text and put a space after itself.
        rarest = min(score for _, score in model["vocab"])
        model["vocab"] += [[sign, rarest] for sign in missing]
        core = Tokenizer.from_str(json.dumps(saved))
        tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, **tokenizer.special_tokens_map)
    else:
        tokenizer.add_tokens(missing)
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def pruned(tokenizer: Any, alphabet: str, kind: Kind) -> Any:
    """Return the tokenizer with only the tokens that text in `alphabet` can contain.

    It splits such text just as the full tokenizer does. With random weights, the other 30,000 or
    more tokens would be unused embedding rows, and most of the computation. A tokenizer that is
    neither Unigram nor BPE is returned unchanged.
    """
    saved = json.loads(tokenizer.backend_tokenizer.to_str())
    model, special = saved["model"], list(_SPECIAL.values())
    signs = set(alphabet + _SPACE_MARKS + "".join(tokenizer.tokenize(alphabet)))

    def is_kept(piece: str) -> bool:
        """Return whether a token is made only of the allowed characters, and is not special."""
        return signs.issuperset(piece) and piece not in special

    if model["type"] == "Unigram":
        kept = [entry for entry in model["vocab"] if is_kept(entry[0])]
        model["vocab"] = [[piece, 0.0] for piece in special] + kept
        model["unk_id"] = special.index("<unk>")
    elif model["type"] == "BPE":
        pieces = [*special, *filter(is_kept, model["vocab"])]
        model["vocab"] = {piece: id for id, piece in enumerate(pieces)}
        model["merges"] = [pair for pair in model["merges"] if is_kept("".join(pair))]
        model["unk_token"] = "<unk>"
    else:
        return tokenizer
    saved |= {"added_tokens": [], "post_processor": None}
    return _finished(Tokenizer.from_str(json.dumps(saved)), kind)


def require_lossless(tokenizer: Any, texts: Iterable[str]) -> None:
    """Raise an error if encoding and decoding changes any text, apart from case and spaces."""
    for text in texts:
        if not _spells(tokenizer, text):
            raise FactorError(
                f"The tokenizer cannot spell {excerpt(text)!r}. Choose another --base, or add "
                "--random-weights --tokenizer characters."
            )


def _spells(tokenizer: Any, text: str) -> bool:
    """Return whether a text survives encoding and decoding, ignoring case and whitespace."""
    tokens = tokenizer.encode(text, add_special_tokens=False)
    back = tokenizer.decode(tokens, skip_special_tokens=True)
    return "".join(back.split()).lower() == "".join(text.split()).lower()


def _finished(core: Tokenizer, kind: Kind) -> Any:
    """Wrap a raw tokenizer for transformers, adding the start and end tokens that `kind` needs."""
    marks = [(mark, core.token_to_id(mark)) for mark in ("<s>", "</s>")]
    core.post_processor = processors.TemplateProcessing(_TEMPLATES[kind], special_tokens=marks)
    return PreTrainedTokenizerFast(tokenizer_object=core, **_SPECIAL)
