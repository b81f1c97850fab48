"""A script that reads a chart as JSON and writes a picture. Only it imports matplotlib."""

import contextlib
import json
import math
import re
import subprocess
import sys
import textwrap
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

WIDTH, DPI = 6.4, 170  # Narrow and sharp, so that the text is large on a phone.
FEW_POINTS = 40
CHINESE = re.compile(r"[\u3000-\u9fff\uff00-\uffef]+")
CHINESE_FONTS = re.compile(r"CJK|Source Han|WenQuanYi|PingFang|Heiti|Hiragino Sans GB|YaHei|SimHei")
STYLE: dict[Any, Any] = {
    "font.size": 12,
    "text.parse_math": False,  # A label with dollars in it is still plain text.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 13,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.3,
    "legend.fontsize": 11,
}

Panel = dict[str, Any]


def chinese_font() -> str | None:
    if names := sorted(filter(CHINESE_FONTS.search, fontManager.get_font_names())):
        return min(names, key=lambda name: ("Serif" in name, "Mono" in name, "SC" not in name))
    with contextlib.suppress(OSError, RuntimeError):  # matplotlib's index misses later installs.
        listed = subprocess.run(["fc-list", "-f", "%{file}\n", ":lang=zh"], capture_output=True)
        for path in sorted(listed.stdout.decode().splitlines()):
            fontManager.addfont(path)
            return FontProperties(fname=path).get_name()
    return None


class Painter:
    def __init__(self, language: str, has_chinese: bool) -> None:
        self._has_chinese = has_chinese
        self._language = language if has_chinese else "en"

    def figure(self, chart: dict[str, Any]) -> Figure:
        heights = [_height(panel) for panel in chart["panels"]]
        lines = [line for panel in chart["panels"] for line in panel.get("lines", ())]
        groups = {line["group"]: line["label"] for line in lines if line["group"] is not None}
        height = max(4, 0.6 + sum(heights)) + 0.25 * len(groups)
        figure = Figure((WIDTH, height), DPI, layout="constrained")
        if groups:
            keys = [Line2D([], [], color=f"C{n}", linewidth=4) for n in sorted(groups)]
            labels = [self._text(groups[n], 52) for n in sorted(groups)]
            figure.legend(keys, labels, loc="outside lower left", frameon=False, fontsize=12)
        figure.suptitle(self._text(chart["title"], 48), fontsize=14)
        grid = figure.add_gridspec(len(heights), height_ratios=heights)
        for row, panel in enumerate(chart["panels"]):
            axes = figure.add_subplot(grid[row])
            axes.set_title(self._text(panel["title"], 48))
            if "lines" in panel:
                self._lines(axes, panel)
            elif "nodes" in panel:
                self._tree(axes, panel)
            else:
                self._points(axes, panel)
        return figure

    def _lines(self, axes: Axes, panel: Panel) -> None:
        for line in panel["lines"]:
            ys = [_finite(y) for y in line["ys"]]
            marker = "o" if len(ys) <= FEW_POINTS else ""
            label, colour = self._text(line["label"]), _colour(line)
            axes.plot(line["xs"], ys, marker=marker, markersize=4, label=label, color=colour)
            sound = [(x, y) for x, y in zip(line["xs"], ys, strict=True) if not math.isnan(y)]
            if colour and sound and math.isnan(ys[-1]):
                axes.plot(*sound[-1], "X", color=colour, markersize=11)
                axes.annotate("NaN", sound[-1], (8, -4), textcoords="offset points", color=colour)
        values = [y for line in panel["lines"] for y in line["ys"] if math.isfinite(y)]
        if values and 0 < min(values) * 300 < max(values):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
        whole = all(x % 1 == 0 for line in panel["lines"] for x in line["xs"])
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10]))
        axes.set_xlabel(self._text(panel["x_label"]))
        axes.grid()
        for label, x in panel["marks"]:
            axes.axvline(x, linestyle="--", color="red", label=self._text(label))
        if sum(not _colour(line) for line in panel["lines"]) > 1 or panel["marks"]:
            axes.legend()

    def _points(self, axes: Axes, panel: Panel) -> None:
        """Values run across, which leaves room for long names."""
        rows = range(len(panel["points"]))
        errors = [error or 0 for error in panel["errors"]] if any(panel["errors"]) else None
        values = [_finite(value) for _, value in panel["points"]]
        axes.errorbar(values, rows, xerr=errors, fmt="o", markersize=8, capsize=4)
        for row, value in enumerate(values):
            axes.text(value, row - 0.2, f"{value:.4g}", fontsize=10, ha="center")
        axes.set_yticks(rows, [self._text(label, 20) for label, _ in panel["points"]])
        axes.set_ylim(len(rows) - 0.5, -0.7)
        axes.margins(x=0.15)
        axes.xaxis.set_major_locator(MaxNLocator(5))
        axes.grid(axis="x")

    def _tree(self, axes: Axes, panel: Panel) -> None:
        nodes = panel["nodes"]
        margin = max(node["lane"] for node in nodes) + 1
        for row, node in enumerate(nodes):
            lane, colour = node["lane"], f"C{node['lane'] % 10}"
            for parent in node["parents"]:
                lanes = [lane, lane, nodes[parent]["lane"]]
                axes.plot(lanes, [row, parent - 0.7, parent], color=colour, linewidth=2)
            axes.plot(lane, row, "o", color=colour, markersize=9 if node["tag"] else 5, zorder=3)
            label, tag = (self._text(node[key], 48, 1) for key in ("label", "tag"))
            axes.text(margin, row, tag, color=colour, weight="bold", size=10, va="bottom")
            axes.text(margin, row, label, size=10, va="top" if tag else "center")
        axes.set(xlim=(-0.6, max(24, margin * 3.3)), ylim=(max(8, len(nodes)) - 0.5, -0.7))
        axes.set_axis_off()

    def _text(self, text: str | dict[str, str], width: int = 32, lines: int = 2) -> str:
        shown = text if isinstance(text, str) else text[self._language]
        if not self._has_chinese:
            shown = CHINESE.sub("…", shown)  # Better than a row of empty boxes.
        if CHINESE.search(shown):
            width = width * 2 // 3
        return textwrap.fill(shown, width, max_lines=lines, placeholder="…")


def _height(panel: Panel) -> float:
    if "lines" in panel:
        return 2.6
    if "nodes" in panel:
        return 0.4 * len(panel["nodes"])
    return 1.2 + 0.48 * len(panel["points"])


def _colour(line: dict[str, Any]) -> str | None:
    return None if line["group"] is None else f"C{line['group']}"


def _finite(value: float | None) -> float:
    return value if value is not None and math.isfinite(value) else math.nan


def main() -> None:
    chart, font = json.load(sys.stdin), chinese_font()
    matplotlib.rcParams.update({**STYLE, "font.family": ["DejaVu Sans", *filter(None, [font])]})
    figure = Painter(chart["language"], bool(font)).figure(chart)
    figure.savefig(sys.stdout.buffer, format=sys.argv[1])


if __name__ == "__main__":
    main()
