"""Defines the `factor init` command."""

from pathlib import Path
from typing import Annotated

import typer

import factor
from factor.report.terminal.lines import wrapped, write
from factor.text import counted


def init(folder: Annotated[Path, typer.Argument(metavar="[FOLDER]")] = Path()) -> None:
    """Copy the built-in agents, prompts and tasks to a folder, to edit.

    The default is the current folder. Files that already exist are left unchanged.
    """
    written, kept = factor.init(folder)
    where = ", ".join(f"{folder / each}/" for each in ("agents", "prompts", "tasks"))
    text = f"Wrote {counted(len(written), 'file')} to {where}."
    if kept:
        text += f" Kept {len(kept)} that were there already."
    write(wrapped(f"{text} When factor runs in that folder, it uses these instead of its own."))
