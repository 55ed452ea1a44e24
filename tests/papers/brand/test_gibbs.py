"""The sampler against the exact posterior of four rows, found by listing all 625 allocations."""

import itertools
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dubio._errors import InputError
from dubio._runtime import no_progress
from dubio.papers.brand import _gibbs, _gibbs_moves, _gibbs_state, _gibbs_sweep
from dubio.papers.brand._model import BrandPrior
from dubio.papers.brand._niw import NIW

ROWS = np.array([[-1.0, 0.2], [0.4, 1.5], [1.2, -0.3], [2.0, 2.2]])
BELIEFS = NIW(  # two known classes, and the novel ones
    np.array([[-1.0, 0.0], [1.0, 0.5], [0.5, 1.0]]),
    np.array([2.0, 1.0, 0.5]),
    np.array([6.0, 5.0, 4.0]),
    np.array([[[3.0, 1.0], [1.0, 2.0]], [[2.0, -0.5], [-0.5, 2.0]], 2 * np.eye(2)]),
)
FIXED = BrandPrior(BELIEFS, np.array([0.6, 0.4, 0.9]), 1.5, None, n_sticks=3)
SAMPLED = FIXED._replace(concentration_prior=(2.0, 1.0))
SHAPE = (5,) * len(ROWS)
ALLOCATIONS = np.array(list(np.ndindex(SHAPE)))
GRID = np.linspace(0.005, 20, 2000)  # of the concentration


@cache
def likelihood(component, rows):
    """By the chain rule, one Student t at a time."""
    mean, precision, dof, scale = (field[min(component, 2)] for field in BELIEFS)
    total = 1.0
    for x in ROWS[list(rows)]:
        spread = scale * (precision + 1) / (precision * (dof - 1))
        total *= stats.multivariate_t(mean, spread, dof - 1).pdf(x)
        scale = scale + precision / (precision + 1) * np.outer(x - mean, x - mean)
        mean, precision, dof = (precision * mean + x) / (precision + 1), precision + 1, dof + 1
    return total


def joint(z, concentration):
    """p(z, rows | concentration), with the weights integrated out by Pólya urns."""
    total, seen = 1.0, np.zeros(5)
    for component in z:
        urn = FIXED.dirichlet + np.array([seen[0], seen[1], seen[2:].sum()])
        total = total * urn[min(component, 2)] / urn.sum()
        for stick in range(2, min(component, 3) + 1):
            stop, go_on = 1 + seen[stick], concentration + seen[stick + 1 :].sum()
            total = total * (stop if stick == component else go_on) / (stop + go_on)
        seen[component] += 1
    return total * np.prod([likelihood(c, tuple(np.flatnonzero(z == c))) for c in range(5)])


@cache
def exact_with_concentration():
    """(allocations, grid) posterior."""
    mass = np.array([joint(z, GRID) * stats.gamma.pdf(GRID, 2.0) for z in ALLOCATIONS])
    return mass / mass.sum()


@cache
def exact():
    mass = np.array([joint(z, FIXED.concentration) for z in ALLOCATIONS])
    return mass / mass.sum()


def p_value(path, probabilities):
    """Chi-squared over the allocations, with the rare ones pooled."""
    observed = np.bincount(np.ravel_multi_index(path.T, SHAPE), minlength=len(probabilities))
    expected = probabilities * len(path)
    cell = np.where(expected < 5, expected.argmin(), np.arange(len(expected)))
    observed, expected = (np.bincount(cell, counts) for counts in (observed, expected))
    return stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue


def chain(n_sweeps, model, run=_gibbs_sweep.run_sweeps, thinning=10, n_proposals=_gibbs.SPLITS_OR_MERGES):
    state = _gibbs_state.make_state(model, np.zeros(len(ROWS), dtype=int), np.array([FIXED.concentration]))
    trace, path = run(np.random.default_rng(0), model, state, n_sweeps, n_proposals)
    return trace[100::thinning], path[100::thinning]


@pytest.mark.parametrize("tile_rows", [256, 3])
def test_sampler_has_the_exact_posterior(monkeypatch, tile_rows):
    monkeypatch.setattr(_gibbs_state, "TILE_ROWS", tile_rows)
    trace, path = chain(150_000, _gibbs_state.make_model(ROWS, FIXED))
    assert p_value(path, exact()) > 1e-3

    n_novel = (ALLOCATIONS >= 2).sum(axis=1)
    mass = np.bincount(n_novel, exact())

    def share_cdf(share):
        return sum(mass[n] * stats.beta.cdf(share, 0.9 + n, 1 + 4 - n) for n in range(5))

    assert stats.kstest(trace[:, 0], share_cdf).pvalue > 1e-3
    offsets = trace[:, 3] - np.log(exact()[np.ravel_multi_index(path.T, SHAPE)])
    assert np.ptp(offsets) < 1e-8


