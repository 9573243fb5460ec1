"""The store in plain Redis: a bucket is a hash of values and a sorted set of its keys."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from fq.core.errors import FqError, UsageError
from fq.store.backends.base import LOG_LENGTH, Batch, StoreDown, StoreFull
from fq.store.backends.signals import Signals

# ARGV is the channel, the message, and then steps of four: what to do, bucket, key, value. Guards come first.
_COMMIT = """
for i = 3, #ARGV, 4 do
  local step, key, value = ARGV[i], ARGV[i + 2], ARGV[i + 3]
  local values, keys = 'fq:v:' .. ARGV[i + 1], 'fq:k:' .. ARGV[i + 1]
  if step == 'guard' then
    if (redis.call('HGET', values, key) or '') ~= value then return 0 end
  elseif step == 'put' then
    if redis.call('HSET', values, key, value) == 1 then redis.call('ZADD', keys, 0, key) end
  elseif step == 'delete' then
    redis.call('HDEL', values, key)
    redis.call('ZREM', keys, key)
  elseif step == 'append' then  -- in place of a key comes the log's length
    local number = (tonumber(redis.call('ZRANGE', keys, -1, -1)[1]) or 0) + 1
    local new, old = string.format('%010d', number), string.format('%010d', number - tonumber(key))
    redis.call('HSET', values, new, value)
    redis.call('ZADD', keys, 0, new)
    redis.call('HDEL', values, old)
    redis.call('ZREM', keys, old)
  else
    redis.call('UNLINK', values, keys)
  end
end
if ARGV[2] ~= '' then redis.call('PUBLISH', ARGV[1], ARGV[2]) end
return 1
"""
_SCAN = """
local found = {}
for _, key in ipairs(redis.call(ARGV[2], 'fq:k:' .. ARGV[1], ARGV[3], ARGV[4], 'LIMIT', 0, ARGV[5])) do
  found[#found + 1] = key
  found[#found + 1] = redis.call('HGET', 'fq:v:' .. ARGV[1], key)
end
return found
"""
TIMEOUT = 5


class RedisStore:
    def __init__(self, url: str) -> None:
        self.signals = Signals()
        try:
            parts = urlsplit(url)
            self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            # A hidden retry would repeat a commit whose reply was lost.
            self.pool = redis.ConnectionPool.from_url(
                url, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT, retry=Retry(NoBackoff(), 0)
            )
        except ValueError:
            raise UsageError(
                "FQ_REDIS_URL is not a Redis URL. Write it as redis://:PASSWORD@HOST:PORT/0, or with rediss:// "
                "for TLS, and percent-encode the password."
            ) from None
        self._redis: Any = redis.Redis(connection_pool=self.pool)
        self._commit = self._redis.register_script(_COMMIT)
        self._scan = self._redis.register_script(_SCAN)
        # Channels are shared by all the databases of a server.
        self._channel = f"fq:signals:{self.pool.connection_kwargs.get('db', 0)}"
        self._sender = os.urandom(4).hex()
        self._closed = threading.Event()
        self._refuse_if_forgetful()
        threading.Thread(target=self._relay_signals, name="signals", daemon=True).start()

    def get(self, bucket: str, key: str) -> bytes | None:
        return self.get_many(bucket, [key])[0]

    def get_many(self, bucket: str, keys: Sequence[str]) -> list[bytes | None]:
        with self.using():
            return list(self._redis.hmget(f"fq:v:{bucket}", keys)) if keys else []

    def scan(
        self, bucket: str, *, after: str = "", before: str = "", limit: int = -1, reverse: bool = False
    ) -> list[tuple[str, bytes]]:
        low, high = f"({after}", f"({before}" if before else "+"
        order = ("ZREVRANGEBYLEX", high, low) if reverse else ("ZRANGEBYLEX", low, high)
        with self.using():
            found = self._scan(args=[bucket, *order, limit])
        return [(key.decode(), value) for key, value in zip(found[::2], found[1::2], strict=True)]

    def count(self, bucket: str) -> int:
        with self.using():
            return int(self._redis.hlen(f"fq:v:{bucket}"))

    def commit(self, batch: Batch) -> bool:
        message = " ".join([self._sender, *batch.topics]) if batch.topics else ""
        args: list[str | bytes] = [self._channel, message]
        for address, value in batch.guards.items():
            args += ("guard", *address, value or b"")
        for bucket in batch.drops:
            args += ("drop", bucket, "", "")
        for address, value in batch.writes.items():
            args += ("delete", *address, "") if value is None else ("put", *address, value)
        for bucket, value in batch.appends:
            args += ("append", bucket, str(LOG_LENGTH), value)
        with self.using():
            applied = bool(self._commit(args=args))
        if applied:
            self.signals.send(batch.topics)
        return applied

    def erase_deleted(self) -> None:
        # A managed server may forbid this, and then rewrites its log on its own schedule.
        with self.using(), suppress(redis.ResponseError):
            self._redis.bgrewriteaof()

    def close(self) -> None:
        self._closed.set()
        self.pool.disconnect(inuse_connections=False)

    @contextmanager
    def using(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError:
            raise FqError(f"Redis at {self.name} refused the password. Correct it in FQ_REDIS_URL.") from None
        except (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                fix = "Add ?ssl_ca_certs=/path/to/ca.pem to FQ_REDIS_URL."
                raise FqError(f"The certificate of Redis at {self.name} is not trusted. {fix}") from None
            raise StoreDown(f"Redis at {self.name} is not reachable ({str(error).rstrip('.')}).") from None
        except redis.RedisError as error:
            if isinstance(error, redis.OutOfMemoryError) or "MISCONF" in str(error):
                raise StoreFull(f"Redis at {self.name} is out of memory or disk. Give it more.") from None
            raise FqError(f"Redis at {self.name} refused a request: {error}") from None

    def _refuse_if_forgetful(self) -> None:
        with self.using():
            info = self._redis.info()
        if info.get("loading"):  # meanwhile it reports no append-only file, though that is what it loads
            raise StoreDown(f"Redis at {self.name} is still loading its data.")
        if not info.get("aof_enabled", 1):
            raise UsageError(
                f"Redis at {self.name} has no append-only file, so a restart would forget which commands have "
                "run. Start it with `--appendonly yes --appendfsync always`."
            )
        if info.get("maxmemory") and info.get("maxmemory_policy", "").startswith("allkeys"):
            raise UsageError(
                f"Redis at {self.name} evicts keys when it is full, so it would lose runs. "
                "Start it with `--maxmemory-policy noeviction`."
            )

    def _relay_signals(self) -> None:
        while not self._closed.is_set():
            with suppress(redis.RedisError, OSError), self._redis.pubsub() as subscription:
                subscription.subscribe(self._channel)
                unanswered = False
                while not self._closed.is_set():
                    message = subscription.get_message(timeout=TIMEOUT)
                    if not message and unanswered:
                        break  # the connection is half open
                    if unanswered := not message:
                        subscription.ping()
                    elif message["type"] == "message":
                        sender, *topics = message["data"].decode().split()
                        if sender != self._sender:
                            self.signals.send(topics)
            self._closed.wait(0.2)
