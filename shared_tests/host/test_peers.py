"""Agreement with statsmodels, padasip and SysIdentPy, in their own conventions."""

import numpy as np
import padasip
import pytest
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import WLS
from statsmodels.regression.recursive_ls import RecursiveLS
from statsmodels.regression.rolling import RollingOLS
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.arima.model import ARIMA
from sysidentpy import parameter_estimation as estimators
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS

import loopid
from loopid_dev.host_benchmark.records import linear_record, nonlinear_record, regression_rows

X, Y = regression_rows(300, 4)


def test_statsmodels_weighted_least_squares():
    weights = np.linspace(0.1, 5, 300)
    ours, theirs = loopid.least_squares(X, Y, weights), WLS(Y, X, weights).fit()
    assert_allclose([ours.theta, ours.stderr], [theirs.params, theirs.bse], rtol=1e-11)


def test_statsmodels_recursive_and_rolling():
    recursive = RecursiveLS(Y, X).fit().recursive_coefficients.filtered.T
    assert_allclose(loopid.rls(X, Y).theta[4:], recursive[4:], atol=1e-9)
    rolling = RollingOLS(Y, X, 40, expanding=True).fit(params_only=True).params
    assert_allclose(loopid.fixed_memory(X, Y, 40).theta[4:], rolling[4:], atol=1e-9)


def test_statsmodels_arma_and_ljung_box():
    _, y = linear_record(2000, (0.5,))
    ours = loopid.armax(None, y, 2, 0, 1)
    theirs = ARIMA(y, order=(2, 0, 1)).fit(method="innovations_mle")
    assert (
        np.abs(np.r_[-ours.a, ours.c] - theirs.params[1:4]) < np.r_[ours.stderr.a, ours.stderr.c]
    ).all()
    test = acorr_ljungbox(ours.residuals(None, y), lags=[15], model_df=1)
    assert ours.whiteness(None, y, lags=15).p_value == pytest.approx(test["lb_pvalue"].item())


@pytest.mark.parametrize(
    ("name", "settings", "ours"),
    [
        ("FilterRLS", {"mu": 0.98, "eps": 0.01}, lambda: loopid.rls(X, Y, 0.98, p0=100)),
        ("FilterLMS", {"mu": 0.05}, lambda: loopid.lms(X, Y, 0.05, normalized=False)),
        ("FilterNLMS", {"mu": 0.5, "eps": 1e-30}, lambda: loopid.lms(X, Y, 0.5)),
    ],
)
def test_padasip(name, settings, ours):
    _, errors, before = getattr(padasip.filters, name)(4, w="zeros", **settings).run(Y, X)
    assert_allclose(ours().error, errors, atol=1e-9)
    assert_allclose(ours().theta[:-1], before[1:], atol=1e-9)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (estimators.LeastSquares(), lambda: loopid.least_squares(X, Y).theta),
        (estimators.TotalLeastSquares(), lambda: loopid.total_least_squares(X, Y).theta),
        # Its RLS skips two rows; its LMS skips n and doubles the step.
        (
            estimators.RecursiveLeastSquares(),
            lambda: loopid.rls(X[2:], Y[2:], 0.98, p0=100).theta[-1],
        ),
        (
            estimators.LeastMeanSquares(mu=0.01),
            lambda: loopid.lms(X[4:], Y[4:], 0.02, False).theta[-1],
        ),
    ],
)
def test_sysidentpy_estimators(theirs, ours):
    assert_allclose(ours(), theirs.optimize(X, Y[:, None]).ravel(), atol=1e-9)


def test_sysidentpy_chooses_the_same_terms():
    u, y = nonlinear_record(1000)
    theirs = FROLS(
        order_selection=False,
        n_terms=4,
        estimator=estimators.LeastSquares(),
        basis_function=Polynomial(degree=2),
    ).fit(X=u[:, None], y=y[:, None])
    ours = loopid.narmax(u, y, 2, 2)
    assert_allclose(ours.theta, theirs.theta.ravel(), rtol=1e-9)
    assert_allclose(ours.error_reduction, theirs.err[:4], rtol=1e-9)
    assert_allclose(ours.simulate(u, y), theirs.predict(X=u[:, None], y=y[:2, None]).ravel())
