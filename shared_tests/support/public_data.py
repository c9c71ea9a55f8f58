"""Other people's measurements, which are kept beside the checkout and never inside it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def public_data(name):
    """The path of a public data file, such as "plants/dryer.dat"; skips the test without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data file {name} is not beside this checkout")
    return path
