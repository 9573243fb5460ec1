import pytest

from fq.client import Client
from tests.support.clock import Clock
from tests.support.inboxes import Webhook


@pytest.fixture
def clock(fq):
    clock = Clock(fq)
    fq.env |= {"FQ_MEMORY": "false", "FQ_VERIFY": "false", "TZ": "UTC"}
    fq.start_service(patch=clock.patch)
    return clock


@pytest.fixture
def client(fq, clock):
    return Client(fq.work, fq.env)


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server
