import math
import struct

import pytest

from core.charts import Chart, Line, Lines, Points, draw, render
from core.errors import Refusal
from core.text.language import Phrase


async def test_a_chart_is_a_png_wide_enough_to_read():
    curve = Lines("损失 $^$", [Line("train", [1, 2, 3], [9, math.nan, 0.001])], marks=[("best", 1)])
    points = Points("acc", [("a", 0.5), (Phrase("baseline", "基线"), None)])
    picture = await draw(Chart(Phrase("Job", "作业"), [curve, points], "zh"))
    assert picture.startswith(b"\x89PNG")
    assert min(struct.unpack(">II", picture[16:24])) > 800

    with pytest.raises(Refusal, match=r"could not be drawn: .*dimension"):
        await draw(Chart("", [Lines("", [Line("", [1, 2], [1])])]))


@pytest.mark.parametrize(("has_font", "title"), [(True, "作业 3"), (False, "Job 3")])
def test_chinese_is_used_only_where_a_font_has_it(has_font, title):
    panel = {"title": "", "lines": [], "x_label": "", "marks": []}
    chart = {"title": {"en": "Job 3", "zh": "作业 3"}, "panels": [panel]}
    assert render.Painter("zh", has_font).figure(chart).get_suptitle() == title
