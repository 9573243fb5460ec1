"""Servers on loopback that take notifications."""

import json
import threading
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.redis_server import free_port


class Webhook:
    def __init__(self):
        self.received, self.refused = [], 0  # each as its path and its JSON
        self.status = 200
        self.open = threading.Event()  # while it is clear, requests hang
        self.open.set()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                owner.open.wait()
                if (status := owner.status) == 200:
                    owner.received.append((self.path, body))
                else:
                    owner.refused += 1
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._http.server_port}"

    @property
    def titles(self):
        return [body["title"] for _, body in self.received]

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self._http.shutdown()
        self._http.server_close()


class Mailbox:
    def __init__(self):
        self.received = []
        self._smtp = Controller(self, hostname="127.0.0.1", port=free_port(), ready_timeout=60)
        self.address = f"mailto://127.0.0.1:{self._smtp.port}?smtp=127.0.0.1&from=fq@example.com&to=me@example.com"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def __enter__(self):
        self._smtp.start()
        return self

    def __exit__(self, *_):
        self._smtp.stop()
