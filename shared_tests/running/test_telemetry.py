"""From the device's Telemetry, over links of several kinds, through the host's decoder."""

import io
import math
import random
import struct
import tracemalloc
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from rich.console import Console

from loopid_tools.errors import CommandError
from loopid_tools.watch.decoder import Decoder, Sample, Status
from loopid_tools.watch.picture import read_recording
from loopid_tools.watch.session import Session
from loopid_tools.watch.view import render
from support.virtual_board import connect as open_virtual
from support.virtual_board import flashed, virtual_board
from uloopid import ARMAX, ARX, NARX, NLMS, PID, ProcessModel, Telemetry, Ticker
from uloopid.runtime import telemetry
from uloopid.runtime.lines import Lines, put, take_burst

CONSOLES = {
    "usb": {},
    "uart": {"platform": "esp32", "machine": "with ESP32", "size": 128, "baud": 115200},
    "jtag": {"platform": "esp32", "machine": "with ESP32C3", "size": 64},
}


def decoded(data, kind):
    return [event for event in Decoder().feed(data) if isinstance(event, kind)]


def run(sender, dt, ticks):
    ticker = Ticker(dt)
    for tick in range(ticks):
        sender.send(5, tick / 4, -tick, overruns=7)
        ticker.wait()


def status_of(connect, *args):
    console = connect()
    run(Telemetry(1.0, *args), 1.0, 2)
    return decoded(console.heard(), Status)[-1]


def stream(connect, ticks=100):
    console, model = connect(), ARX(2, 2, delay=3)
    model.start_from([-1.5, 0.75], [1.0, 0.5], 2.0)
    run(Telemetry(0.02, model, PID(2, 0.5, 0.25, 0.02), name="oven"), 0.02, ticks)
    return console.heard()


def test_every_tick_and_the_model_arrive_exactly(connect):
    data = stream(connect)
    assert {len(line) for line in data.splitlines(keepends=True)} == {32}
    assert decoded(data, Sample) == [(tick, 5, tick / 4, -tick, 0) for tick in range(100)]
    groups = {"gains": (2, 0.5, 0.25), "a": (-1.5, 0.75), "b": (1, 0.5), "offset": (2,)}
    statuses = decoded(data, Status)
    assert len(statuses) == 4
    assert statuses == [Status(20_000, 7, groups, 3, 1, "holding", "", "oven")] * len(statuses)


@pytest.mark.parametrize(
    ("model", "sizes", "state"),
    [
        (None, {}, "running"),
        (ARX(0, 3, offset=False), {"b": 3, "offset": 1}, "identifying"),
        (ARMAX(1, 2, 3), {"a": 1, "b": 2, "c": 3, "offset": 1}, "identifying"),
        (ARX(1, 1, inputs=2, outputs=2), {"theta": 10}, "identifying"),
        (NARX(["y[t-1]", "u[t-1]^2"]), {"theta": 2}, "identifying"),
        (ARX(20, 20), {"theta": 32}, "identifying"),
        (NLMS(100), {"theta": 32}, "running"),
    ],
)
def test_any_model_or_estimator_is_described(connect, model, sizes, state):
    status = status_of(connect, model)
    assert {name: len(values) for name, values in status.groups.items()} == sizes
    assert status.state == state


def test_a_process_model_says_why_it_is_not_ready(connect):
    model = ProcessModel()
    status = status_of(connect, model, PID(1, 0, 0, 1))
    assert (status.state, status.reason) == ("identifying", model.reason)
    assert len(status.groups["process"]) == 4


def test_changes_of_gains_and_state_arrive(connect):
    console, pid = connect(), PID(1, 0, 0, 1, y_limits=(0, 1))
    sender = Telemetry(1, None, pid)
    run(sender, 1, 2)
    pid.kp = 3
    for _ in range(3):
        pid.step(0.5, 2)
    run(sender, 1, 1)
    before, after = decoded(console.heard(), Status)
    assert (before.state, before.groups) == ("running", {"gains": (1, 0, 0)})
    assert (after.state, after.reason, after.groups["gains"][0]) == ("failed", pid.reason, 3)


def test_a_long_reason_is_cut_short_of_breaking_the_status(connect):
    status = status_of(connect, NLMS(32), SimpleNamespace(state="failed", reason="é" * 500))
    assert (status.state, status.reason[:90]) == ("failed", "é" * 90)


@pytest.mark.parametrize("kind", CONSOLES)
def test_it_is_silent_until_asked_and_no_death_of_the_link_blocks_it(connect, kind):
    console, rng = connect(**CONSOLES[kind]), random.Random(0)
    console.alive = False
    sender = Telemetry(0.01, ARX(2, 2))
    run(sender, 0.01, 200)
    assert console.buffered == b""
    assert sender.dropped == 0
    for _ in range(30):
        console.alive, before = True, len(console.received)
        run(sender, 0.01, rng.randrange(30, 40))
        assert len(console.received) > before
        console.input += console.input * 20  # requests that had piled up
        console.alive = False
        run(sender, 0.01, rng.choice([5, 50, 150]))


