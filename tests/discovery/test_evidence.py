import numpy as np
import pytest
from scipy import integrate, stats

from dubio.discovery._evidence import OVERLAPS, log_bayes_factor


@pytest.mark.parametrize(("training", "batch"), [(0, 12), (3, 20), (10, 6)])
def test_the_bayes_factor_equals_quadrature(training, batch):
    def likelihood(share):  # of training rows, among the region's
        return stats.binom.pmf(training, training + batch, share)

    odds = OVERLAPS * 80.5 / 50.5
    together = integrate.quad(lambda share: likelihood(share) * stats.beta.pdf(share, 80.5, 50.5), 0, 1)[0]
    expected = np.log(likelihood(odds / (1 + odds)).mean() / together)
    assert log_bayes_factor((training, batch), (80, 50)) == pytest.approx(expected, abs=1e-4)
