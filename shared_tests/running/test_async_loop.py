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


def test_ctrl_c_makes_every_loop_safe_though_micropython_cancels_no_task():
    code = """
import asyncio, os
from uloopid import PID, run_loop_async

written = [], []

async def main():
    for log in written:
        asyncio.create_task(run_loop_async(PID(1, 0, 0, 60), float, log.append, 5, telemetry=False))
    os.system("(sleep 0.5; kill -INT $PPID) &")
    await asyncio.sleep(30)

try:
    asyncio.run(main())
except KeyboardInterrupt:
    print(written)
"""
    assert micropython.run(code).strip() == "([5.0, 0.0], [5.0, 0.0])"
