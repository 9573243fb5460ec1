import pytest

from fq.store.records import Records
from fq.store.redis import RedisStore
from fq.store.sqlite import SqliteStore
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
