import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from mixture_oracles import EXPECTED
from ratescape.mixtures import (
    critical_alpha,
    fit_topologies,
    inconsistent_region,
    mirror_mixture,
    phase_transition,
    small_x_limit,
)

MODELS = ("CFN", "JC")


@pytest.mark.parametrize(("model", "row"), [(model, row) for model in MODELS for row in EXPECTED[model]])
def test_critical_alpha_and_curves(model, row):
    tolerance = 1e-10 if model == "CFN" else 1e-8
    assert critical_alpha(model, c=row["C"], x=row["x"]) == pytest.approx(row["alpha_c"], abs=tolerance)
    for fit in row["fits"]:
        (found,) = phase_transition(model, c=row["C"], x=row["x"], alphas=[fit["alpha"]]).differences
        assert found == pytest.approx(np.array(fit["L_T1_T2_T3"]) - fit["L_T1_T2_T3"][0], abs=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_small_x_limit(model):
    for row in EXPECTED["small_x_limit"][model]:
        limit = small_x_limit(model, c=row["C"])
        assert limit.critical_beta == pytest.approx(row["beta_c"], abs=1e-10, rel=0)
        found = np.column_stack([limit.slopes, limit.intercepts])
        np.testing.assert_allclose(found, row["l_T1_T2_T3_as_slope_intercept"], atol=1e-10, rtol=0)


@pytest.mark.parametrize("model", MODELS)
def test_the_exact_curves_approach_the_limit_as_x_squared(model):
    def error(x):
        curves = phase_transition(model, c=0.125, x=x)
        return np.abs(curves.differences - curves.limit).max() / np.abs(curves.limit).max()

    assert error(0.001) < 2e-3
    assert error(0.002) / error(0.001) == pytest.approx(4, rel=0.05)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from(MODELS), st.floats(0.02, 0.96), st.floats(0.01, 0.99))
def test_the_wrong_tree_wins_exactly_below_the_critical_alpha(model, share, spread):
    top = 0.5 if model == "CFN" else 0.25
    c, x = share * top, spread * min(share, 1 - share) * top
    critical = critical_alpha(model, c, x)
    alphas = [0, critical / 2, 0.999 * critical, 1.001 * critical, (critical + top) / 2]
    winners = phase_transition(model, c=c, x=x, alphas=alphas).differences.argmax(axis=1)
    assert winners.tolist() == [2, 2, 2, 0, 0]


@pytest.mark.parametrize(("model", "top"), [("CFN", 0.5), ("JC", 0.25)])
def test_the_ends_of_the_range(model, top):
    assert critical_alpha(model, 0.1, 0) == 0
    assert critical_alpha(model, top - 0.05, 0.05) == pytest.approx(top)
    beta = small_x_limit(model, c=0.1).critical_beta
    for x in (1e-4, 1e-5, 1e-9):
        assert critical_alpha(model, 0.1, x) / x**2 == pytest.approx(beta, rel=1e-5)
    tie = fit_topologies(
        mirror_mixture(model, c=0.05, x=0.05, alpha=critical_alpha(model, 0.05, 0.05)), model
    )
    assert tie.log_likelihoods["12|34"] == pytest.approx(tie.log_likelihoods["14|23"], abs=1e-10)


def test_the_region_grows_with_x():
    region = inconsistent_region("JC", c=0.125, points=6)
    assert (np.diff(region.critical_alphas) > 0).all()
    assert region.critical_alphas[2] == pytest.approx(EXPECTED["JC"][0]["alpha_c"], abs=1e-8)
