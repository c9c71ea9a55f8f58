"""Saving and restoring, and surviving an update that was cut short."""

import re
import struct
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import pytest

from loopid_tools.single_precision import single_precision
from support import micropython
from support.emulator import compiled_for
from support.learners import LEARNERS, make
from support.long_run import write_package
from uloopid import ARX, PID, RLS, ProcessModel, SelfTuningPID
from uloopid.runtime.saved_state import restore, save

each_learner = pytest.mark.parametrize("name", LEARNERS)
each_estimator = pytest.mark.parametrize("name", ["rls", "window", "nlms", "polyfit"])
FIXTURES = Path(__file__).parent / "fixtures"


def resumed(learner, name, start):
    for row in LEARNERS[name][1][start:]:
        learner.update(*row)
    return learner


def signed(body):
    return bytes(body) + struct.pack("<I", int.from_bytes(body, "big") % 4294967291)


@each_learner
@pytest.mark.parametrize("precision", [single_precision, nullcontext])
def test_a_resumed_run_continues_bit_for_bit(name, precision):
    with precision():
        learner = make(name, 30)
        learner.restore(make(name, 101).save())
        assert resumed(learner, name, 101).save() == make(name, 160).save()


@each_estimator
@pytest.mark.parametrize("version", [1, 2])
def test_each_format_continues_bit_for_bit(name, version):
    """The fixtures were saved in float32 after 101 rows. Never make them again: migrate."""
    with single_precision():
        learner = make(name, 7)
        learner.restore((FIXTURES / f"{name}.v{version}.state").read_bytes())
        assert resumed(learner, name, 101).save() == make(name, 160).save()


@pytest.mark.parametrize("name", ["arx", "arx_window", "armax", "narx"])
def test_a_models_format_2_opens_whole(name):
    with single_precision():
        model, data = make(name, 7), (FIXTURES / f"{name}.v2.state").read_bytes()
        model.restore(data)
        assert model.save() == data


def test_a_process_models_and_a_pids_format_2_open_whole():
    """Both were saved from the loop of docs/process-model.md."""
    model, pid = ProcessModel(), PID(2, 0.1, 0, dt=1)
    for name, each in (("process", model), ("pid", pid)):
        each.restore((FIXTURES / f"{name}.v2.state").read_bytes())
    assert model.save() == (FIXTURES / "process.v2.state").read_bytes()
    assert (model.ready, model.gain) == (True, pytest.approx(0.5, rel=0.01))
    assert pid.step(40, 40) == pytest.approx(40, rel=0.01)


@pytest.mark.parametrize("compiled", [False, True])
def test_micropython_keeps_flags_too(compiled, tmp_path):
    program = f"""
from uloopid import ARX, ProcessModel
for make, name in ((ProcessModel, "process"), (lambda: ARX(1, 1), None)):
    model, twin = make(), make()
    if name:
        model.restore(open({str(FIXTURES)!r} + "/process.v2.state", "rb").read())
    else:
        model.start_from([-0.9], [0.1])
    twin.restore(model.save())
    print(twin.ready)
"""
    if compiled:
        write_package(tmp_path)
    printed = micropython.run(program, heap="4M", **({"path": [tmp_path]} if compiled else {}))
    assert printed.split() == ["True", "True"]


@each_estimator
def test_format_1_is_refused_when_torn_or_foreign(name):
    learner, good = make(name, 50), (FIXTURES / f"{name}.v1.state").read_bytes()
    before = learner.save()
    bad = [path.read_bytes() for path in FIXTURES.glob("*.v1.state")]
    bad += [good[:size] for size in range(0, len(good), 13)] + [good[:-9] + b"\7" + good[-8:]]
    for data in set(bad) - {good}:
        with pytest.raises(ValueError, match=r"^data "):
            learner.restore(data)
    assert learner.save() == before


@each_estimator
@pytest.mark.parametrize("version", [1, 2])
def test_each_format_opens_at_the_other_precision(name, version):
    learner = make(name)
    learner.restore((FIXTURES / f"{name}.v{version}.state").read_bytes())
    assert learner.count == 101
    assert np.allclose(resumed(learner, name, 101).theta, make(name, 160).theta, atol=1e-3)


@each_learner
def test_torn_damaged_and_foreign_data_change_nothing(name):
    learner, good = make(name, 50), make(name, 60).save()
    before = learner.save()
    bad = [good[:size] for size in range(0, len(good), 13)] + [good + b"\0", b"x" * len(good)]
    bad += [good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :] for at in range(0, len(good), 11)]
    bad += [make(other, 20).save() for other in LEARNERS if other != name]
    for data in bad:
        with pytest.raises(ValueError, match=r"^data "):
            learner.restore(data)
    assert learner.save() == before


