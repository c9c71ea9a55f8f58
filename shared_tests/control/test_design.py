import numpy as np
import pytest
from scipy.signal import cont2discrete

import control
from uloopid.control.feedback import filter_time
from uloopid.design import design_pid, design_weighted_pid, stability_margin


def sampled(denominator, numerator=(1,)):
    b, a, _ = cont2discrete((numerator, denominator), 1)
    return list(a[1:]), list(b[0][1:])


def loops(a, b, delay, gains):
    """By python-control: the open loop, and from the set-point to y. Time is in ticks."""
    kp, ki, kd = gains
    z = control.tf("z")
    stage = 1 + filter_time(*gains) * (1 - 1 / z)
    size = max(len(a) + 1, len(b) + delay)
    plant = control.tf(
        np.pad(b, (delay, size - delay - len(b))), np.pad([1, *a], (0, size - 1 - len(a))), True
    )
    plant, stage = control.ss(plant), control.ss(stage)
    direct = control.ss(kp + ki * z / (z - 1))
    derivative = kd * control.ss(1 - 1 / z) / stage / stage
    inner = control.feedback(plant, derivative)
    return plant * (direct + derivative), control.feedback(inner * direct)


MODELS = {
    "fast": (*sampled([5, 1]), 1),
    "slow, reversed": (*sampled([200, 1], [-30]), 9),
    "two slow lags": (*sampled([4e4, 400, 1]), 3),
    "resonant": (*sampled([2500, 10, 1]), 3),
    "resonant, delayed": (*sampled([25, 2, 1]), 9),
    "integrator": (*sampled([1, 0], [0.01]), 3),
    "integrator with a lag": (*sampled([20, 1, 0]), 3),
    "integrator estimated just beyond 1": ([-1.0005], [0.01], 2),
    "inverse response": (*sampled([100, 20, 1], [-10, 1]), 1),
    "third order, long delay": (*sampled([1000, 300, 30, 1]), 40),
    "sixth order": (*sampled(np.polymul(np.poly([-0.1, -0.3, -0.5, -1]), [1, 0.05, 1])), 1),
    "pure delay": ([], [2.0], 5),
}


@pytest.mark.parametrize("name", MODELS)
def test_designs_are_stable_robust_and_well_damped(name):
    a, b, delay = MODELS[name]
    gains = design_pid(a, b, delay, 1.0)
    open_loop, tracking = loops(a, b, delay, gains)
    assert np.abs(tracking.poles()).max() < 1
    nearest = np.abs(1 + open_loop(np.exp(1j * np.geomspace(1e-4, np.pi, 1000)))).min()
    assert nearest > 0.6
    assert stability_margin(a, b, delay, 1.0, gains) == pytest.approx(min(nearest, 1), abs=0.03)
    response = control.step_response(tracking, 3000).outputs
    assert response.max() < 1.15
    assert response[-1] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("name", ["fast", "slow, reversed", "resonant", "integrator with a lag"])
def test_the_margin_is_zero_exactly_for_unstable_loops(name):
    a, b, delay = MODELS[name]
    kp, ki, kd = design_pid(a, b, delay, 1.0)
    verdicts = []
    for p, i in [(1, 1), (2, 2), (40, 40), (1, 100), (-1, -1), (-30, -30)]:
        gains = (p * kp, i * ki, p * kd)
        verdicts.append(np.abs(loops(a, b, delay, gains)[1].poles()).max() < 1)
        assert (stability_margin(a, b, delay, 1.0, gains) > 0) == verdicts[-1]
    assert any(verdicts) and not all(verdicts)


def test_gains_are_per_second():
    kp, ki, kd = design_pid(*MODELS["two slow lags"], 1.0)
    assert design_pid(*MODELS["two slow lags"], 0.01) == pytest.approx((kp, ki * 100, kd / 100))


@pytest.mark.parametrize(
    ("reason", "model"),
    [
        ("unstable", ([-1.1], [1], 1)),
        ("unstable", ([-1, 1.2], [1], 1)),
        ("two integrators", ([-2, 1], [0.5, 0.5], 1)),
        ("no lasting effect", ([-0.5], [1, -1], 1)),
        ("no lasting effect", ([-0.5], [], 1)),
        ("finite", ([float("nan")], [1], 1)),
        ("delay", ([-0.5], [1], -1)),
    ],
)
def test_a_hopeless_model_is_refused_with_the_reason(reason, model):
    with pytest.raises(ValueError, match=reason):
        design_pid(*model, 1.0)


@pytest.mark.parametrize(
    "model",
    [([-1.1], [1], 1), (*sampled([2, 1, 0, 0]), 1), (*sampled([1, 0, -0.0016]), 1)],
    ids=["unstable", "two integrators", "inverted pendulum"],
)
def test_the_weighted_design_holds_up_plants_that_fall_over(model):
    gains, weight = design_weighted_pid(*model, 1.0, noise_gain=1e3)
    assert np.abs(loops(*model, gains)[1].poles()).max() < 1
    assert stability_margin(*model, 1.0, gains) > 0.45 and 0 <= weight <= 1


def test_every_plant_within_the_doubt_keeps_the_margin():
    a, b, delay = MODELS["slow, reversed"]
    gains, _ = design_weighted_pid(a, b, delay, 1.0, lambda _: 0.8)
    assert stability_margin(a, [1.8 * c for c in b], delay, 1.0, gains) >= 0.49
    sure, _ = design_weighted_pid(a, b, delay, 1.0)
    assert stability_margin(a, [1.8 * c for c in b], delay, 1.0, sure) < 0.45
