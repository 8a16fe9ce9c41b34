import pytest

from support.engines import empty_postgres_url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def state_url(request):
    """Of an empty store of each kind. None for SQLite."""
    if request.param == "sqlite":
        yield None
        return
    with empty_postgres_url() as url:
        yield url
