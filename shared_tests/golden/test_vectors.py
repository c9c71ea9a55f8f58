"""The stored vectors are current, and the host and the device code pass them under CPython."""

import io
import struct
from types import SimpleNamespace

import numpy as np
import pytest

import loopid_golden
from loopid.recursive import design
from loopid_dev.golden import store
from loopid_golden import Replay, runner
from loopid_tools.verify import blocks, reference
from loopid_tools.verify.suite import golden_vectors
from loopid_tools.verify.targets import LocalTarget

STORED = golden_vectors()
CLASSES = ["RLS", "FixedMemoryLS", "NLMS", "PolyFit", "ARX", "ARMAX", "NARX", "ProcessModel"]


def played(vector, classes):
    replay = Replay(classes, single=False)
    replay.play(io.BytesIO(vector))
    return replay


def with_last_value_scaled(vector, factor):
    parts = list(blocks.split(vector))
    last = max(i for i, part in enumerate(parts) if part[0] == runner.CHECK)
    (value,) = struct.unpack("<d", parts[last][-8:])
    parts[last] = parts[last][:-8] + struct.pack("<d", value * factor)
    return b"".join(parts)


def test_the_stored_vectors_are_not_stale():
    assert store.stale(store.make_vectors()) == [], "run `python -m loopid_dev.golden`"


def test_staleness_ignores_last_digits_and_nothing_else(tmp_path):
    vector = STORED["fixed_excited"]
    first_rows = next(part for part in blocks.split(vector) if part[0] == runner.ROWS)
    old = {
        "digits": with_last_value_scaled(vector, 1 + 1e-13),
        "value": with_last_value_scaled(vector, 1 + 1e-6),
        "row": vector.replace(first_rows, first_rows[:-1] + bytes([first_rows[-1] ^ 1])),
        "dropped": vector,
    }
    store.refresh(old, tmp_path)
    fresh = dict.fromkeys(["digits", "value", "row", "added"], vector)
    assert store.refresh(fresh, tmp_path) == ["added", "dropped", "row", "value"]
    assert store.stale(fresh, tmp_path) == []
    assert (tmp_path / "digits.bin").read_bytes() == old["digits"] != vector


def test_every_class_has_vectors_and_all_of_them_suit_a_slow_link():
    starts = [played(next(blocks.split(each)), None) for each in STORED.values()]
    assert {replay.name for replay in starts} == {*CLASSES, "design"}
    assert sum(map(len, STORED.values())) < 100_000
    assert max(len(part) for each in STORED.values() for part in blocks.split(each)) < 400


@pytest.mark.parametrize("single", [False, True], ids=["double", "single"])
@pytest.mark.parametrize("name", loopid_golden.names())
def test_the_device_code_passes_under_cpython(name, single):
    outcome = LocalTarget(single).run(STORED[name])
    assert outcome.fault == ""
    assert 0 < outcome.error <= outcome.limit


class RowCollector:
    """Learns a vector's rows from the runner, since the host takes them all at once."""

    def __init__(self, *args, **settings):
        self.rows = []

    def update(self, *row):
        self.rows.append(row)

    def reset(self):
        self.rows.clear()

    def __getattr__(self, name):
        return None


def test_the_host_passes_the_design_vector():
    assert played(STORED["design_pid"], SimpleNamespace(design=design)).verdict() == ""


@pytest.mark.parametrize("name", sorted(set(STORED) - {"design_pid"}))
def test_the_host_passes_on_the_rows_as_the_runner_reads_them(name):
    feeding = [p for p in blocks.split(STORED[name]) if p[0] not in (runner.CHECK, runner.RESUME)]
    first = played(b"".join(feeding), SimpleNamespace(**dict.fromkeys(CLASSES, RowCollector)))
    rows = tuple(np.array(part, float) for part in zip(*first.subjects[0].rows, strict=True))

    def make(*args, **settings):
        return getattr(reference, first.name)(rows, *args, **settings)

    assert played(STORED[name], SimpleNamespace(**{first.name: make})).verdict() == ""
