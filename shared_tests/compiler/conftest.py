import pytest

from support.emulator import built


@pytest.fixture
def install(tmp_path):
    """Writes a build, and returns the path to import it from."""

    def install(arch):
        for name, content in built(arch).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return [tmp_path]

    return install
