"""How strongly the counts of rows speak for a class. It describes a class, and decides nothing."""

import numpy as np
from scipy.special import betaln, logsumexp

# Training rows reach into a new class's region where it overlaps a known one. Their odds against
# batch rows there, over the same odds in the known class, are one of these with equal chance.
OVERLAPS = np.array([0.003, 0.01, 0.03, 0.1, 0.25])


def log_bayes_factor(inside: tuple[float, float], beside: tuple[float, float]) -> float:
    """For a region as a new class against as part of the known class beside it.

    Each pair counts training rows and batch rows. Were the region part of that class, both would
    have one ratio, which is left free because a batch may hold the classes in any proportions.
    """
    (training, batch), (training_beside, batch_beside) = inside, np.add(beside, 0.5)
    odds = OVERLAPS * training_beside / batch_beside
    apart = logsumexp(training * np.log(odds) - (training + batch) * np.log1p(odds), b=1 / len(odds))
    together = betaln(training_beside + training, batch_beside + batch) - betaln(
        training_beside, batch_beside
    )
    return float(apart - together)
