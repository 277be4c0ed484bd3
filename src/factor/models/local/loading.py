"""Loads a tokenizer and a model, on the best device and in the best precision."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from factor.errors import FactorError, excerpt

_UNLIMITED = 1_000_000  # tokenizers say "no limit" with a huge number


@contextmanager
def quietly() -> Iterator[None]:
    """Keep transformers' advice and progress bars off the terminal."""
    logs = transformers.utils.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity(logging.CRITICAL)
    logs.disable_progress_bar()
    warnings.filterwarnings("ignore", module=r"(torch|transformers|huggingface_hub)\b")
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()


@contextmanager
def _loading(what: str, name: str) -> Iterator[None]:
    """Silence transformers in the block, and turn its errors into a FactorError.

    The message says that `what` (such as "tokenizer") of the model `name` could not be loaded.
    """
    try:
        with quietly():
            yield
    except FactorError:
        raise
    except Exception as error:  # transformers raises every kind for a file that it cannot use
        reason = excerpt(" ".join(str(error).split()), 200) or type(error).__name__
        raise FactorError(
            f"Cannot load the {what} of {name}: {reason} Check that its files are whole, and that "
            f"transformers {transformers.__version__} runs it as a language model without custom "
            "code; or serve it and use vllm/NAME."
        ) from error


def load_tokenizer(folder: Path, name: str) -> Any:
    """Load the tokenizer of the model in `folder`. `name` is for error messages."""
    with _loading("tokenizer", name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # Without its files, transformers makes up a tokenizer that knows no text.
        if not str(tokenizer.decode(tokenizer.encode("0 1"), skip_special_tokens=True)).strip():
            raise FactorError(f"{name} has no tokenizer. Save one into its folder.")
    return tokenizer


def load_config(folder: Path, name: str) -> Any:
    """Load the transformers config of the model in `folder`. `name` is for error messages."""
    with _loading("settings", name):
        return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


def choose_device(asked: str | None) -> torch.device:
    """Return the requested device after testing it, or the best available for None or "auto"."""
    if asked in (None, "auto"):
        found = torch.accelerator.current_accelerator(check_available=True)
        return found or torch.device("cpu")
    try:
        device = torch.device(str(asked))
        torch.zeros(1, device=device).item()
    except Exception as error:
        raise FactorError(
            f"Cannot use the device {asked!r}: {excerpt(str(error), 80)}. Try cpu, cuda or mps, "
            "or name none to get the best one here."
        ) from None
    return device


def has_native_bf16(device: torch.device) -> bool:
    """Return whether the device supports bfloat16 in hardware.

    Emulated bf16 runs anywhere, but many times slower than fp32.
    """
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "mps":
        return bool(torch.backends.mps.is_macos_or_newer(14, 0))
    if device.type != "cpu":
        return device.type == "xpu"
    if hasattr(torch.cpu, "get_capabilities"):
        features = torch.cpu.get_capabilities()
        return bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def choose_precision(config: Any, device: torch.device) -> str:
    """Return the dtype name to load in: the stored 16-bit type if the device has it, or float32.

    Either way, no weight is rounded.
    """
    stored = str(getattr(config, "dtype", None)).removeprefix("torch.")
    if stored == "bfloat16" and has_native_bf16(device):
        return stored
    return stored if stored == "float16" and device.type != "cpu" else "float32"


def context_length(config: Any) -> int | None:
    """Return the model's context length in tokens, or None if it has none, as for T5 or Mamba."""
    text = config.get_text_config(decoder=True)
    for name in ("max_position_embeddings", "max_seq_len", "max_sequence_length", "seq_length"):
        length = getattr(text, name, None)
        if isinstance(length, int) and 0 < length < 100 * _UNLIMITED:
            # RoBERTa numbers its positions from just after the padding token.
            return length - (config.pad_token_id + 1 if "roberta" in config.model_type else 0)
    return None


def load_model(
    folder: Path, name: str, config: Any, device: torch.device, precision: str, trained: str | None
) -> Any:
    """Load the model's weights onto the device for inference, and return the model.

    `trained` is the kind of a model made by `factor train`, such as "rewriter", and None for
    others.
    """
    kind: Any = transformers.AutoModelForCausalLM
    if trained == "rewriter":
        kind = transformers.AutoModelForTokenClassification
    elif trained == "encoder":
        kind = transformers.AutoModelForSequenceClassification
    elif config.is_encoder_decoder:
        kind = transformers.AutoModelForSeq2SeqLM
    elif any(not _writes_text(each) for each in config.architectures or ()):
        raise FactorError(
            f"{name} is a {config.architectures[0]}, which writes no text. Choose a language "
            "model, or teach it the task with `factor train --kind encoder --base NAME`."
        )
    with _loading("weights", name):
        model, report = kind.from_pretrained(
            folder,
            config=config,
            dtype=getattr(torch, precision),
            trust_remote_code=False,
            output_loading_info=True,
        )
        if missing := sorted(report["missing_keys"]):  # transformers fills them at random
            raise FactorError(
                f"The weights of {name} are incomplete: {len(missing)} are missing, such as "
                f"{missing[0]}. Save or download the whole model again."
            )
        return model.to(device).eval().requires_grad_(False)


def _writes_text(architecture: str) -> bool:
    """Return whether this transformers architecture can generate text, judging by its name."""
    return not architecture.endswith(("MaskedLM", "Classification", "QuestionAnswering"))
