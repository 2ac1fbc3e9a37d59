import pytest

from cauchynet.tables import TableOptions, read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it as a table."""

    def run(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, TableOptions(**options))

    return run
