"""Klipper: the Stats lines of klippy.log, and the heattest.txt of `PID_CALIBRATE WRITE_FILE=1`."""

import re

import numpy as np

from loopid.logs.formats.reports import NUMBER, OTHER, Reports
from loopid.logs.log import Log, LogError, Loop, log_of
from loopid.logs.source import Form, Source

# Stats 1430.0: ... chamber: temp=29.8 heater_bed: target=60 temp=50.9 pwm=1.000 ...
_STATS = re.compile(rf"Stats ({NUMBER}): .*=")
_SENSOR = re.compile(
    rf" ([^ :]{{1,64}}): (?:target=({NUMBER}) )?temp=({NUMBER})(?: pwm=({NUMBER}))?(?= |$)"
)
# Each change of power, then each reading; the first number of both is the time.
_POWER = re.compile(rf"pwm: ({NUMBER}) ({NUMBER})")
_READING = re.compile(rf"({NUMBER}) ({NUMBER})")


def read_stats(source: Source, form: Form) -> Log | None:
    if "Stats " not in source.text:
        return None
    reports = Reports()
    for number, line in enumerate(source.lines, 1):
        if stats := _STATS.match(line):
            fields = {"time": stats[1]}
            for name, *values in _SENSOR.findall(line):
                named = zip(("target", "temp", "pwm"), values, strict=True)
                fields |= {f"{name} {field}": value for field, value in named if value}
            reports.add(number, fields)
    if not reports.lines:
        return None
    columns = reports.columns()
    heaters = [name.removesuffix(" pwm") for name in columns if name.endswith(" pwm")]
    if not heaters:
        raise LogError("this Klipper log has no Stats line with a heater's power")
    heaters.sort(key=lambda name: not name.startswith("extruder"))
    units = {name: "\u00b0C" for name in columns if name.endswith((" temp", " target"))}
    loops = [Loop(f"{name} pwm", f"{name} temp", f"{name} target") for name in heaters]
    skipped = source.skipped(OTHER, reports.lines)
    return log_of(columns, units | {"time": "s"}, reports.lines, skipped=skipped, loops=loops)


def read_heattest(source: Source, form: Form) -> Log | None:
    if not _POWER.fullmatch(source.lines[0]):
        return None
    changes, reports = [(-np.inf, 0.0)], Reports()  # The heater is off until the test begins.
    powers = []
    for number, line in enumerate(source.lines, 1):
        if found := _POWER.fullmatch(line):
            changes.append((float(found[1]), float(found[2])))
            powers.append(number)
        elif found := _READING.fullmatch(line):
            reports.add(number, {"time": found[1], "temp": found[2]})
    if not reports.lines:
        return None
    time, temp = reports.columns().values()
    since, power = np.array(sorted(changes)).T
    columns = {"time": time, "pwm": power[np.searchsorted(since, time, "right") - 1], "temp": temp}
    units = {"time": "s", "temp": "\u00b0C"}
    return log_of(
        columns, units, reports.lines, skipped=source.skipped(OTHER, powers + reports.lines)
    )
