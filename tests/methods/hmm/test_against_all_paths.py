"""The recursions against their slow twin: a sum over every path."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from foreshock.methods.hmm import HMM, AutoregressiveHMM, Counts, GaussianPrior, MarkovChain, sequences, smooth


def random_chain(rng, states, order):
    return MarkovChain(tuple(rng.dirichlet(np.ones(states), states**depth) for depth in range(order + 1)))


def random_model(rng, states, order, lags, **options):
    model = AutoregressiveHMM(
        states,
        order=order,
        ar_order=lags,
        means=rng.normal(size=states),
        sds=rng.uniform(0.5, 2, states),
        coefficients=rng.uniform(-0.4, 0.4, (states, lags)),
        **options,
    )
    model.chain = random_chain(rng, states, order)
    return model


def all_paths(chain, log_density, mobility):
    """Every path, its log probability with the data, and each step's (depth, row, chance that it was a real move)."""
    paths = np.array(list(product(range(chain.n_states), repeat=len(log_density))))
    scores, steps = np.zeros(len(paths)), []
    for t, now in enumerate(paths.T):
        depth = min(t, chain.order)
        row = paths[:, t - depth : t] @ chain.n_states ** np.arange(depth)[::-1]
        moved = chain.matrices[depth][row, now] * (mobility[t] if t else 1)
        either = moved + ((1 - mobility[t]) * (now == paths[:, t - 1]) if t else 0)
        scores += np.log(either) + log_density[t, now]
        steps.append((depth, row, moved / either))
    return paths, scores, steps


def posteriors(paths, scores, states):
    return np.einsum("p,ptk->tk", np.exp(scores - logsumexp(scores)), np.eye(states)[paths])


def lagged(x, lags):
    known = [0.0] * lags
    for value in x:
        known.append((known[-1] if known else 0) if np.isnan(value) else value)
    return np.array([known[t : t + lags][::-1] for t in range(len(x))]).reshape(len(x), lags)


def gaussian_density(model, x):
    means = model.means_ + lagged(x, model.ar_order) @ model.coefficients_.T
    return np.nan_to_num(norm.logpdf(x[:, None], means, model.sds_))


def random_data(rng, count):
    lengths = rng.integers(1, 8, count)
    x = rng.normal(0, 2, lengths.sum())
    x[1:][rng.random(len(x) - 1) < 0.2] = np.nan
    return x, lengths, rng.uniform(0.05, 1, len(x))


def split(array, lengths):
    return np.split(array, np.cumsum(lengths)[:-1])


cases = given(st.integers(0, 10**6), st.integers(1, 3), st.integers(0, 5), st.integers(0, 8))


@cases
def test_likelihood_posteriors_and_viterbi(seed, states, order, lags):
    rng = np.random.default_rng(seed)
    model, (x, lengths, mobility) = random_model(rng, states, order, lags), random_data(rng, rng.integers(1, 20))
    twins = [
        all_paths(model.chain, gaussian_density(model, part), weights)[:2]
        for part, weights in zip(split(x, lengths), split(mobility, lengths), strict=True)
    ]
    log_likelihood, found = model.score_samples(x, lengths, mobility=mobility)
    assert log_likelihood == pytest.approx(sum(logsumexp(scores) for _, scores in twins), rel=1e-10)
    np.testing.assert_allclose(found, np.vstack([posteriors(*twin, states) for twin in twins]), atol=1e-10)

    log_probability, path = model.decode(x, lengths, mobility=mobility)
    assert log_probability == pytest.approx(sum(scores.max() for _, scores in twins))
    for part, (paths, scores) in zip(split(path, lengths), twins, strict=True):
        assert scores[(paths == part).all(axis=1)] == pytest.approx(scores.max())


