"""The user's side of a sign-in to an MCP server: their browser, and the port that it comes back to."""

import queue
import sys
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from fq.cli.output import remark, say
from fq.client import Client
from fq.core.errors import FqError
from fq.protocol.settings import BeginServerLogin, FinishServerLogin
from fq.protocol.wire import new_id

WAIT_SECONDS = 300


def log_in(client: Client, server: str, *, opens: bool) -> None:
    attempt, callbacks, states = new_id(), queue.SimpleQueue[str](), list[str]()

    def offer(address: str) -> bool:
        if is_ours := bool(states) and _state(address) == states:
            callbacks.put(address)
        return is_ours

    class Callback(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            address = f"http://127.0.0.1:{listener.server_port}{self.path}"
            is_ours = _state(address) == states
            self.send_response(200 if is_ours else 404)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this tab, and go back to fq." if is_ours else b"Not found.")
            offer(address)

        def log_message(self, format: str, *args: object) -> None:
            pass

    def read_pasted() -> None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
            while (line := typed.readline()) and not offer(line.decode(errors="replace").strip()):
                remark("That is not the address that this sign-in ends at.")

    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as listener:
        url = client.send(BeginServerLogin(server=server, port=listener.server_port, attempt=attempt))
        states += _state(url)
        threading.Thread(target=listener.serve_forever, args=(0.05,), daemon=True).start()
        remark(f"Sign in to {server} at this address:")
        say(url)
        sys.stdout.flush()
        if opens:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        else:
            remark("If the browser is on another machine, paste here the address that it ends at.")
            threading.Thread(target=read_pasted, daemon=True).start()
        try:
            callback = callbacks.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            raise FqError(f"Nobody signed in within {WAIT_SECONDS // 60} minutes. Try again.") from None
        finally:
            listener.shutdown()
    client.send(FinishServerLogin(server=server, callback=callback, attempt=attempt))


def _state(address: str) -> list[str]:
    return parse_qs(address.partition("?")[2].partition("#")[0]).get("state", [])
