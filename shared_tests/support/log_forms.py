"""One small table, in each of the forms that people save."""

ROWS = [(0.0, 1.5, 20.25), (0.5, -2.0, 21.5), (1.0, 3.0, 1234.5), (1.5, 0.25, 22.0)]


def lines(pattern, rows=ROWS):
    return "".join(pattern.format(*row) + "\n" for row in rows)


def commas(text):
    return text.replace(".", ",")


CSV = "t,u,y\n" + lines("{},{},{}")


NAMED = {
    "commas": CSV,
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", " | "),
    "spaces": "  t   u  y\n" + lines("{:6} {:8}\t{:9} "),
    "decimal commas": commas(CSV.replace(",", ";")),
    "decimal commas and tabs": commas(CSV.replace(",", "\t")),
    "decimal commas and spaces": commas(CSV.replace(",", " ")),
    "quoted decimal commas": "t,u,y\n" + commas(lines('"{}","{}","{}"')),
    "thousands commas": "t,u,y\n" + lines('{},{},"{:,}"'),
    "thousands points": commas(CSV.replace(",", ";")).replace("1234", "1.234"),
    "thousands spaces": commas(CSV.replace(",", ";")).replace("1234", "1\u00a0234"),
    "typographic minus": CSV.replace("-", "\u2212"),
    "exponents": "t,u,y\n" + lines("{:+E},{:+E},{:+E}"),
    "CR LF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "UTF-8 with a mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "UTF-16 with no mark": CSV.encode("utf-16-le"),
    "noise from a reset": b"\xff\x00\xfa\x81\n" + CSV.encode(),
    "noise that starts with a control code": b"\x03\x1c\x90\xe2\n" + CSV.encode(),
    "padding from an SD card": CSV + "\0" * 50,
    "titles": "Motor test, run 3\nDate,2024-01-31\nGain,5\n\n" + CSV,
    "group names": "clock,in,out\n" + CSV,
    "unit row": CSV.replace("y\n", "y\ns,%,degC\n"),
    "comments": "# a b c\n" + CSV.replace("21.5\n", "21.5 # step 1\n// 1,2,3\n"),
    "commented header": "# t, u, y\n" + lines("{} {} {}"),
    "blank rows": CSV.replace("\n", "\n\n ,,\n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "a footer": CSV + "mean,0.7,324\n",
    "messages": CSV.replace("21.5\n", "21.5\nheater on\nt,u,y\n"),
    "stale rows before the header": lines("{},{},{}", ROWS[:1])
    + CSV.replace("0.0,1.5,20.25\n", ""),
    "units in cells": "t,u,y\n" + lines("{} s,{}%,{}\u00b0C"),
    "a tag on each row": "t,u,y\n" + lines("DATA: {}, {}, {}"),
    "labels": lines("t: {}s, u: {} %, y: {}V"),
    "labels, plotter style": lines("t:{},u:{},y:{}"),
    "labels with equals": lines("t={} u={}V y={} degC"),
    "labels with spaced units": lines("t = {} s u = {} % y = {} C"),
    "labels with decimal commas": commas(lines("t={}; u={}; y={}")),
    "labels on separate lines": lines(">t:{}\n>u:{}\n>y:{}"),
    "labels after a logger's prefix": lines("[INFO] pid: t={} u={} y={}"),
    "JSON lines": lines('{{"t": {}, "u": {}, "y": {}}}'),
    "colours": lines("\x1b[32mt={} u={} y={}\x1b[0m"),
}
NAMELESS = {
    "no header": lines("{},{},{}"),
    "tuples": lines("({}, {}, {})"),
    "lists": ">>> run()\n" + lines("[{}, {}, {}]") + ">>> ",
    "torn tuples": "5, 2, 3)\n" + lines("({}, {}, {})") + "(2.0, 1, 2",
    "printed bytes": lines(r"b'{},{},{}\r\n'"),
    "torn ends": "5,20\n" + lines("{},{},{}") + "2.0,1",
}
