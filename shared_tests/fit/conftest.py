import json

import pytest

from loopid_tools.cli import main


@pytest.fixture
def fit(capsys, tmp_path, monkeypatch):
    """`loopid fit --json`, run in a new folder."""
    monkeypatch.chdir(tmp_path)

    def run(log, *options):
        assert main(["fit", str(log), "--json", "--no-plot", *map(str, options)]) == 0
        return json.loads(capsys.readouterr().out)

    return run
