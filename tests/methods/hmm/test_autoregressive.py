import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreshock import AutoregressiveHMM, InputError
from foreshock.methods.hmm import GaussianPrior, MarkovChain


def simulate(n=3000, seed=0):
    return AutoregressiveHMM(means=[-2, 0, 2], sds=[0.8, 0.6, 0.9], start=[0.2, 0.6, 0.2]).sample(n, seed)[0]


def test_agrees_with_hmmlearn():
    from hmmlearn.hmm import GaussianHMM

    X, lengths = simulate(9000), [100, 8000, 900]
    flat = GaussianPrior(weight=1e-12, shape=0.5 + 1e-12, rate=1e-12)
    ours = AutoregressiveHMM(means=[-1, 0, 1], sds=1, n_iter=8, tol=None, prior=flat, pseudocount=0)
    theirs = GaussianHMM(3, n_iter=8, tol=-np.inf, init_params="", covars_prior=0)
    theirs.startprob_, theirs.transmat_ = ours.startprob_, ours.transmat_
    theirs.means_, theirs.covars_ = ours.means_[:, None], np.ones((3, 1))
    ours.fit(X, lengths), theirs.fit(X, lengths)
    np.testing.assert_allclose(ours.transmat_, theirs.transmat_, atol=1e-8)
    np.testing.assert_allclose(ours.sds_**2, theirs.covars_.ravel(), atol=1e-8)
    np.testing.assert_allclose(ours.predict_proba(X, lengths), theirs.predict_proba(X, lengths), atol=1e-8)
    assert ours.bic(X, lengths) == pytest.approx(theirs.bic(X, lengths))
    assert (ours.predict(X, lengths) == theirs.predict(X, lengths)).all()


def test_recovers_parameters_in_a_stable_order():
    truth = AutoregressiveHMM(2, order=2, ar_order=2, means=[-2, 2], sds=[0.5, 1], coefficients=[[0.3, 0], [0, -0.2]])
    truth.chain = MarkovChain((*truth.chain.matrices[:2], np.array([[0.9, 0.1], [0.5, 0.5], [0.3, 0.7], [0.2, 0.8]])))
    X, states = truth.sample(40_000, seed=1)
    model = AutoregressiveHMM(2, order=2, ar_order=2).fit(X)
    assert model.convergence.converged
    for name in ("means_", "sds_", "coefficients_", "transmat_"):
        np.testing.assert_allclose(getattr(model, name), getattr(truth, name), atol=0.04)
    assert np.mean(model.predict(X, algorithm="posterior") == states) > 0.98
    assert model.bic(X) < AutoregressiveHMM(2).fit(X).bic(X)


def test_reordering_states_leaves_the_model_the_same():
    X, states = simulate(300), np.array([2, 0, 1])
    model = AutoregressiveHMM(order=2, ar_order=1).fit(X)
    before = model.predict_proba(X)
    model.chain, model.emission = model.chain.reordered(states), model.emission.reordered(states)
    np.testing.assert_allclose(model.predict_proba(X), before[:, states], atol=1e-12)


@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(0, 4), st.sampled_from([None, 1e-6]))
def test_log_posterior_never_falls(seed, order, lags, tol):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random(300) < 0.1, np.nan, rng.standard_t(3, 300))
    prior = GaussianPrior(
        means=[-2, 0, 2], weight=rng.uniform(0.1, 50, 3), shape=rng.uniform(1, 10), coefficient_weight=seed % 9
    )
    model = AutoregressiveHMM(order=order, ar_order=lags, n_iter=15, tol=tol, prior=prior)
    run = model.fit(X, [200, 100], mobility=rng.random(300)).convergence
    assert np.diff(run.log_posterior).min() > -1e-8
    assert tol or run.steps == len(run.log_posterior) == 15


def test_acceleration_reaches_the_same_optimum_in_fewer_steps():
    X = simulate()
    fast, plain = (AutoregressiveHMM(order=0, n_iter=1500, tol=tol).fit(X) for tol in (1e-8, None))
    assert fast.convergence.log_posterior[-1] == pytest.approx(plain.convergence.log_posterior[-1], abs=1e-4)
    assert fast.convergence.steps < np.argmax(np.diff(plain.convergence.log_posterior) < 1e-8) / 3


@pytest.mark.parametrize(
    "X",
    [
        np.r_[simulate(200).ravel(), 50, 0, 1e6],
        np.r_[simulate(200).ravel(), np.full(300, 0.25)],
        np.full(100, 7.0),
        np.zeros(100),
        np.arange(5000.0),
        np.array([1.5]),
        np.array([np.nan, 1, 2]),
    ],
)
@pytest.mark.parametrize("options", [{}, {"means": [-1e3, 0, 1e3], "sds": 0.1, "pseudocount": 0}])
def test_awkward_data_gives_a_sound_answer(X, options):
    model = AutoregressiveHMM(order=3, ar_order=4, n_iter=40, **options).fit(X)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.isfinite([model.score(X), model.decode(X)[0], *model.means_, *model.sds_]).all()


@pytest.mark.parametrize(("offset", "unit"), [(1e7, 1), (0, 1e-12), (0, 1e12)])
def test_units_do_not_matter(offset, unit):
    X = simulate()
    expected = AutoregressiveHMM().fit(X).predict_proba(X)
    X = offset + unit * X
    np.testing.assert_allclose(AutoregressiveHMM().fit(X).predict_proba(X), expected, atol=1e-4)


def test_dropping_joins_neighbours():
    X = simulate(50).ravel()
    gappy = np.insert(X, [0, 10, 10], np.nan)
    model = AutoregressiveHMM(order=2, ar_order=2, missing="drop").fit(gappy, [1, 32, 20])
    assert model.to_dict() == AutoregressiveHMM(order=2, ar_order=2, missing="drop").fit(X, [30, 20]).to_dict()
    assert ((model.predict(gappy) == -1) == np.isnan(gappy)).all()


def test_threads_do_not_change_the_result():
    X, lengths = simulate(100_000), [500] * 200
    one, four = (AutoregressiveHMM(n_iter=3, jobs=jobs).fit(X, lengths).to_dict() for jobs in (1, 4))
    assert one == four


@pytest.mark.parametrize("order", [0, 2])
def test_save_and_load(order, tmp_path):
    X, path = simulate(), tmp_path / "model.json"
    model = AutoregressiveHMM(order=order, ar_order=order).fit(X)
    model.save(path)
    loaded = AutoregressiveHMM.load(path)
    assert loaded.to_dict() == model.to_dict()
    assert (loaded.predict_proba(X) == model.predict_proba(X)).all()
    path.write_text(json.dumps(model.to_dict() | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade foreshock"):
        AutoregressiveHMM.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AutoregressiveHMM(order=6), "order must be a whole number from 0 to 5"),
        (lambda: AutoregressiveHMM(ar_order=9), "from 0 to 8"),
        (lambda: AutoregressiveHMM(10, order=5), "100,000 histories"),
        (lambda: AutoregressiveHMM(means=[0, 1], sds=1), "one for each of 3 states"),
        (lambda: AutoregressiveHMM().predict([1.0]), "Call fit first"),
        (lambda: AutoregressiveHMM().means_, "Call fit first"),
        (lambda: AutoregressiveHMM().fit([1, 2], [3]), "add up to the 2 values"),
        (lambda: AutoregressiveHMM().fit([1, -np.inf]), "logs of zero"),
        (lambda: AutoregressiveHMM().fit([np.nan]), "no observed value"),
        (lambda: AutoregressiveHMM().fit(np.ones((4, 2))), "one column"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
