"""A scripted model on loopback that speaks Chat Completions and Anthropic Messages.

with ModelServer() as server:
    server.script(call("read_file", path="a.txt"), say("It says hello."))
    env = {"OPENAI_BASE_URL": server.url + "/v1", "ANTHROPIC_BASE_URL": server.url}
"""

import contextlib
import json
import socket
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_replies import Fail, Plain, call, calls, fail, plain, raw, say

__all__ = ["ModelServer", "call", "calls", "fail", "plain", "raw", "say"]


class ModelServer:
    def __init__(self, tls=None, address="127.0.0.1"):
        self.requests = []  # the JSON body of each completion call
        self.headers = []  # its headers, with lower-case names
        self.paths = []  # "METHOD /path" of every request
        self.models = ["scripted"]  # what /v1/models lists
        self.pages = {}  # path with its query -> the JSON that answers it
        self.connections = []
        self.closing = threading.Event()
        self._script = deque()
        self._responder = None
        self._http = _Server((address, 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{address}:{self._http.server_port}"

    def script(self, *replies):
        """Queue replies, one for each completion call. They go before `respond_with`."""
        self._script.extend(replies)

    def respond_with(self, responder):
        """Answer each call that has no queued reply with `responder(body)`."""
        self._responder = responder

    def reply_to(self, body):
        if problem := _unpaired(body.get("messages", [])):
            return fail(400, problem)
        with contextlib.suppress(IndexError):
            return self._script.popleft()
        return self._responder(body) if self._responder else fail(400, "The script has no reply left.")

    def drop_connections(self):
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(3600,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        stopping = threading.Thread(target=self._http.shutdown)
        stopping.start()
        while stopping.is_alive():
            # A connection wakes the accept loop, which then sees the shutdown.
            with contextlib.suppress(OSError):
                socket.create_connection(self._http.server_address, timeout=1).close()
            stopping.join(0.002)
        self._http.server_close()
        self.drop_connections()


def _unpaired(messages):
    """What a provider would refuse: a call with no result straight after it, or the reverse."""
    waiting = set()
    for message in messages:
        content = message.get("content")
        blocks = content if isinstance(content, list) else []
        results = [block["tool_use_id"] for block in blocks if block.get("type") == "tool_result"]
        if message["role"] == "tool":
            results = [message.get("tool_call_id")]
        for result in results:
            if result not in waiting:
                return f"The tool result {result} answers no call."
            waiting.remove(result)
        if message["role"] == "tool":
            continue
        if waiting:
            break
        uses = [block for block in blocks if block.get("type") == "tool_use"]
        waiting = {use["id"] for use in uses + message.get("tool_calls", [])}
    return f"These tool calls have no result: {sorted(waiting)}" if waiting else ""


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.owner = self.server.owner
        self.owner.connections.append(self.connection)
        with contextlib.suppress(OSError):  # clients hang up on purpose
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.owner.paths.append(f"{self.command} {self.path}")
        if isinstance(page := self.owner.pages.get(self.path), Fail):
            self._send_json(page.status, page.body, page.headers)
        elif self.path in self.owner.pages:
            self._send_json(200, self.owner.pages[self.path])
        elif self.path.partition("?")[0].endswith("/v1/models"):
            self._send_json(200, {"object": "list", "data": [{"id": name} for name in self.owner.models]})
        else:
            self._send_json(404, {"error": {"message": f"No such path: {self.path}"}})

    def do_POST(self):
        data = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(data) < length:  # its sender was killed
            raise ConnectionAbortedError
        path = self.path.partition("?")[0]
        if not path.endswith(("/chat/completions", "/messages", "/responses")):
            self.do_GET()
            return
        body = json.loads(data)
        self.owner.paths.append(f"POST {self.path}")
        self.owner.headers.append({name.lower(): value for name, value in self.headers.items()})
        self.owner.requests.append(body)
        reply = self.owner.reply_to(body)
        anthropic = path.endswith("/messages")
        if isinstance(reply, Fail):
            self._send_json(reply.status, reply.body, reply.headers)
        elif isinstance(reply, Plain) or not body.get("stream"):
            self._send_json(200, reply.whole(anthropic, len(data) // 4))
        else:
            self._send_stream(reply.events(anthropic, len(data) // 4), reply.drop)

    def _send_json(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, str(value))
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _send_stream(self, events, drop):
        """One HTTP chunk for each event, as providers send them."""
        out = [b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"]
        for event in events:
            paused = isinstance(event, threading.Event)
            if not paused:
                out.append(b"%x\r\n%s\r\n" % (len(event), event))
            if paused or len(out) >= 256:
                self.wfile.write(b"".join(out))
                out = []
            while paused and not event.wait(0.05):
                if self.owner.closing.is_set():
                    raise ConnectionAbortedError
        self.wfile.write(b"".join(out) + (b"" if drop else b"0\r\n\r\n"))
        self.close_connection = self.close_connection or drop
