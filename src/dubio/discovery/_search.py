"""The search for new classes among training rows and a bounded sample of the batch."""

from typing import NamedTuple

import numpy as np

from ..stats._mixture import Prior
from ..stats._mixture_moves import removals, splits, start, sweep
from ._class_prior import first_prior, learnt_prior
from ._evidence import Evidence, weigh
from ._grouping import group
from ._held_out import Assignment, assignment, reassign, statistics_of
from ._neighbours import batch_share, clusters
from ._pool import Pool

SEED_SHARE = 0.4  # a batch row whose `batch_share` is past this starts in a new component
FEWEST_SEEDS = 12  # if fewer pass, the best so many are tried all the same
SEEDS_PER_COMPONENT = 25
MOST_SEEDED = 12  # components; moves add more if the rows ask for them
MOST_MOVES = 3
N_PASSES = 2  # between two updates of the prior
DOUBTS = (0.0, 2.0)  # nats that a component needs to outlast the first round, and the second
DECISIVE = 3.0  # nats that a class needs: odds of 20 to 1
# A region was picked, out of many, for its lack of training rows. If it is no class, they are close by.
PER_TRAINING_SHARE = 30.0  # nats, times the share of training rows among its members' neighbours
FREE_TRAINING_SHARE = 0.1
MOST_TRAINING_SHARE = 0.7  # of the share that a random choice of rows would have
FEWEST_IN_COMPONENT = 3.0
FEWEST_IN_CLASS = 5.5  # halfway between counts, as sizes are expected values
LOOSE = 2.5  # times the widest known class's spread, past which a few rows are scattered strays


class Candidate(NamedTuple):
    components: np.ndarray
    evidence: Evidence


class Outcome(NamedTuple):
    prior: Prior
    assigned: Assignment  # whose novel components are those of the classes
    classes: tuple[Candidate, ...]
    share: np.ndarray  # (n,) `batch_share`


def search(pool: Pool, rng: np.random.Generator, *, only_remote: bool = False) -> Outcome:
    rows = pool.rows
    share = batch_share(pool.graph, rows.label < 0)
    prior = first_prior(rows.label.max() + 1, rows.X.shape[1])
    assigned = _seeded(pool, share, prior.novel)
    for doubt in DOUBTS:
        prior, assigned = _settle(prior, pool, assigned)
        assigned = _sifted(pool, _reclaimed(pool, assigned, prior.novel), prior.novel, doubt)
    if np.any(assigned.owner == prior.novel):
        assigned = _reshaped(prior, pool, reassign(prior, rows, pool.fold, assigned, 1), rng)
        prior, assigned = _settle(prior, pool, assigned)

    owner, classes = assigned.owner.copy(), []
    for components in group(pool, assigned, prior.novel):
        evidence = weigh(rows, assigned, components, prior.novel, pool.remote)
        needed = _nats_needed(pool, assigned, components, evidence.remote)
        supported = evidence.nats >= needed and evidence.size >= FEWEST_IN_CLASS
        if supported and (evidence.remote or not only_remote) and not _scattered(pool, assigned, components):
            classes.append(Candidate(components, evidence))
        else:
            owner[components] = evidence.nearest
    return Outcome(prior, assigned._replace(owner=owner), tuple(classes), share)


