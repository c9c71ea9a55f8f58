import asyncio

import pytest

from support import micropython
from uloopid import PID, run_loop_async

BESIDE_ANOTHER_TASK = """
import asyncio
from uloopid import PID, run_loop_async

written, turns = [], []

async def read():
    await asyncio.sleep(0)
    return 1

async def main():
    pid = PID(2, 0, 0, DT, (0, 10), safe_output=3)
    task = asyncio.create_task(run_loop_async(pid, read, written.append, 4))
    while len(written) < 5 and not task.done():
        turns.append(len(written))
        await asyncio.sleep(0)
    task.cancel()
    try:
        await task
    except asyncio.CancelledError:
        print(written[0], written[-1], set(turns) == set(range(5)))

asyncio.run(main())
"""


@pytest.mark.parametrize("dt", ["0.02", "1e-5"])
def test_other_tasks_get_a_turn_on_every_tick_and_cancelling_is_safe(dt, capsys):
    program = BESIDE_ANOTHER_TASK.replace("DT", dt)
    exec(program, {})
    assert capsys.readouterr().out == micropython.run(program) == "6.0 3 True\n"


def test_it_keeps_its_rate_and_ends_safe():
    written = []
    loop = run_loop_async(PID(0, 1, 0, 0.02), float, written.append, 1, duration=0.2)
    asyncio.run(loop)
    assert 0.1 < written[-2] < 0.21
    assert written[-1] == 0


ABANDONED = """
import os
from uloopid import PID, run_loop_async
import asyncio

written = [], []

async def main():
    for log in written:
        asyncio.create_task(run_loop_async(PID(1, 0, 0, DT), float, log.append, 5, telemetry=False))
    await asyncio.sleep(0.01)
    END

try:
    asyncio.run(main())
except BaseException:
    pass
"""


@pytest.mark.parametrize(
    "end",
    [
        "return",
        "1 / 0",
        "raise SystemExit",
        "raise KeyboardInterrupt",
        "os.system('(sleep 0.1; kill -INT $PPID) &'); await asyncio.sleep(30)",
    ],
)
def test_every_loop_is_made_safe_though_micropython_cancels_no_task(end):
    code = ABANDONED.replace("DT", "60").replace("END", end) + "print(written)"
    assert micropython.run(code).strip() == "([5.0, 0.0], [5.0, 0.0])"


def test_a_loop_that_a_later_scheduler_resumes_is_made_safe_again():
    code = ABANDONED.replace("DT", "0.002").replace("END", "return")
    code += "asyncio.run(main())\nprint(written[0][::-1])"
    assert micropython.run(code).startswith("[0.0, 0.0, 5.0")


def test_it_refuses_to_drive_under_a_scheduler_that_it_could_not_wrap():
    code = """
import asyncio, uloopid

async def main():
    await uloopid.run_loop_async(uloopid.PID(1, 0, 0, 1), float, print, 5)

try:
    asyncio.run(main())
except RuntimeError as error:
    print(error)
"""
    assert micropython.run(code) == "0.0\nimport run_loop_async before asyncio.run starts\n"
