"""Charts that can be read on a phone. A child process draws them, since matplotlib is large."""

from core.charts.chart import Bars, Chart, Line, Lines, Node, Tree, draw

__all__ = ["Bars", "Chart", "Line", "Lines", "Node", "Tree", "draw"]