def test_other_settings_and_later_versions_are_named():
    with pytest.raises(ValueError, match="settings"):
        RLS(2, 0.99).restore(RLS(2, 0.98).save())
    with pytest.raises(ValueError, match="settings"):
        RLS(3, 0.98).restore((FIXTURES / "rls.v1.state").read_bytes())
    with pytest.raises(ValueError, match="settings"):
        ARX(1, 1, delay=2).restore(ARX(1, 1, delay=1).save())
    body = bytearray(RLS(2).save()[:-4])
    body[4] = 9
    with pytest.raises(ValueError, match="version 9"):
        RLS(2).restore(signed(body))


@each_learner
@pytest.mark.parametrize("rounds", [25, pytest.param(5000, marks=pytest.mark.long)])
def test_edited_data_with_a_good_checksum_never_leads_outside_the_state(name, rounds):
    """The emulator raises Fault if it does."""
    random, good, accepted = np.random.default_rng(0), make(name, 50).save()[:-4], 0
    with compiled_for("armv7emsp"):
        learner = make(name)
        for _ in range(rounds):
            body = bytearray(good)
            ints = [found.end() for found in re.finditer(rb"\0\0i", good)]
            at = random.choice([random.choice(ints), random.integers(5, len(body) - 4)])
            value = random.choice([-1, 1, 7, 1000, 999_999_999, 2**31 - 1, -(2**31)])
            struct.pack_into("<i", body, at, value)
            try:
                learner.restore(signed(body))
            except ValueError as error:
                assert str(error).startswith("data ")
            else:
                accepted += 1
                with suppress(IndexError):
                    resumed(learner, name, 157)
    assert accepted


class Inner:
    level: float = 0.0
    scratch: int = 0


class Outer:
    """Any class with fields will do."""

    on: bool = False

    def __init__(self, size):
        self.size, self.inner, self.values = size, Inner(), [0.0] * 2


def test_any_record_is_saved_by_name_with_settings_compared_and_scratch_left_out():
    first, second = Outer(3), Outer(3)
    first.on, first.inner.level, first.inner.scratch, first.values[1] = True, 2, 5, 0.25
    data = save("Test", [first], omit="scratch")
    assert b"inner.level\0" in data and b"scratch" not in data
    for kind, target in (("Other", second), ("Test", Outer(4))):
        with pytest.raises(ValueError, match="another class"):
            restore(data, kind, [target], fixed="size", omit="scratch")
        assert target.on is False
    restore(data, "Test", [second], fixed="size", omit="scratch")
    found = (second.on, second.inner.level, second.inner.scratch, second.values)
    assert repr(found) == "(True, 2.0, 0, [0.0, 0.25])"


def interrupt(call, line):
    """Run `call`, with a Ctrl-C at its `line`-th line. False if it ends before that."""

    def trace(frame, event, argument):
        nonlocal line
        line -= event == "line"
        if line < 0:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


@each_learner
def test_an_interrupted_update_is_all_or_nothing_or_says_so(name):
    row, start = LEARNERS[name][1][101], make(name, 101).save()
    outcomes = [resumed(make(name, rows), name, 155).theta for rows in (101, 102)]
    learner, line = make(name), 0
    while learner.restore(start) or interrupt(lambda: learner.update(*row), line):
        line += 1 + line // 40
        try:
            assert resumed(learner, name, 155).theta in outcomes
        except RuntimeError as error:
            assert "reset()" in str(error)
            with pytest.raises(RuntimeError):
                learner.save()
            learner.reset()
            assert learner.save() == make(name).save()
    assert line > 40


def edited(data, field, value):
    """With that field's first float replaced, and a good checksum."""
    body, at = bytearray(data[:-4]), data.index(field.encode() + b"\0") + len(field) + 6
    struct.pack_into("<" + chr(body[at - 1]), body, at, value)
    return signed(body)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 3e38])
@pytest.mark.parametrize("field", ["kp", "integral", "hold", "dead_time"])
def test_a_controller_refuses_a_number_that_it_could_not_run_with(field, value):
    loop = SelfTuningPID(0.1, (0, 1))
    before, other = loop.save(), SelfTuningPID(0.1, (0, 1), gains=(1, 2, 3)).save()
    with pytest.raises(ValueError, match="impossible"):
        loop.restore(edited(other, field, value))
    assert loop.save() == before


@pytest.mark.timeout(10)
@pytest.mark.parametrize("reach", [-np.inf, -1.0, 0.0])
def test_an_edited_reach_cannot_hang_polyfit(reach):
    curve = make("polyfit")
    curve.restore(edited(make("polyfit", 50).save(), "reach", reach))
    curve.update(1e3, 1.0)
    assert curve.count + curve.rejected == 51
