import threading
from contextlib import closing

from redis.client import PubSub

from fq.store.backends import redis
from fq.store.backends.base import Batch
from tests.support.redis_server import RedisServer
from tests.support.waiting import wait_until


def test_a_subscription_that_has_gone_silent_is_made_anew(tmp_path, monkeypatch):
    first, heard, get_message = [], threading.Event(), PubSub.get_message

    def half_open_at_first(subscription, timeout):
        first[:] = first or [subscription]
        return None if subscription is first[0] else get_message(subscription, timeout=0.2)

    monkeypatch.setattr(PubSub, "get_message", half_open_at_first)
    with RedisServer(tmp_path / "redis") as server, closing(redis.RedisStore(server.url)) as listener:
        wait_until(lambda: first)
        with closing(redis.RedisStore(server.url)) as sender, listener.signals.listening("topic", heard.set):
            wait_until(lambda: sender.commit(Batch(topics={"topic"})) and heard.is_set())
