import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tests.support.model_server import ModelServer
from tests.support.redis_server import RedisServer
from tests.support.user import User
from tests.support.zygote import Zygote

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# Started in a script's background, the tests would ignore Ctrl-C, and so would the clients that they start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("backend", ["sqlite", "redis"], indirect=True)


@pytest.fixture
def backend(request):
    return getattr(request, "param", "redis" if request.node.get_closest_marker("redis") else "sqlite")


@pytest.fixture(scope="session")
def zygote():
    zygote = Zygote()
    yield zygote
    zygote.close()


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def fq(tmp_path, model, zygote, backend):
    with ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path / "redis")) if backend == "redis" else None
        user = User(tmp_path, model, zygote, redis)
        stack.callback(user.close)
        yield user
        assert "Traceback" not in user.logs(), user.logs()
