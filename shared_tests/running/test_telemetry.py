"""From the device's Telemetry, over links of several kinds, through the host's decoder."""

import io
import math
import random
import struct
import sys
import tracemalloc
from binascii import b2a_base64, crc32
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from rich.console import Console

from loopid_tools.errors import CommandError
from loopid_tools.watch.decoder import Decoder, Sample, Status
from loopid_tools.watch.picture import read_recording
from loopid_tools.watch.session import Session
from loopid_tools.watch.view import render
from uloopid import ARMAX, ARX, NARX, NLMS, PID, Telemetry
from uloopid.runtime import telemetry
from uloopid.tuning.model import PlantModel

LINE = 32


class Link(io.BytesIO):
    """A console. Writing more than `room` would make a board wait."""

    room = math.inf

    def write(self, data):
        assert len(data) <= self.room
        self.room -= len(data)
        return super().write(data)

    def poll(self, _):
        return [self] if self.room else []


@pytest.fixture
def connect(monkeypatch, clock):
    def connect(*args, **options):
        link = Link()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", link)
            patch.setattr(telemetry, "_writable_poll", lambda: link.poll)
            return Telemetry(*args, **options), link

    return connect


def decoded(data, kind):
    return [event for event in Decoder().feed(data) if isinstance(event, kind)]


def stream(connect, ticks=100):
    model = ARX(2, 2, delay=3)
    model.start_from([-1.5, 0.75], [1.0, 0.5], 2.0)
    sender, link = connect(0.01, model, PID(2, 0.5, 0.25, 0.01))
    for tick in range(ticks):
        sender.send(5, tick / 4, -tick, overruns=7)
    return link.getvalue()


def test_every_tick_and_the_model_arrive_exactly(connect):
    data = stream(connect)
    assert {len(line) for line in data.splitlines(keepends=True)} == {LINE}
    assert decoded(data, Sample) == [(tick, 5, tick / 4, -tick) for tick in range(100)]
    groups = {"gains": (2, 0.5, 0.25), "a": (-1.5, 0.75), "b": (1, 0.5), "offset": (2,)}
    assert decoded(data, Status) == [Status(10_000, 7, groups, 3, 1, "holding", "")] * 4


@pytest.mark.parametrize(
    ("model", "sizes", "state"),
    [
        (None, {}, "running"),
        (ARX(0, 3, offset=False), {"b": 3, "offset": 1}, "identifying"),
        (ARMAX(1, 2, 3), {"a": 1, "b": 2, "c": 3, "offset": 1}, "identifying"),
        (ARX(1, 1, inputs=2, outputs=2), {"theta": 10}, "identifying"),
        (NARX(["y[t-1]", "u[t-1]^2"]), {"theta": 2}, "identifying"),
        (ARX(20, 20), {"theta": 32}, "identifying"),
        (PlantModel(0.1, 3.0, 2.0, 1.0), {"a": 2, "b": 2, "offset": 1}, "running"),
        (NLMS(100), {"theta": 32}, "running"),
    ],
)
def test_any_model_or_estimator_is_described(connect, model, sizes, state):
    sender, link = connect(1.0, model)
    sender.send(0, 0, 0)
    (status,) = decoded(link.getvalue(), Status)
    assert {name: len(values) for name, values in status.groups.items()} == sizes
    assert status.state == state


def test_a_long_reason_is_cut_short_of_breaking_the_status(connect):
    sender, link = connect(1.0, NLMS(32), SimpleNamespace(state="failed", reason="é" * 500))
    sender.send(0, 0, 0)
    (status,) = decoded(link.getvalue(), Status)
    assert (status.state, status.reason[:90]) == ("failed", "é" * 90)


def test_a_stalled_reader_costs_samples_and_no_waiting(connect):
    sender, link = connect(0.01, ARX(2, 2))
    link.room = 256
    for tick in range(200):
        if tick == 150:
            link.room = math.inf
        sender.send(0, 0, 0)
    ticks = [sample.tick for sample in decoded(link.getvalue(), Sample)]
    assert ticks[-50:] == list(range(150, 200))
    assert sender.dropped == 200 - len(ticks) > 140
    assert decoded(link.getvalue(), Status)


