"""The fixture `fresh_ledger`."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from ._link import Link


@pytest.fixture
def fresh_ledger(tmp_path: Path) -> Iterator[Path]:
    """Gives every `Interlock` an empty ledger for one test, whatever its own `store` is."""
    path = tmp_path / "interlock-ledger.db"
    Link.use_store(str(path))
    yield path
    Link.use_store(None)
