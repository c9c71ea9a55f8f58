"""Compiled against lists, bit for bit: every kernel call runs both ways from the same state."""

import math
import random
from array import array
from collections import Counter
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

import uloopid
from loopid_tools.build import PROBE, families
from support.emulator import compiled_for
from uloopid import _backend

CORES = ["x64", "armv6m", "armv7m", "armv7emsp", "rv32imc", "xtensawin", "xtensawin-fpu"]
NASTY = [math.nan, math.inf, -math.inf, 1e38, -1e20, 1e-42, 0, -0.0, 7, 2**40]


def bits(values):
    """Every NaN counts as the same one: cores differ in which they make."""
    values = np.array(values, np.float32)
    return np.where(np.isnan(values), np.float32("nan"), values).tobytes()


def both_ways(calls, name, python, native, *arguments):
    calls[name] += 1
    arrays = {id(each): each for each in arguments if isinstance(each, array)}
    copies = {
        key: np.array(each) if each.typecode == "f" else list(each) for key, each in arrays.items()
    }
    with np.errstate(all="ignore"):
        expected = python(*(copies.get(id(each), each) for each in arguments))
    result = native(*arguments)
    assert result == expected, name
    for key, each in arrays.items():
        same = bits if each.typecode == "f" else list
        assert same(each) == same(copies[key]), f"{name}, call {calls[name]}"
    return result


@contextmanager
def compared_on(arch):
    calls = Counter()
    with compiled_for(arch):
        load = _backend.kernels

        def kernels(family):
            python = import_module(f"uloopid.kernels.{family}")
            functions = {
                name: partial(
                    both_ways,
                    calls,
                    f"{family}.{name}",
                    getattr(python, name),
                    getattr(load(family), name),
                )
                for name in python.__all__
            }
            return SimpleNamespace(**functions)

        with patch.multiple(_backend, kernels=kernels, shortcut=lambda *_: None):
            yield calls


def sampler(draw):
    scale = 10 ** draw.uniform(-12, 8)
    return lambda: draw.choice(NASTY) if draw.random() < 0.005 else scale * draw.gauss(0, 1)


def exercise_estimators(draw):
    n, outputs = draw.randint(1, 7), draw.randint(1, 2)
    forgetting = draw.choice([1.0, 0.99, 0.7])
    estimators = [
        (uloopid.RLS(n, forgetting, p0=draw.choice([None, 100.0]), outputs=outputs), outputs),
        (uloopid.FixedMemoryLS(n, draw.randint(n + 1, 20), outputs=outputs), outputs),
        (uloopid.NLMS(n, draw.uniform(0.1, 1.9)), 1),
    ]
    fit, sample = uloopid.PolyFit(draw.randint(0, 4), forgetting=forgetting), sampler(draw)
    for _ in range(40):
        weight = draw.choice([1.0, 1, 0.0, 10 ** draw.uniform(-3, 3)])
        x = draw.choice([list, tuple, partial(array, "f")])(sample() for _ in range(n))
        for estimator, m in estimators:
            estimator.update(x, sample() if m == 1 else [sample() for _ in range(m)], weight)
        fit.update(sample(), sample(), weight)
    for estimator in (fit, *(each for each, _ in estimators)):
        estimator.read_into(array("f", [0] * 16))


def exercise_models(draw):
    size, sample = draw.randint(1, 2), sampler(draw)
    shape = {"inputs": size, "outputs": size, "delay": draw.randint(0, 3)}
    window = draw.randint(32, 45)
    models = [
        uloopid.ARX(draw.randint(0, 2), draw.randint(1, 2), decimate=draw.randint(1, 3), **shape),
        uloopid.ARMAX(1, 1, draw.randint(1, 2), window=window, **shape),
    ]
    nonlinear = uloopid.NARX(["1", "y[t-1]^2", "u[t-1]*y[t-2]", "u[t-1]"], forgetting=0.95)
    y = [0.0] * size
    for _ in range(70):
        u = [sample() for _ in range(size)]
        for model in models:
            model.update(*((u, y) if size > 1 else (u[0], y[0])))
        nonlinear.update(u[0], y[0])
        y = [
            0.5 * old + new if abs(new) < 1e19 else sample() for old, new in zip(y, u, strict=True)
        ]
    for model in models:
        model.predict(u if size > 1 else u[0])
        model.read_into([0.0] * 40)


def exercise_controllers(draw):
    pid = uloopid.PID(draw.uniform(0, 2), draw.uniform(0, 2), draw.uniform(0, 0.1), 0.1, (-1, 1))
    sample = sampler(draw)
    for _ in range(40):
        pid.step(sample(), sample())
    loop, y, pole = uloopid.SelfTuningPID(0.1, (0, 1)), 0.0, draw.uniform(0.85, 0.9)
    for _ in range(5000):
        y += (1 - pole) * (10 * loop.step(5.0, y + draw.gauss(0, 0.02)) - y)
        if loop.state == "tuned":
            break
    assert loop.state == "tuned", loop.reason


def exercise(arch, seeds):
    with compared_on(arch) as calls:
        for seed in seeds:
            exercise_estimators(random.Random(seed))
            exercise_models(random.Random(seed))
        exercise_controllers(random.Random(seeds[0]))
    assert {name.split(".")[0] for name in calls} == set(families()) - {PROBE.stem}


@pytest.mark.parametrize("arch", CORES)
def test_every_family_matches_its_source_in_float32(arch):
    exercise(arch, range(2 * CORES.index(arch), 2 * CORES.index(arch) + 2))


@pytest.mark.long
@pytest.mark.parametrize("arch", CORES)
def test_many_more_sizes_and_scales(arch):
    exercise(arch, range(100, 200))
