import pytest

from fq.store.backends.redis import RedisStore
from fq.store.backends.sqlite import SqliteStore
from fq.store.records import Records
from tests.support.redis_server import RedisServer


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    if request.param == "sqlite":
        yield SqliteStore(tmp_path / "store.db")
        return
    with RedisServer(tmp_path / "redis", "--appendonly", "yes") as redis:
        yield (store := RedisStore(redis.url))
        store.close()


@pytest.fixture
def records(store):
    return Records(store)
