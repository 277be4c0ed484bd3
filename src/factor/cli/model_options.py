"""Declares the flags that choose and configure models."""

import inspect
from typing import Annotated, Any

from factor.cli.options import Command, Option, flag, with_options
from factor.errors import FactorError
from factor.options.model_flags import models_of
from factor.options.model_settings import SETTINGS
from factor.records import Model
from factor.text import listed

_MODEL_HELP = (
    "[LABEL=]provider/name[@URL]; repeat it for several. Default: FACTOR_MODEL, or "
    "hf/HuggingFaceTB/SmolLM2-360M-Instruct. Begin any value below with LABEL= to set it for one "
    "model only, which may be a role's."
)
MODEL_OPTIONS = {
    "model": Option(Annotated[list[str] | None, flag(_MODEL_HELP, "SPEC")]),
    "base_url": Option(
        Annotated[list[str] | None, flag("A server; repeat it for replicas.", "URL")]
    ),
    **{
        name: Option(Annotated[list[str] | None, flag(text, metavar)])
        for name, (_, metavar, text) in SETTINGS.items()
    },
    "batch": Option(
        Annotated[bool, flag("Use OpenAI's Batch API, at half price.", None, "--batch")], False
    ),
}


def with_model_options(command: Command) -> Command:
    """Decorate a command with the model flags, and pass the resulting models as its `models`."""
    has_roles = "agent" in inspect.signature(command).parameters

    def read(flags: dict[str, Any]) -> list[Model]:
        """Return the models that the flags describe, refusing a label that nothing could use."""
        models = models_of(flags)
        if models.role_settings and not has_roles:
            raise FactorError(f"No --model has the label {listed(models.role_settings)}.")
        return models

    return with_options(MODEL_OPTIONS, into="models", read=read)(command)
