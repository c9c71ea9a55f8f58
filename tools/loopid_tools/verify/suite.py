"""Runs vectors on a target, and prints each one's worst error beside its limit."""

from collections.abc import Mapping
from pathlib import Path

import loopid_golden
from loopid_tools.board import Board
from loopid_tools.verify.targets import BoardTarget, LocalTarget, Target


def verify_board(board: Board) -> bool:
    """Whether the package that is installed or mounted on a board passes the golden vectors."""
    return _verify(BoardTarget(board))


def verify_here(single: bool = True) -> bool:
    """The same under CPython: in true float32, as most boards compute, or else in double."""
    return _verify(LocalTarget(single))


def _verify(target: Target) -> bool:
    print(target.description)
    return report(target, golden_vectors())


def golden_vectors() -> dict[str, bytes]:
    return {name: Path(loopid_golden.path(name)).read_bytes() for name in loopid_golden.names()}


def report(target: Target, vectors: Mapping[str, bytes]) -> bool:
    """True if some vector passed and none failed."""
    width = max(map(len, vectors))
    print(f"{'case':{width}}  {'rows':>6}  {'error':>7}  {'limit':>7}", flush=True)
    failed, left_out = [], 0
    for name, vector in vectors.items():
        rows, error, limit, fault = outcome = target.run(vector)
        verdict = "ok"
        if outcome.excuse:
            verdict, left_out = f"not run: {outcome.excuse}", left_out + 1
        elif fault:
            verdict = f"FAILED {fault}"
            failed.append(name)
        figures = f"{error:7.1e}  {limit:7.1e}" if limit else f"{'-':>7}  {'-':>7}"
        print(f"{name:{width}}  {rows:6}  {figures}  {verdict}", flush=True)

    summary = f"{len(vectors) - len(failed) - left_out} of {len(vectors)} passed"
    summary += f", {len(failed)} FAILED" if failed else ""
    print(summary + (f", {left_out} not run" if left_out else ""))
    return not failed and left_out < len(vectors)
