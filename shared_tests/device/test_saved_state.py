"""Saving and restoring, and surviving an update that was cut short."""

import struct
import sys
import zlib
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from loopid_tools.single_precision import single_precision
from support.learners import LEARNERS, make
from uloopid import ARX, RLS

each_learner = pytest.mark.parametrize("name", LEARNERS)
FIXTURES = Path(__file__).parent / "fixtures"


def resumed(learner, name, start):
    for row in LEARNERS[name][1][start:]:
        learner.update(*row)
    return learner


def signed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


@each_learner
@pytest.mark.parametrize("precision", [single_precision, nullcontext])
def test_a_resumed_run_continues_bit_for_bit(name, precision):
    with precision():
        learner = make(name, 30)
        learner.restore(make(name, 101).save())
        assert resumed(learner, name, 101).save() == make(name, 160).save()


@each_learner
def test_version_1_opens_and_continues_at_either_precision(name):
    """The fixtures were saved in float32 after 101 rows. Never make them again: migrate."""
    learner = make(name)
    learner.restore((FIXTURES / f"{name}.v1.state").read_bytes())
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
        ARX(1, 1, delay=2).restore(ARX(1, 1, delay=1).save())
    body = bytearray(RLS(2).save()[:-4])
    body[4] = 9
    with pytest.raises(ValueError, match="version 9"):
        RLS(2).restore(signed(body))


class Strict(list):
    """Fails where compiled code would leave its array."""

    def __getitem__(self, index):
        assert isinstance(index, slice) or 0 <= index < len(self)
        return super().__getitem__(index)

    def __setitem__(self, index, value):
        assert 0 <= index < len(self)
        super().__setitem__(index, value)


@each_learner
@pytest.mark.parametrize("rounds", [60, pytest.param(20000, marks=pytest.mark.long)])
def test_edited_data_with_a_good_checksum_never_leads_outside_the_state(name, rounds, monkeypatch):
    monkeypatch.setattr("uloopid._backend.floats", lambda size: Strict([0.0] * size))
    monkeypatch.setattr("uloopid._backend.ints", lambda size: Strict([0] * size))
    random, learner = np.random.default_rng(0), make(name, 50)
    good, accepted = learner.save()[:-4], 0
    for _ in range(rounds):
        body = bytearray(good)
        at = 6 + 4 * random.integers(random.choice([12, (len(body) - 6) // 4]))
        value = random.choice([-1, 1, 7, 1000, 999_999_999, 2**31 - 1, -(2**31), 0x7FF00000])
        struct.pack_into("<i", body, at, value)
        try:
            learner.restore(signed(body))
        except ValueError as error:
            assert str(error).startswith("data ")
        else:
            accepted += 1
            resumed(learner, name, 156)
    assert accepted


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