def _seeded(pool: Pool, share: np.ndarray, novel: int) -> Assignment:
    """The known components as they were learnt, and new ones where the batch is on its own."""
    component, owner = pool.component.copy(), pool.owner
    in_batch = np.flatnonzero(pool.rows.label < 0)
    remote = in_batch[pool.remote[in_batch]]
    ranked = in_batch[np.argsort(-share[in_batch], kind="stable")]
    n_seeds = max(np.sum(share[in_batch] > SEED_SHARE), min(FEWEST_SEEDS, len(in_batch) // 3))
    seeds = np.union1d(ranked[:n_seeds], remote)
    if len(seeds) >= FEWEST_IN_COMPONENT:
        k = min(int(pool.rows.weight[seeds].sum()) // SEEDS_PER_COMPONENT, MOST_SEEDED)
        code = clusters(pool.damped[seeds], max(k, 1) + (0 < len(remote) < len(seeds)))
        component[seeds] = len(owner) + code
        owner = np.append(owner, np.full(code.max() + 1, novel))
    return assignment(owner, 1.0 * (component[:, None] == np.arange(len(owner))))


def _settle(prior: Prior, pool: Pool, assigned: Assignment) -> tuple[Prior, Assignment]:
    assigned = reassign(prior, pool.rows, pool.fold, assigned, N_PASSES // 2)
    prior = learnt_prior(prior, statistics_of(pool.rows, assigned))
    return prior, reassign(prior, pool.rows, pool.fold, assigned, N_PASSES + 2)


def _sifted(pool: Pool, assigned: Assignment, novel: int, doubt: float) -> Assignment:
    """Drop the new components that are nearly empty, and give the doubtful to their nearest class."""
    owner, kept = assigned.owner.copy(), np.ones(len(assigned.owner), dtype=bool)
    for component in np.flatnonzero(owner == novel):
        evidence = weigh(pool.rows, assigned, np.array([component]), novel, pool.remote)
        kept[component] = evidence.size >= FEWEST_IN_COMPONENT
        if evidence.nats < doubt:
            owner[component] = evidence.nearest
    return assigned._replace(owner=owner).take(np.flatnonzero(kept))


def _reclaimed(pool: Pool, assigned: Assignment, novel: int) -> Assignment:
    """Take back the components that were given to a known class, but have closed in on remote rows."""
    owner = assigned.owner.copy()
    for component in range(len(pool.owner), len(owner)):
        if owner[component] != novel:
            as_new = assigned._replace(owner=np.where(np.arange(len(owner)) == component, novel, owner))
            if weigh(pool.rows, as_new, np.array([component]), novel, pool.remote).remote:
                owner[component] = novel
    return assigned._replace(owner=owner)


def _reshaped(prior: Prior, pool: Pool, assigned: Assignment, rng: np.random.Generator) -> Assignment:
    """Let the bound decide how many components the novel rows take."""
    is_new = assigned.owner == prior.novel
    held = assigned.responsibility[:, is_new].sum(axis=1)
    members = np.flatnonzero((held > 0.5) & (pool.rows.label < 0))
    if not len(members):
        return assigned
    rows = pool.rows.take(members)
    fit = start(prior, rows, assigned.owner[is_new], assigned.responsibility[np.ix_(members, is_new)])
    for propose in (
        lambda fit, component: splits(prior, rows, fit, component, rng),
        lambda fit, component: removals(rows, fit, component, -1),
    ):
        *_, fit = fit, *sweep(prior, rows, fit, propose, MOST_MOVES)
    new = np.zeros((len(held), len(fit.owner)))
    new[members] = fit.responsibility * held[members, None]
    owner = np.concatenate([assigned.owner[~is_new], fit.owner])
    return assignment(owner, np.hstack([assigned.responsibility[:, ~is_new], new]))


def _members(pool: Pool, assigned: Assignment, components: np.ndarray) -> np.ndarray:
    return np.isin(assigned.log_blind.argmax(axis=1), components) & (pool.rows.label < 0)


def _nats_needed(pool: Pool, assigned: Assignment, components: np.ndarray, is_remote: bool) -> float:
    """No evidence will do for rows that lie among the training rows about as much as any others do."""
    training_share = _training_share(pool, assigned, components)
    if training_share > MOST_TRAINING_SHARE * np.mean(pool.rows.label >= 0) and not is_remote:
        return np.inf
    return DECISIVE + PER_TRAINING_SHARE * max(training_share - FREE_TRAINING_SHARE, 0)


def _training_share(pool: Pool, assigned: Assignment, components: np.ndarray) -> float:
    """The share of training rows among the neighbours of the components' batch rows."""
    neighbours = pool.graph.positions[_members(pool, assigned, components)]
    return float(np.sum(pool.rows.label[neighbours] >= 0) / max(neighbours.size, 1))


def _scattered(pool: Pool, assigned: Assignment, components: np.ndarray) -> bool:
    """Whether the rows are too few for how far apart they lie."""

    def spread(Z: np.ndarray) -> float:
        return float(np.median(np.linalg.norm(Z - np.median(Z, axis=0), axis=1)))

    rows, members = pool.rows, _members(pool, assigned, components)
    if not members.any():
        return True
    widest = max(spread(pool.damped[rows.label == known]) for known in range(rows.label.max() + 1))
    allowed = max(LOOSE, np.sqrt(rows.weight[members].sum()) / 1.5)
    return spread(pool.damped[members]) > allowed * max(widest, 1.0)
