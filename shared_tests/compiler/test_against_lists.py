"""Compiled against lists, bit for bit: every kernel call runs both ways from the same state."""

import math
import random
from array import array
from collections import Counter
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from unittest.mock import patch

import numpy as np
import pytest

import uloopid
from loopid_tools.compiler.layout import TABLES, Kind, Record
from loopid_tools.compiler.signatures import signature
from loopid_tools.single_precision import Singles, rounding_class, single_precision
from support.emulator import Entry, compiled_for, families
from uloopid.design import design_pid

CORES = ["x64", "armv6m", "armv7m", "armv7emsp", "rv32imc", "xtensawin", "xtensawin-fpu"]
NASTY = [math.nan, math.inf, -math.inf, 1e38, -1e20, 1e-42, 0, -0.0, 7, 2**40]


def in_float32(instance, record):
    twin = rounding_class(object, record)()
    for name, field in record.fields.items():
        value = getattr(instance, name)
        if isinstance(field.kind, Record):
            value = in_float32(value, field.kind)
        elif field.kind in TABLES:
            value = [Singles.of(row) for row in value]
        elif field.kind is Kind.VECTOR:
            value = Singles.of(value)
        elif field.kind is Kind.INTEGERS:
            value = list(value)
        setattr(twin, name, value)
    return twin


def bits(instance, record, path=""):
    """By each field's path. Every NaN counts as the same one: cores differ in which they make."""
    found = {}
    for name, field in record.fields.items():
        value = getattr(instance, name)
        if isinstance(field.kind, Record):
            found |= bits(value, field.kind, f"{path}{name}.")
        else:
            values = np.ravel(np.array(value, float)).tolist()
            found[path + name] = [each.hex() for each in values]
    return found


@contextmanager
def compared_on(arch, every):
    """Yields how often each family was called. One call in `every` is compared."""
    calls, native = Counter(), Entry.__call__
    entries = [entry for family in families() for entry in family.exports().values()]
    sources = {each: getattr(import_module(each.module.name), each.node.name) for each in entries}

    def both_ways(entry, *arguments):
        calls[entry.function.module] += 1
        if calls[entry.function.module] % every:
            return native(entry, *arguments)
        kinds = signature(entry.function).parameters.values()
        records = [(i, kind) for i, kind in enumerate(kinds) if isinstance(kind, Record)]
        twins = list(arguments)
        for i, record in records:
            twins[i] = in_float32(arguments[i], record)
        expected = sources[entry.function](*twins)
        result = native(entry, *arguments)
        assert result == expected, entry.function.node.name
        for i, record in records:
            assert bits(arguments[i], record) == bits(twins[i], record), entry.function.node.name
        return result

    with (
        single_precision(),
        patch.multiple(Entry, __call__=both_ways, shortcut=lambda *_: None),
        compiled_for(arch),
    ):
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


def exercise_controllers(draw, ticks):
    pid = uloopid.PID(draw.uniform(0, 2), draw.uniform(0, 2), draw.uniform(0, 0.1), 0.1, (-1, 1))
    sample = sampler(draw)
    for _ in range(40):
        pid.step(sample(), sample())
    loop, y, pole = uloopid.SelfTuningPID(0.1, (0, 1)), 0.0, draw.uniform(0.85, 0.9)
    telemetry = uloopid.Telemetry(0.1, controller=loop)
    for _ in range(ticks):
        y += (1 - pole) * (10 * loop.step(5.0, y + draw.gauss(0, 0.02)) - y)
    for _ in range(20):
        telemetry.send(sample(), sample(), sample())
    design_pid([-pole], [1 - pole], 2, 0.1)
    return loop


def exercise_long_memory(draw):
    sample = sampler(draw)
    for learner in (uloopid.RLS(2, memory=1e5, outputs=2), uloopid.PolyFit(1)):
        learner._state.memory.rows = 5e4
        for _ in range(20):
            x, y = [sample(), sample()], [sample(), sample()]
            learner.update(*((x, y) if isinstance(learner, uloopid.RLS) else x))


def exercise(arch, seeds, every, ticks):
    with compared_on(arch, every) as calls:
        for seed in seeds:
            exercise_estimators(random.Random(seed))
            exercise_long_memory(random.Random(seed))
            exercise_models(random.Random(seed))
        loop = exercise_controllers(random.Random(seeds[0]), ticks)
    assert {each.name for each in calls} == {each.name for each in families()}
    return loop


def test_every_family_matches_its_source_in_float32():
    exercise("armv6m", [1], every=5, ticks=300)


@pytest.mark.long
@pytest.mark.parametrize("arch", CORES)
def test_many_more_sizes_and_scales(arch):
    assert exercise(arch, range(100, 120), every=1, ticks=3000).state == "tuned"