@pytest.mark.parametrize(
    ("kind", "rate", "share"),
    [
        *((kind, rate, 1) for kind in CONSOLES for rate in (0.2, 10, 100)),
        ("usb", 1000, 1),
        ("uart", 200, 1),
        ("uart", 2000, 0.1),
    ],
)
def test_the_link_carries_what_the_manual_says(connect, clock, kind, rate, share):
    console = connect(**CONSOLES[kind])
    sender, ticks = Telemetry(1 / rate, ARX(2, 2)), max(int(2 * rate), 5)
    run(sender, 1 / rate, ticks // 2)
    dropped, start = sender.dropped, len(console.heard())
    run(sender, 1 / rate, ticks)
    assert (sender.dropped == dropped) == (share == 1)
    assert len(decoded(console.heard()[start:], Sample)) >= 0.9 * share * ticks
    assert len(decoded(console.heard()[start:], Status)) >= 3


def test_loops_share_the_link(connect):
    console, ticker = connect(), Ticker(0.01)
    senders = [Telemetry(0.01, ARX(1, 1), name=name) for name in ("left", "right")]
    for _ in range(100):
        for y, sender in enumerate(senders):
            sender.send(0, 0, y)
        ticker.wait()
    for loop, name in enumerate(("left", "right")):
        samples = [sample for sample in decoded(console.heard(), Sample) if sample.loop == loop]
        assert samples[-50].tick == samples[-1].tick - 49 > 40
        assert {sample.y for sample in samples} == {loop}
        assert {s.name for s in decoded(console.heard(), Status) if s.loop == loop} == {name}


@pytest.mark.parametrize(("dt", "ticks"), [(0.01, 10), (2.0, 1)])
def test_a_program_that_reads_its_console_loses_nothing(connect, dt, ticks):
    console, typed = connect(), bytearray()
    console.alive = False
    sender = Telemetry(dt)
    for _ in range(20):
        console.input += b"42\n"
        run(sender, dt, ticks)
        typed += console.input
        console.input.clear()
        run(sender, dt, 3)
    assert typed == b"42\n" * 20


def test_endless_input_cannot_hold_up_a_tick(connect):
    console = connect()
    console.input += bytes(10_000)
    run(Telemetry(0.001), 0.001, 200)
    assert len(console.input) > 9000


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
    lines = stream(connect, ticks=12).splitlines(keepends=True)
    parts = [i for i, line in enumerate(lines) if not decoded(line, Sample)]
    assert len(decoded(b"".join(lines), Status)) == 1
    for lost in parts:
        assert decoded(b"".join(lines[:lost] + lines[lost + 1 :]), Status) == []


def test_another_format_is_refused_by_name(connect):
    with pytest.raises(CommandError, match=r"format 1.*loopid flash"):
        decoded(stream(connect).replace(b"~2", b"~1"), Sample)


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

    counts = rng.choices([0, 0, 1, 2, 3, 9, 255], [9, 9, 9, 9, 9, 3, 1], k=7)
    ints = rng.choices([0, 1, 10_000, 10_000, 2**30, 2**32 - 1], k=5)
    status = struct.pack(telemetry.STATUS_HEAD, *ints[:2], *counts, *ints[2:4])
    status += floats(sum(counts)) + rng.choice([b'/\n=1,"\n[/x]', b"\ntuned\n", rng.randbytes(20)])
    parts = [status[at : at + 16].ljust(16, b"\0") for at in range(0, len(status), 16)]
    kinds = [1] + [2] * (len(parts) - 2) + [3]
    sample = struct.pack("<I", ints[4]) + floats(3)
    lines, check, loop = b"", 0, rng.choice([0, 0, 1, 200])
    for kind, payload in [(0, sample), *zip(kinds, parts, strict=True)]:
        sent = kind if rng.random() > 0.03 else rng.randrange(6)
        line, check = spelled(sent, payload, check if sent in (2, 3) else 0, loop)
        lines += line
    return lines


def spelled(kind, payload, check, loop=0):
    lines = Lines()
    check = put(lines, struct.unpack("<4i", payload), 0, kind | loop << 8, check)
    lines.asked = True
    take_burst(lines)
    return bytes(lines.burst)[:32], check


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
    decoder, check, lines = Decoder(), 0, []
    for kind in [1] + [2] * 8000:
        line, check = spelled(kind, bytes(16), check)
        lines.append(line)
    tracemalloc.start()
    for line in lines:
        list(decoder.feed(line))
    for _ in range(1000):
        list(decoder.feed(b"x" * 10_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000


def test_compiled_it_sends_samples_and_statuses_with_the_heap_locked(tmp_path):
    program = """
import micropython
from uloopid import ARX, PID, Telemetry

class Console:
    waiting = written = 0

    def poll(self, _):
        self.waiting = not self.waiting
        return b"1" if self.waiting else b""

    def write(self, lines):
        self.written += len(lines) // 8

console, telemetry = Console(), Telemetry(0.01, ARX(2, 2), PID(1, 1, 0, 0.01))
link = telemetry._link
link._poll, link._read, link._write = console.poll, len, console.write
link._byte[0], link._abandoned = 7, lambda: True

def send(ticks):
    for tick in range(ticks):
        telemetry.send(None, 0.5, tick)

send(10)
micropython.heap_lock()
send(200)
micropython.heap_unlock()
"""
    with virtual_board(tmp_path, flashed()) as virtual, open_virtual(virtual) as board:
        board.exec(program)
        assert board.eval("console.written") > 220
