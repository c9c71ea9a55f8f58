"""All the vectors, fresh from the host, and the folder that keeps them."""

from pathlib import Path

from loopid_dev.golden import design_cases, estimator_cases, model_cases, process_cases
from loopid_golden import FOLDER, SUFFIX
from loopid_tools.verify.blocks import same_vector


def make_vectors() -> dict[str, bytes]:
    cases = [*estimator_cases.cases(), *model_cases.cases(), *process_cases.cases()]
    for name, vector in cases:
        if not all(vector.checks.values()):
            raise ValueError(f"{name} has a check that no row determines: {vector.checks}")
    return {name: vector.encode() for name, vector in cases} | design_cases.vectors()


def stale(fresh: dict[str, bytes], folder: Path = Path(FOLDER)) -> list[str]:
    """The vectors that are missing from the folder, differ there, or are no longer made."""
    stored = {path.stem: path.read_bytes() for path in folder.glob("*" + SUFFIX)}
    return [
        name
        for name in sorted(fresh | stored)
        if not same_vector(fresh.get(name, b""), stored.get(name, b""))
    ]


def refresh(fresh: dict[str, bytes], folder: Path = Path(FOLDER)) -> list[str]:
    """Mend the stale vectors and name them. Those that differ only in their last digits stay."""
    folder.mkdir(exist_ok=True)
    changed = stale(fresh, folder)
    for name in changed:
        path = folder / (name + SUFFIX)
        if name in fresh:
            path.write_bytes(fresh[name])
        else:
            path.unlink()
    return changed
