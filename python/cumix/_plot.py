"""Draws the library's figures with Matplotlib. docs/report.md describes them."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import PathPatch
from matplotlib.path import Path

# Names are users' text, in which a dollar sign is no mathematics.
PLAIN_TEXT: dict[Any, Any] = {"text.parse_math": False, "text.usetex": False, "font.size": 9}
MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D", "wedge": "v"}
POINTS_A_PIXEL = 0.75


def _polygons(x: Any, y: Any) -> Path:
    drawn = ~np.isnan(x)
    codes = np.where(np.r_[False, drawn[:-1]], Path.LINETO, Path.MOVETO)
    return Path(np.column_stack([x, y])[drawn], codes[drawn])


def _draw_layer(axes: Any, layer: dict[str, Any], order: int) -> None:
    x, y = (np.array(layer[name], float) for name in "xy")
    size = layer["size"] * POINTS_A_PIXEL
    style = {"color": layer["colour"], "alpha": layer["opacity"], "label": layer["label"], "zorder": 2 + order}
    if layer["mark"] == "points":
        axes.scatter(x, y, s=size**2, marker=MARKERS[layer["symbol"]], linewidths=0, **style)
    elif layer["mark"] == "line":
        axes.plot(x, y, linewidth=size, linestyle="--" if layer["dashed"] else "-", **style)
    elif not np.isnan(x).all():
        axes.add_artist(PathPatch(_polygons(x, y), linewidth=0, **style))


def _draw(axes: Any, figure: dict[str, Any]) -> None:
    for order, layer in enumerate(figure["layers"]):
        _draw_layer(axes, layer, order)
    x, y = figure["x"], figure["y"]
    crowded = max(map(len, x["tick_labels"]), default=0) * len(x["ticks"]) > 32
    axes.set_xticks(x["ticks"], x["tick_labels"], rotation=30 * crowded)
    axes.set_yticks(y["ticks"], y["tick_labels"])
    axes.set(title=figure["title"], xlabel=x["label"], ylabel=y["label"], gid=figure["kind"])
    axes.set(xlim=(x["low"], x["high"]), ylim=(y["low"], y["high"]))
    axes.grid(color="0.92")
    caption = textwrap.fill(figure["caption"], 60)
    below = {"xytext": (0, -4), "textcoords": "offset points", "ha": "center", "va": "top"}
    axes.annotate(caption, (0.5, 0), xycoords=axes.xaxis.label, fontsize=7, color="0.35", **below)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=7, loc="best").set_zorder(2 + len(figure["layers"]))


def plot(figures: list[dict[str, Any]], notes: list[str]) -> Any:
    columns = min(max(len(figures), 1), 3)
    rows = max(-(-len(figures) // columns), 1)
    with plt.rc_context(PLAIN_TEXT):
        whole = plt.figure(figsize=(5.2 * columns, 4.5 * rows), layout="constrained")
        for place, figure in enumerate(figures, 1):
            _draw(whole.add_subplot(rows, columns, place), figure)
        if notes:
            whole.suptitle(textwrap.fill(" ".join(notes), 70 * columns), fontsize=8, color="0.35")
    # A notebook shows the value of a cell, and would show pyplot's open figures as well.
    if "inline" in plt.get_backend():
        plt.close(whole)
    return whole
