import pytest


@pytest.fixture
def save(tmp_path):
    """Writes a file, by default under a name that says nothing of its format."""

    def save(content, name="dump"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
