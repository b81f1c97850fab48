"""The expected intervals are those of SciPy's ttest_rel and ttest_ind."""

import pytest

from core.research import differences
from core.research.records import Measured

RUN, CONTROL = [0.312, 0.355, 0.298, 0.401, 0.334], [0.301, 0.347, 0.284, 0.392, 0.321]


@pytest.mark.parametrize(
    ("values", "seeds", "pairs", "interval"),
    [
        pytest.param(RUN, "12345", 5, (0.00783437, 0.01416563), id="the same seeds"),
        pytest.param(RUN[::-1], "54321", 5, (0.00783437, 0.01416563), id="in another order"),
        pytest.param(RUN[:3], "123", 3, (0.00354759, 0.01845241), id="most of them"),
        pytest.param(RUN[:2], "12", 0, (-0.09176624, 0.10076624), id="too few of them"),
        pytest.param(RUN, "56789", 0, (-0.04936775, 0.07136775), id="other seeds"),
        pytest.param(RUN, "", 0, (-0.04936775, 0.07136775), id="unnamed seeds"),
        pytest.param(RUN, "11234", 0, (-0.04936775, 0.07136775), id="a seed twice"),
        pytest.param(RUN[:1], "1", 0, (-0.14573248, 0.11173248), id="one seed"),
    ],
)
def test_the_interval_of_a_difference(values, seeds, pairs, interval):
    control = Measured(seeds=CONTROL, seed_ids=list("12345"))
    found = differences.between(Measured(seeds=values, seed_ids=list(seeds)), control)
    assert found.pairs == pairs
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx(interval, 1e-4)