def test_sampler_has_the_exact_posterior_when_the_concentration_is_sampled():
    trace, path = chain(200_000, _gibbs_state.make_model(ROWS, SAMPLED), thinning=25)
    assert p_value(path, exact_with_concentration().sum(axis=1)) > 1e-3
    cdf = np.cumsum(exact_with_concentration().sum(axis=0))
    assert stats.kstest(trace[:, 2], lambda value: np.interp(value, GRID + 0.005, cdf)).pvalue > 1e-3


def test_the_check_catches_a_wrong_density_for_opening_a_stick():
    model = _gibbs_state.make_model(ROWS, FIXED)
    _, path = chain(150_000, model._replace(log_lone=model.log_lone + 0.3))
    assert p_value(path, exact()) < 1e-6


def test_the_check_catches_a_missing_hastings_term(monkeypatch):
    """Python runs the outer functions here, since compiled code cannot be patched."""
    model, run = _gibbs_state.make_model(ROWS, FIXED), _gibbs_sweep.run_sweeps.py_func
    chain(0, model)  # compile before anything is patched
    monkeypatch.setattr(_gibbs_sweep, "split_or_merge", _gibbs_moves.split_or_merge.py_func)
    assert p_value(chain(4000, model, run, thinning=4, n_proposals=5)[1], exact()) > 1e-3
    monkeypatch.setattr(_gibbs_moves, "log_vacancy_chance", lambda *_: 0.0)
    assert p_value(chain(4000, model, run, thinning=4, n_proposals=5)[1], exact()) < 1e-6


def swap_at_random(rng, model, state):
    _gibbs_moves.swap(rng, model, state, int(rng.integers(5)), int(rng.integers(5)))


@pytest.mark.parametrize("move", [_gibbs_moves.split_or_merge, swap_at_random])
def test_each_move_alone_keeps_the_posterior(move):
    rng, model = np.random.default_rng(0), _gibbs_state.make_model(ROWS, FIXED)
    before = rng.choice(ALLOCATIONS, 3000, p=exact())
    after = before.copy()
    for z in after:
        state = _gibbs_state.make_state(model, z, np.array([FIXED.concentration]))
        for _ in range(10):
            move(rng, model, state)
    assert (after != before).any(axis=1).mean() > 0.5
    assert p_value(after, exact()) > 1e-3
    assert_allclose(state.sums, _gibbs_state.make_state(model, z, state.concentration).sums, atol=1e-12)


def test_drawn_gaussians_follow_the_normal_inverse_wishart():
    rng, model = np.random.default_rng(0), _gibbs_state.make_model(ROWS, FIXED)
    whiteners = np.zeros((4000, 3, 3))
    for whitener in whiteners:
        _gibbs_sweep.draw_gaussian(rng, model, 0, np.zeros((3, 3)), whitener)
    inverse = np.linalg.inv(whiteners[:, 1:, 1:])
    means, covariances = -(inverse @ whiteners[:, 1:, :1])[..., 0], inverse @ inverse.mT
    expected = stats.invwishart(6, BELIEFS.scale[0]).rvs(4000, random_state=1)
    for i, j in itertools.combinations_with_replacement(range(2), 2):
        assert stats.ks_2samp(covariances[:, i, j], expected[:, i, j]).pvalue > 1e-3
    standard = (means[:, 1] - BELIEFS.mean[0, 1]) / np.sqrt(covariances[:, 1, 1] / 2)
    assert stats.kstest(standard, "norm").pvalue > 1e-3


def test_chains_are_summed_up_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(_gibbs, "BLOCK_WORK", 2e6)
    steps, schedule = [], _gibbs.Schedule(n_chains=2, n_warmup=100, n_draws=10_000)
    found = _gibbs.sample(ROWS, FIXED, schedule, np.random.default_rng(0), 1, steps.append)
    assert sum(steps) == 2 * 10_100
    assert max(steps) < 1000  # Python regains control often, and with it Ctrl-C
    assert len(found.partitions) == _gibbs.KEPT_PARTITIONS
    expected = np.tensordot(exact(), np.eye(3)[np.minimum(ALLOCATIONS, 2)], 1)
    assert_allclose(found.shares, expected, atol=0.025)  # 5 standard errors of 10,000 effective draws


def test_a_batch_too_large_to_sample_is_refused_with_the_remedy():
    huge = np.broadcast_to(0.0, (10**8, 2))
    with pytest.raises(InputError, match="variational"):
        _gibbs.sample(huge, FIXED, _gibbs.Schedule(1, 1, 1), np.random.default_rng(0), 1, no_progress)


@pytest.mark.parametrize("n_chains", [1, 4])
def test_r_hat_tells_stuck_chains_from_mixed_ones(n_chains):
    noise = np.random.default_rng(0).normal(size=(n_chains, 501))
    drifting = noise + np.linspace(0, 4, noise.size).reshape(noise.shape)
    assert _gibbs.mixing_doubts({"novelty_share": noise, "log_joint": np.ones_like(noise)}) == []
    assert "R-hat" in _gibbs.mixing_doubts({"novelty_share": noise, "log_joint": drifting})[0]
    assert "cannot be told" in _gibbs.mixing_doubts({"novelty_share": noise[:, :20]})[0]
