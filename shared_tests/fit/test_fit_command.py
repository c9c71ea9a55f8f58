"""`loopid fit`, from a file to what it prints and writes."""

import re
from pathlib import Path

import numpy as np
import pytest

import loopid
from loopid_dev.golden import scenarios
from loopid_golden.runner import flat
from loopid_tools.cli import main
from loopid_tools.fit import progress
from support.public_data import public_data
from support.signals import held, respond
from support.virtual_board import connect, flashed, virtual_board
from uloopid.design import stability_margin

PLANT = loopid.ProcessModel([2], [8, 1], 2)
U = 5 + held(400, 6, np.linspace(-1, 1, 5))
Y = 20 + respond(PLANT, U - 5) + 0.01 * np.random.default_rng(1).standard_normal(400)
TIME = 0.1 * np.arange(400)
NO_FILES = ("--no-plot", "--no-save")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(header="time,pwm,temp", columns=(TIME, U, Y)):
    table = np.column_stack(columns)
    np.savetxt("log.csv", table, "%.10g", ",", header=header, comments="", encoding="utf-8")
    return "log.csv"


def test_it_reports_the_plant_and_writes_a_model_and_a_picture(capsys):
    assert main(["fit", write()]) == 0
    printed = capsys.readouterr().out
    for line in (
        r"Free-run fit +9\d\.\d%",
        "Verdict +good",
        "Model +one lag, dead time;",
        r"Gain +(2\.00|1\.99).* \([.\d]+ to 2[.\d]*\)",
        r"Time constant +0\.(80|79)\d* s",
        r"Dead time +0\.2 s",
    ):
        assert re.search(line, printed), line
    assert loopid.load_model("log.model.json").a == pytest.approx(PLANT.a, abs=1e-3)
    assert Path("log.fit.png").read_bytes().startswith(b"\x89PNG")


def test_json_has_the_model_its_intervals_and_safe_gains(fit):
    found = fit(write())
    assert [found[key] for key in ("rows", "dt", "na", "nb", "delay")] == [400, 0.1, 1, 1, 3]
    assert found["a"] + found["b"] == pytest.approx([*PLANT.a, *PLANT.b], abs=1e-3)
    assert found["offset"] == pytest.approx(10 * (1 + PLANT.a[0]), rel=0.01)
    assert min(found["fit_free_run"], found["fit_one_step"]) > 97
    assert stability_margin(PLANT.a, PLANT.b, 3, 0.1, tuple(found["pid"].values())) > 0.5
    for name, truth in ("gain", 2), ("time_constant", 0.8), ("dead_time", 0.2):
        assert found["intervals"][name][0] < truth < found["intervals"][name][1]


@pytest.mark.parametrize("method", ["oe", "arx", "armax", "tls"])
def test_options_fix_the_method_and_the_orders(fit, method):
    found = fit(write(), "--method", method, "--na", 1, "--nb", 2, "--delay", 2)
    assert [found[key] for key in ("method", "na", "nb", "delay")] == [method, 1, 2, 2]
    assert found["b"] == pytest.approx([0, *PLANT.b], abs=5e-3)


CASES = {
    "process": ("time,pwm,temp", (TIME, U, Y), []),
    "arx": ("time,pwm,temp", (TIME, U, Y), ["--method", "oe"]),
    "armax": ("u,y", scenarios.excited(600, c=(0.6,)), ["--method", "armax"]),
    "narmax": ("u,y", scenarios.nonlinear(600), ["--method", "narmax"]),
    "coupled": ("a,b,c,d", scenarios.coupled(600), ["--input", "a,b", "--output", "c,d"]),
}


@pytest.mark.parametrize("case", CASES)
def test_its_lines_start_the_boards_estimator_from_the_model(fit, tmp_path, case):
    header, columns, options = CASES[case]
    found = fit(write(header, columns), *options)
    u, y = (signal.tolist() for signal in columns[-2:])
    shown = {"narmax": "model.theta", "process": "model.step_response(30)"}
    parameters = shown.get(case, "(model.a, model.b)")
    wanted = found.get("theta") or [found["a"], found["b"]]
    if case == "process":
        wanted = loopid.load_model("log.model.json").step_response(30).tolist()
    with virtual_board(tmp_path, flashed()) as virtual, connect(virtual) as board:
        board.exec(found["micropython"])
        assert board.eval("model.ready and model.holding")
        started = flat(board.eval(parameters))
        board.exec(f"for row in zip({u}, {y}): model.update(*row)")
        assert not board.eval("model.holding")
        learned = flat(board.eval(parameters))
    assert started == pytest.approx(flat(wanted), rel=1e-4)
    # A step response is in units of y, and this one rises to 2.
    assert learned == pytest.approx(started, abs=0.04 if case == "process" else 0.02)


