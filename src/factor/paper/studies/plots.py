"""Draws a study's plots."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from factor.paper.studies.findings import Panel, Plot

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#009E73", "#D55E00", "#0072B2", "#E69F00", "#CC79A7", "#56B4E9", "#555555")
_MOST_ACROSS = 4


def draw(plot: Plot, file: Path) -> None:
    down = -(-len(plot.panels) // _MOST_ACROSS)
    across = -(-len(plot.panels) // down)
    figure = Figure(figsize=(max(7, 3.1 * across), 2.7 * down + 0.9), layout="constrained")
    figure.suptitle(plot.title, parse_math=False)
    labels = dict.fromkeys(series.label for panel in plot.panels for series in panel.series)
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(labels)}
    legend: dict[str, Any] = {}
    for index, panel in enumerate(plot.panels, start=1):
        axes = figure.add_subplot(down, across, index)
        _draw_panel(axes, panel, colours)
        handles, names = axes.get_legend_handles_labels()
        legend |= dict(zip(names, handles, strict=True))
    key = figure.legend(
        legend.values(), legend, loc="outside lower center", ncols=across + 1, frameon=False
    )
    for text in key.get_texts():
        text.set(parse_math=False, fontsize="small")
    figure.savefig(file, dpi=100)


def _draw_panel(axes: Any, panel: Panel, colours: dict[str, str]) -> None:
    heights: dict[float, float] = {}
    for index, series in enumerate(panel.series):
        xs, ys = [x for x, _ in series.points], [y for _, y in series.points]
        label = f"paper: {series.label}" if series.is_paper else series.label
        style = {"color": colours[series.label], "label": label}
        if not xs:
            continue
        if series.is_paper:
            axes.plot(xs, ys, "--x", linewidth=1, clip_on=False, **style)
        elif panel.style == "stacked":
            axes.bar(xs, ys, bottom=[heights.get(x, 0) for x in xs], **style)
            heights |= {x: heights.get(x, 0) + y for x, y in series.points}
        elif panel.style == "bars":
            width = 0.8 / len(panel.series)
            axes.bar([x - 0.4 + width * (index + 0.5) for x in xs], ys, width, **style)
        else:
            marks = "-o" if series.joined else "o"
            axes.plot(xs, ys, marks, markersize=4, clip_on=False, **style)
    axes.set(xlabel=panel.x, ylabel=panel.y, ylim=(0, 1 if panel.is_share else None))
    axes.set_title(panel.title, fontsize="medium", parse_math=False)
    places = sorted({x for series in panel.series for x, _ in series.points})
    if len(places) <= 8:
        axes.set_xticks(places)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
