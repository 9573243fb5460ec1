"""fq from Python. Every front end reaches the service through this package, which prints nothing."""

from fq.client.asynchronous import AsyncClient, AsyncRunHandle
from fq.client.blocking import Client, RunHandle
from fq.core.errors import FqError, UsageError

__all__ = ["AsyncClient", "AsyncRunHandle", "Client", "FqError", "RunHandle", "UsageError"]
