"""Whatever a file holds, `loopid fit` gives a result or a clear refusal."""

import io
import json
import random

import numpy as np
import openpyxl
import pytest

from loopid_tools.cli import main
from support.log_forms import NAMED, NAMELESS, ROWS

pytestmark = pytest.mark.filterwarnings("error")
ROUNDS = [12, pytest.param(1000, marks=pytest.mark.long)]
PIECES = [
    *(bytes([byte]) for byte in b'\n\r\0\t ,;|"()[]:=#.-+eE09\xff\xb0'),
    *(b"1e999", b"nan", b"9" * 400, b"12:00:01.250 -> ", b"31/02/2024 ", b"25:61:61", b"t,u,y\n"),
]


def workbook():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [("t", "u", "y"), *ROWS]:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


def mutated(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 6)):
        at, length = dice.randrange(len(data) + 1), dice.choice([0, 1, 1, 5, 40])
        copy = data[dice.randrange(len(data) + 1) :][:80] * dice.randint(1, 5)
        data[at : at + length] = dice.choice([b"", dice.choice(PIECES), copy, dice.randbytes(2)])
    return data


def succeeds(capsys, path, *options):
    status = main(["fit", str(path), "--json", "--no-plot", "--no-save", *options])
    printed = capsys.readouterr()
    if status:
        assert f"loopid: {path}: " in printed.err
    else:
        compile(json.loads(printed.out)["micropython"], "snippet", "exec")
    return not status


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_files(rounds, tmp_path, capsys):
    texts = [*NAMED.values(), *NAMELESS.values()]
    texts += [text * 6 for text in texts]
    originals = [workbook(), *(text if type(text) is bytes else text.encode() for text in texts)]
    dice, path, outcomes = random.Random(rounds), tmp_path / "log", set()
    for _ in range(2 * rounds):
        path.write_bytes(mutated(dice.choice(originals), dice))
        outcomes.add(succeeds(capsys, path))
    assert outcomes == {False, True}


def odd_signal(rng, rows):
    t = np.arange(rows)
    shape = rng.choice(
        [
            rng.standard_normal(rows),
            rng.standard_normal(rows).cumsum(),
            rng.standard_cauchy(rows),
            t >= rng.integers(rows),
            t == rng.integers(rows),
            t % rng.integers(1, 9),
            np.exp(t * rng.uniform(-30, 30) / rows),
            np.sin(t * rng.uniform(0, 3)),
            t,
        ]
    )
    return (shape + rng.choice([0, 1, 1e6])) * 10.0 ** rng.choice([0, 0, -12, 12, 45])


@pytest.mark.parametrize("rounds", ROUNDS)
def test_odd_signals(rounds, tmp_path, capsys):
    rng, path, outcomes = np.random.default_rng(rounds), tmp_path / "log", set()
    choices = ["", "", "--method arx", "--method tls", "--method armax", "--method narmax"]
    choices += ["--na 0", "--na 5 --nb 6", "--delay 9", "--decimate 7", "--input-before 0"]
    for _ in range(rounds):
        rows = rng.choice([5, 13, 20, 60, 300])
        time = np.cumsum(rng.choice([1.0, 1.3, 9.0], rows, p=rng.dirichlet([20, 0.1, 0.1])))
        u = odd_signal(rng, rows)
        y = rng.choice([odd_signal(rng, rows), np.roll(u, 1), u.cumsum()])
        np.savetxt(path, np.column_stack([time, u, y]), header="time_s u y")
        outcomes.add(succeeds(capsys, path, *rng.choice(choices).split()))
    assert outcomes == {False, True}
