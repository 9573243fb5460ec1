"""From a request's line of JSON to the frame that ends its answer."""

import json
import logging
from collections.abc import Callable

from fq import __version__
from fq.core.errors import FqError, UsageError
from fq.protocol import wire
from fq.protocol.frames import Change, Failure, Success
from fq.protocol.records import from_json
from fq.protocol.runs import StartRun
from fq.protocol.service import GetStatus, StopService
from fq.service.caller import Caller
from fq.service.connection import Connection, Restarting
from fq.service.routes import HANDLERS
from fq.store.backends.base import StoreDown

_BUILD = wire.build()
_BY_NAME = {kind.__name__: (kind, handler) for kind, handler in HANDLERS}
log = logging.getLogger(__name__)


def answer(connection: Connection, line: bytes, give_way: Callable[[], None]) -> Success | Failure:
    try:
        return Success(value=_handle(connection, line, give_way))
    except FqError as error:
        return Failure(
            message=str(error),
            code=error.code,
            subject=error.subject,
            usage=isinstance(error, UsageError),
            retryable=isinstance(error, StoreDown | Restarting),
        )
    except ConnectionError:
        raise
    except OSError as error:
        return Failure(message=f"Cannot use {error.filename or 'the disk'}: {error.strerror}.", code="failed")
    except Exception as error:
        log.exception("A request failed")
        return Failure(message=f"Unexpected {error!r}. The service's log has the details.", code="failed")


def _handle(connection: Connection, line: bytes, give_way: Callable[[], None]) -> object:
    try:
        data = json.loads(line)
        sender = from_json(wire.Sender, data)
        if sender.op not in (GetStatus.__name__, StopService.__name__):
            _check_sender(sender, give_way)
        envelope = from_json(wire.Envelope, data)
        kind, handler = _BY_NAME[envelope.op]
        request = from_json(kind, envelope.request)
    except (ValueError, KeyError, RecursionError) as error:
        raise UsageError(f"That is not a request of fq {__version__}: {error}.", "bad_request") from None
    connection.caller = Caller(envelope.context)
    if not isinstance(request, StopService):
        connection.check_wanted()  # a client that gave up on a frozen service was told that nothing was done
    if not isinstance(request, Change):
        return handler(connection, request)
    if not wire.is_id(request.key):
        raise UsageError(f"{request.key!r:.40} is not a request's key. Make one with `new_id`.", "bad_request")
    if isinstance(request, StartRun):  # the stored run is the record of its key
        return handler(connection, request)
    return connection.once(request, lambda: handler(connection, request))


def _check_sender(sender: wire.Sender, give_way: Callable[[], None]) -> None:
    """Installs of one version share the service. Of two versions, the one that was installed later gets it."""
    same = (sender.protocol, sender.version) == (wire.PROTOCOL_VERSION, __version__)
    # Once its own files are replaced, what it has yet to import may not fit what it has.
    if wire.build() != _BUILD or (not same and sender.build > _BUILD):
        give_way()
    elif sender.protocol != wire.PROTOCOL_VERSION:
        raise FqError(
            f"This is fq {sender.version}, and the service is {__version__}. Upgrade this one.", "bad_request"
        )
