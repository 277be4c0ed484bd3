"""This module builds the model and the tokenizer that training starts from."""

from collections.abc import Callable
from typing import Any

import torch
import transformers

from factor.errors import FactorError, excerpt
from factor.models.local import loading
from factor.models.local.source import Source, locate
from factor.models.local.trained import SEPARATOR, Kind, rewritten
from factor.paper.training import vocabulary
from factor.paper.training.batches import TrainingExample
from factor.paper.training.recipe import SIZES, TOKENIZER_OF, Recipe

_CLASSES: dict[Kind, Any] = {
    "causal": transformers.AutoModelForCausalLM,
    "seq2seq": transformers.AutoModelForSeq2SeqLM,
    "encoder": transformers.AutoModelForSequenceClassification,
    "rewriter": transformers.AutoModelForTokenClassification,
}
# Dropout is off: the data has no noise to resist, and on a CPU it is a third of the work.
_SMALL: dict[Kind, dict[str, Any]] = {
    "causal": {
        "model_type": "gpt2",
        "activation_function": "gelu",
        **dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0),
    },
    "seq2seq": {"model_type": "t5", "dropout_rate": 0.0},
    "encoder": {
        "model_type": "roberta",
        "max_position_embeddings": 1025,
        **dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), 0.0),
    },
}
_SETTINGS = {
    "layers": ("num_hidden_layers", "num_decoder_layers"),
    "width": ("hidden_size",),
    "heads": ("num_attention_heads",),
    "feed_forward": ("intermediate_size", "n_inner", "d_ff"),
}
_MOST_PARAMETERS = 20e9  # AdamW keeps 16 bytes for each, on every device


class _Forgetful(dict[str, Any]):
    """An in-memory stand-in for the persistent store that `locate` expects."""

    set = dict.__setitem__


def alphabet_of(examples: list[TrainingExample], kind: Kind) -> str:
    """Return the sorted characters that the tokenizer must cover for these training examples."""
    signs = {SEPARATOR}
    for example in set(examples):
        wanted = (
            [rewritten(example.question, example.wanted)] if kind == "rewriter" else example.wanted
        )
        signs.update(example.question, *wanted)
    if signs & set("23456789"):  # deeper problems reach numbers that these do not
        signs.update("-0123456789")
    return "".join(sorted(signs))


def make_tokenizer(recipe: Recipe, alphabet: str) -> Any:
    """Return a tokenizer that covers `alphabet`: one token per character, or a pretrained one.

    A pretrained tokenizer is pruned to the alphabet if the model starts from random weights.
    """
    if recipe.tokenizer == "characters":
        return vocabulary.character_tokenizer(alphabet, recipe.kind)
    name = recipe.base or TOKENIZER_OF[recipe.kind]
    tokenizer = loading.load_tokenizer(_source(name).tokenizer_files(), name)
    tokenizer = vocabulary.extended(tokenizer, alphabet)
    return (
        tokenizer if recipe.is_pretrained else vocabulary.pruned(tokenizer, alphabet, recipe.kind)
    )


def make_model(
    recipe: Recipe,
    tokenizer: Any,
    examples: list[TrainingExample],
    attention: str | None,
    notify: Callable[[str], None],
) -> Any:
    """Build the recipe's model, with random or pretrained weights, ready for training.

    `examples` supply a classifier's labels. `attention` is the `attn_implementation` for
    transformers, or None for its default.
    """
    config = _config(recipe, tokenizer)
    if recipe.kind in ("encoder", "rewriter"):
        labels = sorted({label for example in examples for label in example.wanted})
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: id for id, label in enumerate(labels)}
        config.problem_type = "single_label_classification"
    auto = _CLASSES[recipe.kind]
    options = {"dtype": torch.float32, "attn_implementation": attention}
    try:
        with torch.device("meta"):
            size = auto.from_config(config).num_parameters()
        if size > _MOST_PARAMETERS:
            raise FactorError(
                f"The model would have {size:,} parameters; the limit is {_MOST_PARAMETERS:,.0f}."
            )
        torch.manual_seed(recipe.seed % 2**63)
        if not recipe.is_pretrained:
            return auto.from_config(config, **options)
        folder = _source(str(recipe.base)).all_files(notify)
        model = auto.from_pretrained(folder, config=config, **options)
    except (ValueError, OSError, RuntimeError) as error:
        reason = excerpt(" ".join(str(error).split()), 160)
        raise FactorError(f"Cannot make this {recipe.kind} model: {reason}") from error
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(len(tokenizer))
    return model.train()


