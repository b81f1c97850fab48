"""Charts that can be read on a phone. A child process draws them, since matplotlib is large."""

from core.charts.chart import Chart, Line, Lines, Node, Points, Tree, draw

__all__ = ["Chart", "Line", "Lines", "Node", "Points", "Tree", "draw"]
