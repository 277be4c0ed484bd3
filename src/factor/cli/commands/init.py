"""`factor init`."""

from pathlib import Path
from typing import Annotated

import typer

import factor
from factor.report.terminal_text import counted, wrapped, write


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(folder: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path()) -> None:
    """Copy the agents, prompts and tasks here, to edit."""
    written, kept = factor.init(folder)
    where = ", ".join(f"{folder / each}/" for each in ("agents", "prompts", "tasks"))
    text = f"Wrote {counted(len(written), 'file')} to {where}."
    text += f" Kept {len(kept)} that were there already." * bool(kept)
    write(wrapped(f"{text} When factor runs in that folder, these win over its own."))