@cases
def test_one_em_step_is_the_posterior_mode(seed, states, order, lags):
    rng = np.random.default_rng(seed)
    belief = GaussianPrior(weight=rng.uniform(0.1, 9), shape=2, coefficient_weight=rng.choice([0, 5], states))
    model, (x, lengths, mobility) = random_model(rng, states, order, lags, prior=belief), random_data(rng, 25)
    counts, weights = [np.ones_like(matrix) for matrix in model.chain.matrices], []
    for part, moving in zip(split(x, lengths), split(mobility, lengths), strict=True):
        paths, scores, steps = all_paths(model.chain, gaussian_density(model, part), moving)
        weights.append(posteriors(paths, scores, states))
        for t, (depth, row, moved) in enumerate(steps):
            np.add.at(counts[depth], (row, paths[:, t]), moved * np.exp(scores - logsumexp(scores)))
    stepped = HMM(model.chain, model.emission, n_iter=1, tol=None).fit(x, lengths, mobility=mobility)
    for matrix, count in zip(stepped.chain.matrices, counts, strict=True):
        np.testing.assert_allclose(matrix, count / count.sum(axis=1, keepdims=True), atol=1e-10)

    seen, prior = ~np.isnan(x), model.emission
    design = np.column_stack([np.ones(len(x)), np.vstack([lagged(part, lags) for part in split(x, lengths)])])
    design = np.vstack([design[seen], np.eye(lags + 1)])  # the priors, as observations
    for k, weight in enumerate(np.vstack(weights)[seen].T):
        target = np.r_[x[seen], prior.prior_means[k], np.zeros(lags)]
        root = np.sqrt(np.r_[weight, prior.prior_weights[k], np.full(lags, prior.prior_ridges[k] * prior.spread**2)])
        beta = np.linalg.lstsq(design * root[:, None], target * root)[0]
        squares = (((target - design @ beta) * root) ** 2).sum()
        variance = (squares + 2 * prior.prior_rates[k]) / (weight.sum() + 2 * prior.prior_shapes[k] - 1)
        found = stepped.emission
        assert [found.means[k], *found.coefficients[k]] == pytest.approx(beta, abs=1e-5)
        assert found.sds[k] ** 2 == pytest.approx(variance, rel=1e-6)


@given(st.integers(0, 10**6), st.integers(0, 3), st.sampled_from([1, 5, 16, 33]))
def test_smooth_takes_any_log_density(seed, order, lanes):
    rng = np.random.default_rng(seed)
    chain, density, mobility = random_chain(rng, 3, order), rng.normal(0, 3, (3, 5, lanes)), rng.random(5)
    found, log_likelihood = smooth(chain, density.copy(), mobility)
    for lane in {0, lanes - 1}:
        paths, scores, _ = all_paths(chain, density[..., lane].T, mobility)
        np.testing.assert_allclose(found[..., lane].T, posteriors(paths, scores, 3), atol=1e-10)
        assert log_likelihood[lane] == pytest.approx(logsumexp(scores))


def test_counts():
    rng = np.random.default_rng(0)
    chain, table, x = random_chain(rng, 2, 1), rng.dirichlet(np.ones(4), 2), np.array([0, 3, np.nan, 1, 1, 2])
    density = np.array([np.zeros(2) if np.isnan(count) else np.log(table[:, int(count)]) for count in x])
    expected = posteriors(*all_paths(chain, density, np.ones(6))[:2], 2)
    model = HMM(chain, Counts(table), n_iter=1, tol=None)
    np.testing.assert_allclose(model.predict_proba(x), expected)
    counts = 1 + np.array([expected[x == count].sum(axis=0) for count in range(4)]).T
    np.testing.assert_allclose(model.fit(x).emission.probabilities, counts / counts.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("order", "stickiness"), [(0, 1), (1, 1), (3, 1), (2, 1e-9)])
def test_cutting_sequences_into_pieces_changes_nothing(order, stickiness, monkeypatch):
    rng = np.random.default_rng(order)
    model, lengths = random_model(rng, 3, order, 2), [300, 7, 121]
    x, mobility = rng.normal(size=428), np.full(428, stickiness)
    x[90:170] = np.nan

    def everything():
        stepped = HMM(model.chain, model.emission, n_iter=1, tol=None).fit(x, lengths, mobility=mobility)
        log_likelihood, found = model.score_samples(x, lengths, mobility=mobility)
        return np.r_[log_likelihood, found.ravel(), stepped.chain.to_vector(), stepped.emission.to_vector()]

    whole = everything()
    monkeypatch.setattr(sequences, "MOST_FORWARD_VALUES", 20 * model.chain.tables.shape[1])
    assert model._layout(x, lengths, None).resumes.sum() == 14 + 6
    np.testing.assert_allclose(everything(), whole, atol=1e-8)
