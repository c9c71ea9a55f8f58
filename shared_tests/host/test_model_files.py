"""Saving and loading models, and refusing everything else."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import loopid
from loopid_dev.host_benchmark.records import linear_record, nonlinear_record
from loopid_dev.host_benchmark.timing import peak_megabytes

FIXTURES = Path(__file__).parent / "fixtures"
U, Y = linear_record(300, (0.5,))
TWO_U, TWO_Y = np.column_stack([U, U[::-1]]), np.column_stack([Y, linear_record(300, seed=1)[1]])
MODELS = {
    "arx": (U, Y, lambda u, y: loopid.arx(u, y, 2, 2, delay=0)),
    "unsettled armax": (U, Y, lambda u, y: loopid.armax(u, y, 2, 2, 1, max_iterations=1)),
    "arma": (None, Y, lambda u, y: loopid.armax(u, y, 2, 0, 1)),
    "coupled": (TWO_U, TWO_Y, lambda u, y: loopid.armax(u, y, 2, 1, 1, delay=(1, 2))),
    "coupled fir": (TWO_U, TWO_Y, lambda u, y: loopid.arx(u, y, 0, 2)),
    "coupled ar": (None, TWO_Y, lambda u, y: loopid.arx(u, y, 1)),
    "two inputs": (TWO_U, Y, lambda u, y: loopid.arx(u, y, 1, 1)),
    "not fitted": (U, Y, lambda u, y: loopid.LinearModel([0.1], [1 / 3])),
    "narmax": (*nonlinear_record(900, c1=0.8), lambda u, y: loopid.narmax(u, y, 2, 2)),
    "unused input": (TWO_U, Y, lambda u, y: loopid.narmax(u, y, 2, 1, forgetting=0.99)),
}


@pytest.mark.parametrize("name", MODELS)
def test_round_trip_is_exact(name, tmp_path):
    u, y, fit = MODELS[name]
    model, path = fit(u, y), tmp_path / "model.json"
    model.save(path)
    loaded = loopid.load_model(str(path))
    assert repr(loaded) == repr(model)
    assert loaded.equation(stderr=True) == model.equation(stderr=True)
    assert_array_equal(loaded.noise_std, model.noise_std)
    assert_array_equal(loaded.predict(u, y), model.predict(u, y))
    assert_array_equal(loaded.simulate(u, y), model.simulate(u, y))
    json.loads(path.read_text(), parse_constant=pytest.fail)
    assert list(tmp_path.iterdir()) == [path]


def test_version_1_files_always_open():
    linear = loopid.load_model(FIXTURES / "linear_v1.json")
    assert (
        str(linear)
        == "y[t] = 1.5 y[t-1] - 0.7 y[t-2] + 1 u[t-2] + 0.5 u[t-3] + 0.6 e[t-1] + 3 + e[t]"
    )
    assert (linear.stderr.offset, linear.noise_std, linear.iterations) == (0.05, 0.5, 6)
    coupled = loopid.load_model(FIXTURES / "coupled_v1.json")
    assert str(coupled).endswith(
        "y2[t] = 0.1 y1[t-1] + 0.7 y2[t-1] - 0.5 u1[t-1] + 0.8 u2[t-3] - 1 + e2[t]"
    )
    nonlinear = loopid.load_model(FIXTURES / "nonlinear_v1.json")
    assert str(nonlinear) == "y[t] = 0.8 u[t-2] - 0.05 u[t-1]*y[t-2]^2 + 2 + 0.4 e[t-1] + e[t]"
    assert nonlinear.forgetting == 0.99


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad(encoding, tmp_path):
    original = FIXTURES / "linear_v1.json"
    (tmp_path / "m.json").write_text(original.read_text(), encoding=encoding, newline="\r\n")
    assert str(loopid.load_model(tmp_path / "m.json")) == str(loopid.load_model(original))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "version 3"),
        ("loopid model", "other", "format"),
        ('"b": ', '"B": ', '"b" is missing'),
        ("-1.5", "null", "a has NaN in row 0"),
        ("-1.5", '"-1.5"', '"a" must be a number'),
        ("-1.5", "[" * 100_000, "not valid JSON"),
        ("[2]", "[1000000000000]", "delay"),
        ("}", "", "not valid JSON"),
        ("}", "}" + " " * (16 << 20), "larger than 16 MB"),
    ],
    ids=lambda text: text[:20],
)
def test_faults_are_named(old, new, message, tmp_path):
    path = tmp_path / "m.json"
    path.write_text((FIXTURES / "linear_v1.json").read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"m.json: .*{message}"):
        loopid.load_model(path)


def test_a_failed_save_spares_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "m.json"
    path.write_text("old")

    def full_disk(self, text, encoding):
        self.write_bytes(b"{")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full_disk)
    with pytest.raises(OSError, match=r"No space.*/m\.json"):
        loopid.LinearModel([0.5], [1]).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


ODD_VALUES = [None, True, 0, -1, 2, 10**6, 10**400, 1e308, float("nan"), "", "linear", "nonlinear"]
ODD_VALUES += [[], [[]], [[[]]], [[[], []]], [[[[1]]]], [1, [2]], [[[1]], [[1, 2]]], {}, {"a": 1}]
ODD_VALUES += [
    "e[t-999999]",
    "y[t-999999]^20",
    "u9999[t]",
    "\ud800",
    [0.5] * 300,
    [[[0.5] * 3] * 3],
]


def mutated_value(value, dice):
    if isinstance(value, dict | list) and value and dice.random() < 0.8:
        value = copy.copy(value)
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if dice.random() < 0.15:
            del value[key]
        else:
            value[key] = mutated_value(value[key], dice)
        return value
    return dice.choice([*ODD_VALUES, [value], [value, value]])


def mutated_file(data, dice):
    if dice.random() < 0.3:
        start = dice.randrange(len(data))
        patch = dice.choice(
            [dice.randbytes(2), bytes(dice.choices(b'0123456789e-.,[]"', k=3)), b""]
        )
        return data[:start] + patch + data[start + dice.choice([0, 1, 3, 999]) :]
    fields = json.loads(data)
    for _ in range(dice.randint(1, 3)):
        fields = mutated_value(fields, dice)
    return json.dumps(fields).encode()


def load_and_use(path):
    """Whether the file loaded. One that loads must also print, run and save."""
    try:
        model = loopid.load_model(path)
    except ValueError as error:
        assert str(error).startswith("cannot load a model from")
        assert len(str(error)) < 500
        return False
    assert "[t] = " in repr(model)
    if model.max_lag < 1000 and model.inputs < 10:
        y = np.ones((model.max_lag + 9, model.outputs))
        u = np.ones((len(y), model.inputs)) if model.inputs else None
        assert model.predict(u, y).shape == model.simulate(u, y).shape == y.shape
    model.save(path)
    assert repr(loopid.load_model(path)) == repr(model)
    return True


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("files", [1000, pytest.param(200_000, marks=pytest.mark.long)])
def test_fuzzed_files_load_or_are_refused(files, tmp_path):
    dice, path = random.Random(files), tmp_path / "m.json"
    originals = [file.read_bytes() for file in sorted(FIXTURES.glob("*.json"))]
    outcomes = []
    for _ in range(files):
        path.write_bytes(mutated_file(dice.choice(originals), dice))
        assert peak_megabytes(lambda: outcomes.append(load_and_use(path))) < 100
    assert 0.01 < np.mean(outcomes) < 0.5
