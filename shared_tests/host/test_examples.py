"""The examples in the host's docs and docstrings print what they claim."""

import doctest
import importlib
import pkgutil

import matplotlib
import pytest

from loopid import estimators, models
from support.public_data import ROOT


@pytest.mark.parametrize("page", ["host.md", "host-models.md"])
def test_docs(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(ROOT / "docs" / page), module_relative=False)
    assert result.attempted > 10
    assert result.failed == 0


@pytest.mark.parametrize("package", [estimators, models])
def test_docstrings(package):
    names = [found.name for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 3
    assert sum(result.failed for result in results) == 0
