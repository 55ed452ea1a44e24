import numpy as np
import pytest
from scipy import integrate, stats

from dubio.discovery._evidence import OVERLAPS, log_bayes_factor
from dubio.discovery._grouping import valley_floor
from dubio.discovery._strays import tail_quantile


@pytest.mark.parametrize(("training", "batch"), [(0, 12), (3, 20), (10, 6)])
def test_the_bayes_factor_equals_quadrature(training, batch):
    def likelihood(share):  # of training rows, among the region's
        return stats.binom.pmf(training, training + batch, share)

    odds = OVERLAPS * 80.5 / 50.5
    together = integrate.quad(lambda share: likelihood(share) * stats.beta.pdf(share, 80.5, 50.5), 0, 1)[0]
    expected = np.log(likelihood(odds / (1 + odds)).mean() / together)
    assert log_bayes_factor((training, batch), (80, 50)) == pytest.approx(expected, abs=1e-4)


def test_an_exponential_tail_is_passed_at_the_stated_rate():
    samples = np.sort(np.random.default_rng(0).exponential(size=(4000, 200)), axis=1)
    chances = np.exp([-tail_quantile(sample, 1e-3) for sample in samples])
    assert chances.mean() == pytest.approx(1e-3, abs=4 * chances.std() / np.sqrt(4000))


@pytest.mark.parametrize("gap", [3.0, 4.0, 5.0])
def test_the_valley_between_two_gaussians_has_its_exact_depth(gap):
    A, B = np.random.default_rng(0).normal(size=(2, 20_000, 3))
    blurred = stats.norm(scale=np.hypot(1, 0.4)).pdf
    exact = 2 * blurred(gap / 2) / (blurred(0) + blurred(gap))
    assert valley_floor(A, B + np.array([gap, 0, 0])) == pytest.approx(exact, abs=0.02)
