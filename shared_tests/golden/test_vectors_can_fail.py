"""Each kind of mistake that the vectors exist to catch is caught."""

import io
from types import SimpleNamespace

import numpy as np
import pytest

import uloopid
from loopid_golden import Replay, runner
from loopid_tools.verify import blocks
from loopid_tools.verify.suite import golden_vectors

STORED = golden_vectors()


def verdict(vector, **classes):
    """In single precision, whose limits are the wider ones."""
    replay = Replay(SimpleNamespace(**classes), single=True)
    with np.errstate(all="ignore"):
        replay.play(io.BytesIO(STORED.get(vector, vector)))
    return replay.verdict()


class TextbookRLS:
    """The covariance form, in float32."""

    def __init__(self, n, forgetting=1.0, p0=1e4):
        self.forgetting = np.float32(forgetting)
        self.P, self.estimate = p0 * np.eye(n, dtype=np.float32), np.zeros(n, np.float32)

    def update(self, x, y, weight=1.0):
        x, weight = np.float32(x), np.float32(weight)
        Px = self.P @ x
        gain = weight * Px / (self.forgetting + weight * (x @ Px))
        self.estimate += gain * (np.float32(y) - x @ self.estimate)
        self.P = (self.P - np.outer(gain, Px)) / self.forgetting
        return True

    def predict(self, x):
        return self.estimate @ np.float32(x)

    @property
    def theta(self):
        return self.estimate.tolist()


@pytest.mark.parametrize(
    "name", ["rls_adc_raw", "rls_small_units", "rls_big_units", "rls_unexcited"]
)
def test_a_textbook_rls_in_float32_is_caught(name):
    assert "is off by" in verdict(name, RLS=TextbookRLS)


def test_that_textbook_rls_is_right_where_float32_is_enough():
    assert verdict("rls_weights_and_prior", RLS=TextbookRLS) == ""


def test_a_flipped_sign_is_caught():
    class Flipped(uloopid.ARX):
        a = property(lambda self: [-value for value in uloopid.ARX.a.fget(self)])

    assert "m.a,m.b,m.offset is off by" in verdict("arx_excited", ARX=Flipped)


@pytest.mark.parametrize("more", [-1, 1])
def test_a_window_that_is_off_by_one_is_caught(more):
    def estimator(n, window, **settings):
        return uloopid.FixedMemoryLS(n, window + more, **settings)

    def model(*orders, window):
        return uloopid.ARX(*orders, window=window + more)

    for name in ("fixed_excited", "fixed_odd_weights_outputs", "fixed_outliers", "arx_window"):
        assert "is off by" in verdict(name, FixedMemoryLS=estimator, ARX=model)


def test_ignored_weights_are_caught():
    class Unweighted(uloopid.RLS):
        def update(self, x, y, weight):
            return super().update(x, y)

    assert "is off by" in verdict("rls_weights_and_prior", RLS=Unweighted)


@pytest.mark.parametrize("flag", ["ready", "holding"])
@pytest.mark.parametrize("value", [False, True])
def test_a_stuck_flag_is_caught(flag, value):
    stuck = type("Stuck", (uloopid.ARX,), {flag: value})
    assert f"{flag} gave {value}" in verdict("arx_quiet_pi_loop", ARX=stuck)


@pytest.mark.parametrize("name", ["gain", "time_constant", "dead_time", "friction"])
def test_a_process_model_that_is_a_quarter_off_is_caught(name):
    true = getattr(uloopid.ProcessModel, name).fget
    wrong = property(lambda self: 1.25 * true(self) + 3 * (name == "dead_time"))
    model = type("Wrong", (uloopid.ProcessModel,), {name: wrong})
    assert f"m.{name} is off by" in verdict("processmodel_friction", ProcessModel=model)


def test_a_timid_design_is_caught():
    def design_pid(*plant):
        return [0.8 * gain for gain in uloopid.design.design_pid(*plant)]

    assert "design_pid" in verdict("design_pid", design=SimpleNamespace(design_pid=design_pid))


def test_a_model_that_takes_the_controller_for_the_plant_is_caught(monkeypatch):
    monkeypatch.setattr("uloopid.models.free_run.mirrors", lambda *_: False)
    assert "ready gave True" in verdict("arx_never_excited", ARX=uloopid.ARX)


def test_a_nan_that_is_not_refused_is_caught():
    class Credulous(uloopid.RLS):
        def update(self, *row):
            return super().update(*row) or True

    assert "update gave True" in verdict("rls_refusals_and_resume", RLS=Credulous)


@pytest.mark.parametrize(
    ("theta", "fault"), [([np.nan] * 4, "is off by inf"), ([1.0] * 3, "gave 3 values")]
)
def test_an_answer_that_is_no_estimate_is_caught(theta, fault):
    assert fault in verdict("rls_excited", RLS=type("Broken", (uloopid.RLS,), {"theta": theta}))


def test_a_restore_that_loses_only_last_digits_is_caught():
    class Lossy(uloopid.RLS):
        loss = 1.0
        theta = property(lambda self: [self.loss * x for x in uloopid.RLS.theta.fget(self)])

        def restore(self, data):
            super().restore(data)
            self.loss = 1 + 1e-15

    assert "differs after save and restore" in verdict("rls_refusals_and_resume", RLS=Lossy)


def test_a_missing_class_a_torn_vector_and_a_newer_one_do_not_pass():
    vector = STORED["rls_excited"]
    assert "AttributeError" in verdict(vector)
    assert "cut short" in verdict(vector[: -blocks.HEAD.size], RLS=uloopid.RLS)
    assert verdict(vector[: len(vector) // 2], RLS=uloopid.RLS)
    newer = vector[:3] + bytes([runner.VERSION + 1]) + vector[4:]
    assert "version 2" in verdict(newer, RLS=uloopid.RLS)
