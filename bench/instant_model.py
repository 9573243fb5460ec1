"""A model that answers at once, over Chat Completions and the Responses API, so that only the agent is timed.

The last order in the request says what it does: STEPS=N runs N shell commands first, READS=N reads N files,
CHUNKS=N answers in N pieces, and MARKDOWN=N in N sections. It prints its port, and GET gives the size of the
last request that opened a conversation with tools.
"""

import json
import re
import sys
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECTION = "## Part\n\nSome **bold** words, `code` and a plain sentence.\n\n- one\n- two\n\n```python\nx = f(1)\n```\n\n"
USAGE = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}


def reply_to(data):
    """Pieces of text, or a tool's name and arguments."""
    orders = list(re.finditer(rb"(STEPS|READS|CHUNKS|MARKDOWN)=(\d+)", data))
    order, count = (orders[-1][1], int(orders[-1][2])) if orders else (b"CHUNKS", 1)
    if order == b"CHUNKS":
        return ("word ",) * count, None
    if order == b"MARKDOWN":
        return tuple(re.findall(r"\S+\s*", SECTION)) * count, None
    done = len(re.findall(rb'"role": ?"tool"|"function_call_output"', data[orders[-1].end() :]))
    if done >= count:
        return ("Done.",), None
    if order == b"READS":
        return (), ("read_file", json.dumps({"path": f"file-{done}.txt"}), f"call_{done}")
    command = f"echo step {done} >> steps.txt"
    if b'"exec_command"' in data:
        return (), ("exec_command", json.dumps({"cmd": command, "login": False}), f"call_{done}")
    return (), ("run_shell", json.dumps({"command": command}), f"call_{done}")


def chat_events(pieces, call):
    deltas = [{"role": "assistant", "content": piece} for piece in pieces]
    if call:
        function = {"name": call[0], "arguments": call[1]}
        deltas.append({"tool_calls": [{"index": 0, "id": call[2], "type": "function", "function": function}]})
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "instant"}
    yield from ({**chunk, "choices": [{"index": 0, "delta": delta}]} for delta in deltas)
    last = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    yield {**chunk, "choices": [last], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}


def responses_events(pieces, call):
    yield {"type": "response.created", "response": {"id": "r"}}
    if call:
        item = {"type": "function_call", "name": call[0], "arguments": call[1], "call_id": call[2]}
    else:
        item = {"type": "message", "id": "m", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        yield from ({"type": "response.output_text.delta", "item_id": "m", "delta": piece} for piece in pieces)
        item = {**item, "content": [{"type": "output_text", "text": "".join(pieces)}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": "r", "usage": USAGE}}


@cache
def encoded(is_chat, pieces, call):
    if is_chat:
        events = [*(f"data: {json.dumps(event)}" for event in chat_events(pieces, call)), "data: [DONE]"]
    else:
        events = [f"event: {e['type']}\ndata: {json.dumps(e)}" for e in responses_events(pieces, call)]
    chunks = (b"%x\r\n%s\n\n\r\n" % (len(event) + 2, event.encode()) for event in events)
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head + b"".join(chunks) + b"0\r\n\r\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    first_request = 0

    def do_GET(self):
        body = json.dumps({"first_request": Handler.first_request, "data": [{"id": "instant"}]}).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if b'"assistant"' not in data and (b'"tools"' in data or not Handler.first_request):
            Handler.first_request = len(data)
        self.wfile.write(encoded(self.path.endswith("/chat/completions"), *reply_to(data)))

    def do_DELETE(self):
        Handler.first_request = 0
        self.do_GET()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, *_):
        pass  # clients hang up when they have enough


if __name__ == "__main__":
    with Server(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        sys.exit(server.serve_forever())
