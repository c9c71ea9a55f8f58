"""The models' saved state of format 1. The fixtures were saved in float32 after 101 rows."""

from pathlib import Path

import numpy as np
import pytest

from support.learners import LEARNERS, make
from uloopid import ARMAX, ARX, NARX

MODELS = ["arx", "arx_window", "armax", "narx"]


def saved(name):
    return (Path(__file__).parent / "fixtures" / f"{name}.v1.state").read_bytes()


@pytest.mark.parametrize("name", MODELS)
def test_the_model_and_its_lags_are_as_they_were(name):
    model, twin = make(name, 7), make(name, 101)
    model.restore(saved(name))
    assert (model.count, model.rejected) == (101, 0)
    assert model.holding == model.ready
    assert np.isfinite(model.stderr).all()
    if not twin.holding:
        assert np.allclose(model.theta, twin.theta, atol=1e-4)
        assert np.allclose(model.predict(), twin.predict(), atol=1e-3)


def test_its_estimator_goes_on_and_replaces_it_once_that_passes():
    model, twin = make("armax"), make("armax", 101)
    model.restore(saved("armax"))
    assert model.holding
    for row in LEARNERS["armax"][1][101:] * 4:
        model.update(*row)
        twin.update(*row)
        if not (model.holding or twin.holding):
            break
    assert not model.holding
    assert np.allclose(model.theta, twin.theta, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("arx", lambda: ARX(2, 2, decimate=2, forgetting=0.99)),
        ("arx", lambda: ARX(3, 1, decimate=2)),
        ("arx", lambda: ARX(2, 2, 2, decimate=2)),
        ("arx_window", lambda: ARX(1, 2, window=14)),
        ("armax", lambda: ARMAX(1, 1, 1, [2, 1], inputs=2, outputs=2)),
        ("narx", lambda: NARX(["1", "y[t-1]^3", "u[t-1]"])),
        ("narx", lambda: NARX(["y[t-1]^2", "1", "u[t-1]"])),
    ],
)
def test_other_settings_are_refused_and_change_nothing(name, other):
    model = other()
    with pytest.raises(ValueError, match="other sizes or settings"):
        model.restore(saved(name))
    assert model.save() == other().save()