def kind_of(base: str) -> Kind:
    """Return whether the pretrained model `base` is "causal", "seq2seq" or "encoder"."""
    return _kind_of(_base_config(base))


def _kind_of(config: Any) -> Kind:
    """Return whether a transformers config describes a "causal", "seq2seq" or "encoder" model."""
    if config.is_encoder_decoder:
        return "seq2seq"
    return "encoder" if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING else "causal"


def _config(recipe: Recipe, tokenizer: Any) -> Any:
    """Return the transformers config for the recipe's architecture, sizes and tokenizer."""
    if recipe.kind == "rewriter":
        config = _rewriter_config(recipe)
    elif recipe.base is None:
        config = transformers.AutoConfig.for_model(**_SMALL[recipe.kind])
    else:
        config = _base_config(recipe.base)
        if (kind := _kind_of(config)) != recipe.kind:
            raise FactorError(
                f"{recipe.base} is not of the kind {recipe.kind}. Give --kind {kind}."
            )
    for size in SIZES:
        for name in _SETTINGS[size]:
            if getattr(recipe, size) and hasattr(config, name):
                setattr(config, name, getattr(recipe, size))
    if recipe.base is None and recipe.kind == "seq2seq":
        config.d_kv = config.d_model // config.num_heads
    is_our_causal = recipe.kind == "causal" and not recipe.paper_split
    if recipe.base is None and (recipe.kind == "encoder" or is_our_causal):
        # The usual 0.02 suits a width of 768. With it a narrow model stalls, and may not recover.
        config.initializer_range = 1.2 / config.hidden_size**0.5
    if not recipe.is_pretrained:
        config.vocab_size = len(tokenizer)
        for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
            setattr(config, name, getattr(tokenizer, name))
        if config.is_encoder_decoder:
            config.decoder_start_token_id = tokenizer.pad_token_id
    return config


def _rewriter_config(recipe: Recipe) -> Any:
    """Return the transformers config for a model that labels each character of an expression.

    This model, the "rewriter", has a local attention window. It is ModernBERT for rotary positions,
    and Longformer, the stock model, for absolute ones.
    """
    layers, window = recipe.layers or 1, 2 * (recipe.window or 0)
    if recipe.positions == "absolute":
        return transformers.LongformerConfig(
            attention_window=window,
            max_position_embeddings=8192,
            hidden_dropout_prob=recipe.dropout or 0.0,
            attention_probs_dropout_prob=recipe.dropout or 0.0,
        )
    dropouts = ("attention_dropout", "embedding_dropout", "mlp_dropout", "classifier_dropout")
    return transformers.AutoConfig.for_model(
        "modernbert",
        num_hidden_layers=layers,
        layer_types=["sliding_attention" if window else "full_attention"] * layers,
        local_attention=window or 128,
        global_rope_theta=10_000.0,  # as the sliding layers have
        cls_token_id=None,
        sep_token_id=None,
        **dict.fromkeys(dropouts, recipe.dropout),
    )


def _base_config(base: str) -> Any:
    """Load the transformers config of the pretrained model `base`."""
    return loading.load_config(_source(base).tokenizer_files(), base)


def _source(name: str) -> Source:
    """Locate a model's files, given its name on the Hugging Face Hub or its local folder."""
    return locate(name.removeprefix("hf/"), None, _Forgetful())
