"""Running the server until it is told to stop."""

import socket
from collections.abc import Mapping

import uvicorn

from fq.core.service_environment import without_window
from fq.web.access.devices import Devices
from fq.web.app import create_app
from fq.web.listening import Listening
from fq.web.screen import WebState


def serve(listening: Listening, cwd: str, env: Mapping[str, str], certificate: str | None, key: str | None) -> None:
    server = WebState(cwd, without_window(env), listening.site, Devices(env))

    class EndingStreams(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            server.closing = True
            await super().shutdown(sockets)

    config = uvicorn.Config(
        create_app(server),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,  # a header must not be able to say who is asking
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    EndingStreams(config).run([listening.socket])
