"""The examples in the host's docstrings print what they claim."""

import doctest
import importlib
import pkgutil

import pytest

from loopid import estimators, models


@pytest.mark.parametrize("package", [estimators, models])
def test_docstrings(package):
    names = [found.name for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 3
    assert sum(result.failed for result in results) == 0