def test_the_board_does_not_learn_its_way_to_a_biased_model(fit):
    u = held(3000, 40)
    y = respond(loopid.ProcessModel([1], [50, 1]), u) + 0.05 * np.random.default_rng(1).normal(
        size=3000
    )
    names = {}
    exec(fit(write("u,y", (u, y)), "--method", "oe")["micropython"], names)
    model = names["model"]
    for row in zip(u, y, strict=True):
        model.update(*row)
    assert not model.holding
    assert (model.gain, model.time_constant) == pytest.approx((1, 50), rel=0.03)


def test_narmax_on_raw_counts_runs_on_the_board(fit):
    u, y = (1e8 * (signal + 3) for signal in scenarios.nonlinear(600))
    names = {}
    exec(fit(write("u,y", (u, y)), "--method", "narmax")["micropython"], names)
    model = names["model"]
    started = list(model.theta)
    assert all(model.update(*row) for row in zip(u.tolist(), y.tolist(), strict=True))
    assert not model.holding and list(model.theta) == pytest.approx(started, abs=0.1)


@pytest.mark.parametrize(
    ("u", "limits"), [(20 * U - 60, (0, 60)), (1e6 + U / 10, (1e6 + 0.4, 1e6 + 0.6))]
)
def test_the_printed_limits_differ_and_let_a_heater_go_off(fit, u, limits):
    names = {}
    exec(fit(write("u,y", (u, Y)))["micropython"], names)
    assert names["pid"].limits == pytest.approx(limits, abs=1e-3)


def test_a_log_that_starts_with_the_step_needs_the_earlier_input(fit, capsys):
    y = 20 + respond(loopid.ProcessModel([0.5], [30, 1]), np.full(200, 100.0))
    log = write("pwm,temp", (np.full(200, 100), y))
    assert main(["fit", log]) == 1
    assert re.search("'pwm' never changes .* --input-before", capsys.readouterr().err)
    found = fit(log, "--input-before", 0)
    assert (found["gain"], found["time_constant"]) == pytest.approx((0.5, 30), rel=1e-3)


def test_a_poor_model_gets_no_gains(fit):
    found = fit(write(columns=(TIME, U, np.random.default_rng(2).standard_normal(400))))
    assert (found["verdict"], found["pid"]) == ("poor", None)
    assert "PID" not in found["micropython"]


def test_no_file_is_overwritten_unasked(fit, capsys):
    log, mine = write(), Path("log.model.json")
    mine.write_text("mine")
    assert [fit(log)["files"]["model"] for _ in range(2)] == ["log.model-2.json"] * 2
    for name, more, refusal in ((mine, [], "--force"), (log, ["--force"], "the log itself")):
        assert main(["fit", log, "--save", str(name), *more]) == 1
        assert refusal in capsys.readouterr().err
    assert mine.read_text() == "mine"
    fit(log, "--save", mine, "--force")
    assert loopid.load_model(mine).delay == 3
    assert len(list(Path().iterdir())) == 3


def test_a_columns_name_stays_text(capsys):
    name = "$\\frac{$ \x1b]0;x\x07\x0craise SystemExit"
    log = write(f"time,{name},temp")
    assert main(["fit", log, "--input", "2", "--no-save"]) == 0
    printed = capsys.readouterr().out
    assert all(line.isprintable() for line in printed.split("\n"))
    names = {}
    exec(printed.partition("On the board:")[2], names)
    assert names["model"].delay == 3
    assert Path("log.fit.png").exists()


def test_long_work_says_what_it_is_doing(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "POLL_SECONDS", 0.001)
    assert main(["fit", write(), *NO_FILES]) == 0
    assert "fitting the process model" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "u", "y", "reference"),
    [
        ("dryer.dat", 1, 2, 85.9),
        ("robot_arm.dat", 1, 2, 97.0),
        ("dcmotor_cc_dec500.csv", 1, 2, 50.3),
        ("cascaded_tanks.csv", "uEst", "yEst", 69.6),
    ],
)
def test_the_first_half_of_a_public_record_predicts_the_second(fit, name, u, y, reference):
    log = loopid.read_log(public_data(f"plants/{name}"))
    u, y, half = log[u], log[y], len(log) // 2
    fit(write("u,y", (u[:half], y[:half])))
    run = loopid.load_model("log.model.json").simulate(u[half:], y[half:])
    print(f"{name}: {loopid.fit_percent(y[half:], run):.1f}%")
    assert loopid.fit_percent(y[half:], run) > reference - 2


def test_tclabs_warm_up_is_called_poor(fit):
    options = public_data("plants/tclab_mimo.txt"), "--input", "2,3", "--output", "4,5"
    assert fit(*options, "--lines", ":300")["verdict"] == "poor"
    assert fit(*options)["verdict"] == "good"
