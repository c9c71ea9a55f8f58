"""Small logs in the formats that programs define."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import scipy.io

CASES = Path(__file__).parents[1] / "fit" / "cases"
K = np.arange(40)
T, U, Y = K * 0.5, (K // 7 % 4) * 10.0, np.round(np.sin(K / 3) * 5 + 20, 1)


def written(save, *args, **options):
    stream = io.BytesIO()
    save(stream, *args, **options)
    return stream.getvalue()


def mat(compressed=True, **variables):
    return written(scipy.io.savemat, variables, do_compression=compressed)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def workbook():
    book = openpyxl.Workbook()
    for row in [("t", "u", "y"), *zip(T, U, Y, strict=True)]:
        book.active.append(row)
    return written(book.save)


def rows(pattern):
    return "".join(pattern.format(t=t, u=u, y=y) + "\n" for t, u, y in zip(T, U, Y, strict=True))


def lvm(x_columns, names, row, separator="Tab"):
    text = (
        f"LabVIEW Measurement\t\nSeparator\t{separator}\nX_Columns\t{x_columns}\n"
        "***End_of_Header***\t\n\t\n***Start_Special***\n1\t2\t3\n***End_Special***\n"
        "Channels\t2\nY_Unit_Label\tVolts\tVolts\nX_Dimension\tTime\tTime\nX0\t0.0E+0\t0.0E+0\n"
        f"Delta_X\t0.500000\t0.500000\n***End_of_Header***\n{names}\tComment\n" + rows(row)
    )
    return text.replace("\t", ",") if separator == "Comma" else text


def history(*changes, attributes=""):
    lines = [
        f"{entity},{state},{np.datetime64('2026-03-01', 'ms') + int(1000 * t)}Z{more}\n"
        for entity, state, t, more in changes
    ]
    return f"entity_id,state,last_changed{attributes}\n" + "".join(lines)


TABLE = np.column_stack([T, U, Y])
FORMATS = {
    "npy": written(np.save, TABLE),
    "npy, in rows": written(np.save, TABLE.T.astype(">f8")),
    "npy, structured": written(np.save, np.rec.fromarrays([T, U, Y], names="t,u,y")),
    "npz": written(np.savez_compressed, t=T, u=U, y=Y, gain=3),
    "mat": mat(t=T, u=U.astype(np.int16), y=Y[:, None], title="a step", Ts=0.5),
    "mat, uncompressed": mat(False, data=TABLE),
    "mat, a struct": mat(False, run={"time": T, "signals": {"u": U, "y": Y}}),
    "mat, a cell": mat(False, data=np.array([T, U, Y, None], object)[:3]),
    "xlsx": workbook(),
    "JSON lists": json.dumps({"t": T.tolist(), "u": U.tolist(), "y": Y.tolist(), "by": "me"}),
    "JSON records": json.dumps([dict(zip("tuy", row, strict=True)) for row in TABLE.tolist()]),
    "JSON rows": json.dumps(TABLE.tolist()),
    "SysId": json.dumps({"slow-forward": [[t, u, 0, y] for t, u, y in TABLE.tolist()]}),
    "lvm": lvm("One", "X_Value\ta\tb", "{t}\t{u}\t{y}\tnote 1"),
    "lvm, no times": lvm("No", "X_Value\ta\tb", "\t{u}\t{y}"),
    "lvm, times for each": lvm("Multi", "X_Value\ta\tX_Value\tb", "{t}\t{u}\t{t}\t{y}"),
    "lvm, commas": lvm("One", "X_Value\ta\tb", "{t}\t{u}\t{y}", "Comma"),
    "lvm, decimal commas": lvm("One", "X_Value\ta\tb", "{t}\t{u}\t{y:.3f}").replace(".", ","),
    "Klipper": "Start printer\n"
    + rows(
        "Stats {t}: gcodein=0 mcu: freq=9 pi: temp=40.1 heater_bed: target=60 temp={t} pwm={t} "
        "print_time=1.0 extruder: target=200 temp={y} pwm={u} sysload=0.1"
    ),
    "heattest": "".join(f"pwm: {T[k]:.3f} {U[k]:.3f}\n" for k in K[7::7]) + rows("{t} {y}"),
    "Marlin": rows("Send: M105\n12:00:{t:06.3f} : ok T:{y} /200.00 B:21.0 /0.0 @:{u} B@:0 W:?"),
    "Marlin 1.0": rows("12:00:{t:06.3f} ok T:{y} @:{u}"),
    "Marlin, the bed": rows("[12:00:{t:06.3f}] T:21.0 /0.0 (900) B:{y} /60.0 (80) @:0 B@:{u}"),
    "Marlin, the second hotend": rows(
        "12:00:{t:06.3f} T:{y} /9.0 T0:20.0 /0.0 T1:{y} /9.0 @:{u} @0:0 @1:{u}"
    ),
    "Home Assistant": history(
        *[("sensor.power", U[k], T[k], "") for k in K[::7]],
        *[("sensor.temperature", y, t, "") for t, y in zip(T, Y, strict=True)],
        ("sun.sun", "above_horizon", 0, ""),
    ),
}