@pytest.mark.parametrize(
    ("rate", "all_arrive"), [(1, True), (100, True), (300, True), (2000, False)]
)
def test_a_uart_is_never_overfilled(connect, clock, rate, all_arrive):
    sender, link = connect(1 / rate, ARX(2, 2), baud=115200)
    link.room, link.poll = 128, None
    sender._poll = None
    for _ in range(4 * rate):
        sender.send(0, 0, 0)
        clock.work(1_000_000 // rate)
        link.room = min(128, link.room + 11520 / rate)
    assert (sender.dropped == 0) == all_arrive
    assert len(decoded(link.getvalue(), Sample)) >= 4 * min(rate, 300)
    assert len(decoded(link.getvalue(), Status)) >= min(2 * rate, 12)


def test_pieces_prints_and_torn_lines_leave_the_rest_intact(connect):
    lines = stream(connect).splitlines(keepends=True)
    samples = [line for line in lines if decoded(line, Sample)]
    noisy = [
        samples[0][11:],
        b"hello \xff\x1b[2J\r\n",
        b"no line end" + samples[1],
        samples[2][:20] + samples[3],
        samples[4].replace(b"\r\n", b"\n"),
        samples[5].replace(b"\r\n", b"\r\r\n"),
    ]
    decoder = Decoder()
    events = [event for byte in b"".join(noisy) for event in decoder.feed(bytes([byte]))]
    assert [event.tick for event in events if isinstance(event, Sample)] == [1, 3, 4, 5]
    assert [event for event in events if isinstance(event, str)][1:] == [
        "hello � [2J",
        "no line end",
    ]
    assert decoder.damaged == 1


def test_a_status_that_lost_a_part_is_dropped(connect):
    lines = stream(connect, ticks=10).splitlines(keepends=True)
    parts = [i for i, line in enumerate(lines) if not decoded(line, Sample)]
    assert len(parts) == 4
    for lost in parts:
        assert decoded(b"".join(lines[:lost] + lines[lost + 1 :]), Status) == []


def test_another_format_is_refused_by_name(connect):
    with pytest.raises(CommandError, match=r"format 2.*loopid flash"):
        decoded(stream(connect).replace(b"~1", b"~2"), Sample)


def damage(rng, data):
    data = bytearray(data)
    for _ in range(rng.randrange(1, 30)):
        at, length = rng.randrange(len(data) + 1), rng.choice([1, 1, 1, 5, 32, 200])
        copied = rng.randrange(len(data) + 1)
        new = rng.choice([b"", rng.randbytes(length), data[copied : copied + length]])
        data[at : at + rng.choice([0, length])] = new
    return bytes(data)


def forgery(rng):
    """Lines with good checksums around contents that no board would send."""

    def floats(count):
        odd = [0, -1, 1, 1e38, -1e38, 1e-45, math.nan, math.inf, rng.gauss(0, 1)]
        return struct.pack(f"<{count}f", *rng.choices(odd, k=count))

    counts = rng.choices([0, 0, 1, 2, 3, 9, 255], [9, 9, 9, 9, 9, 3, 1], k=6)
    ints = rng.choices([0, 1, 10_000, 10_000, 2**30, 2**32 - 1], k=5)
    status = struct.pack(telemetry.STATUS_HEAD, *ints[:2], *counts, *ints[2:4])
    status += floats(sum(counts)) + rng.choice([b'=1,"\n[/x]', b"tuned\n", rng.randbytes(20)])
    parts = [status[at : at + 16].ljust(16, b"\0") for at in range(0, len(status), 16)]
    kinds = [1] + [2] * (len(parts) - 2) + [3]
    sample = struct.pack("<I", ints[4]) + floats(3)
    lines, crc = b"", 0
    for kind, payload in [(0, sample), *zip(kinds, parts, strict=True)]:
        record = bytes([kind if rng.random() > 0.03 else rng.randrange(6)]) + payload
        crc = crc32(record, crc if record[0] in (2, 3) else 0)
        lines += b"~1" + b2a_base64(record + struct.pack("<I", crc))
    return lines


@pytest.mark.parametrize(
    "rounds", [40, pytest.param(6000, marks=[pytest.mark.long, pytest.mark.timeout(900)])]
)
def test_fuzzing_gives_no_wrong_value_and_no_crash(connect, tmp_path, rounds):
    clean = stream(connect)
    samples, statuses = set(decoded(clean, Sample)), decoded(clean, Status)
    console = Console(file=io.StringIO(), width=80)
    for seed in range(rounds):
        rng = random.Random(seed)
        data = damage(rng, clean)
        with suppress(CommandError):  # the version's digit was hit
            assert set(decoded(data, Sample)) <= samples
            assert all(status in statuses for status in decoded(data, Status))
        with closing(Session(tmp_path / "fuzz.csv")) as session:
            for _ in range(4):
                session.feed(forgery(rng))
                console.render_lines(render(session, 80))
        for recording in session.recordings:
            assert len(read_recording(recording.path)) == recording.rows
            recording.path.unlink()


def test_endless_input_takes_no_memory():
    record = bytes([2]) + bytes(16)
    decoder, crc = Decoder(), crc32(b"\x01" + bytes(16))
    tracemalloc.start()
    list(decoder.feed(b"~1" + b2a_base64(b"\x01" + bytes(16) + struct.pack("<I", crc))))
    for _ in range(10_000):
        crc = crc32(record, crc)
        list(decoder.feed(b"~1" + b2a_base64(record + struct.pack("<I", crc))))
    for _ in range(1000):
        list(decoder.feed(b"x" * 10_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000
