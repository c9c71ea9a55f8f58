import pytest

from support.emulator import built


@pytest.fixture
def install(tmp_path):
    """Writes a build, changed as the test asks, and returns the path to import it from."""

    def install(arch, **replaced):
        files = built(arch) | {f"uloopid/{name}.mpy": data for name, data in replaced.items()}
        for name, content in files.items():
            if content is not None:
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_bytes(content)
        return [tmp_path]

    return install
