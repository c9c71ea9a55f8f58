import argparse

import pytest

import loopid
from loopid_tools.fit.columns import add_column_arguments, read_signals


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


@pytest.fixture
def read(saved):
    return lambda content, **options: loopid.read_log(saved(content), **options)


@pytest.fixture(scope="session")
def signals_of():
    parser = argparse.ArgumentParser()
    add_column_arguments(parser)
    return lambda path, *options: read_signals(path, parser.parse_args(options))
