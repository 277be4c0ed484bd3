"""Describes a plot as plain data. The module `drawing` turns it into a picture."""

from dataclasses import dataclass, field
from typing import Literal

SeriesStyle = Literal[
    "line",
    "dots",
    "bars",
    "stacked",  # bars, each on top of those before
    "paper",  # published figures: dashed, in the colour of our series of the same label
    "baseline",  # grey
    "fit",  # a fitted curve, in the colour of the series of the same label
    "horizon",  # where that curve crosses a level. Its `intervals` are of x
]


@dataclass(frozen=True)
class Series:
    """One line, set of points or set of bars in a panel.

    Colours are given to labels in order of appearance, so an empty series still reserves a colour.
    """

    label: str
    points: list[tuple[float, float]]
    style: SeriesStyle = "line"
    intervals: list[tuple[float, float]] | None = None  # of each point's y
    weights: list[float] | None = None  # from 0 to 1: a point with less is fainter
    colour: str | None = None


@dataclass(frozen=True)
class Panel:
    """One pair of axes in a plot, with its series. `x` and `y` are the labels of the axes."""

    x: str
    y: str
    series: list[Series]
    title: str = ""
    is_share: bool = True  # y runs from 0 to 100%
    x_is_amount: bool = False  # such as tokens, as against a depth or a step
    is_log_x: bool = False
    # So that panels share their scales.
    x_values: list[float] = field(default_factory=list)
    y_max: float | None = None
    # A group and a name for each x from 0. Their bars lie across, each under the one before.
    categories: list[tuple[str, str]] = field(default_factory=list)
    ticks: list[str] = field(default_factory=list)  # a name for each x from 0, in place of it


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    panels: list[Panel]
    caption: str = ""
    across: int | None = None  # in a grid of panels with the same axes: how many are in a row
