"""What a study hands back: tables of figures, and the data of its plots."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """Beside a key such as `accuracy`, a row may hold `accuracy_sd` and `accuracy_paper`."""

    title: str
    columns: dict[str, str]  # key and heading. Rows are grouped by their `group`, if they have one
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Series:
    label: str
    points: list[tuple[float, float]]
    is_paper: bool = False  # drawn dashed, in the colour of ours with the same label
    joined: bool = True  # false for a scatter


@dataclass(frozen=True)
class Panel:
    title: str
    x: str
    y: str
    series: list[Series]
    style: Literal["lines", "bars", "stacked"] = "lines"
    is_share: bool = True  # the y axis runs from 0 to 1


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    panels: list[Panel]


@dataclass(frozen=True)
class Study:
    """A finished study. `runs` are the ids of the stored runs that its figures come from."""

    name: str
    scale: str
    tables: list[Table]
    notes: list[str]
    runs: list[str]
    models: list[Path]
    files: list[Path]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self), default=str))
        return plain


Findings = list[Table | Plot]
