"""Giving an errand to fq or to Codex CLI, and reading what it did from its own events."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bench.peers import codex_program

FQ = str(Path(sys.executable).with_name("fq"))


@dataclass
class Attempt:
    seconds: float
    answer: str = ""
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    ended: str = ""  # why, if not with an answer
    steps: list[str] = field(default_factory=list)


def base_env(home):
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "PATH": f"{Path(FQ).parent}:/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}


class Fq:
    name = "fq"

    def __init__(self, scratch, model, model_env, max_steps):
        self._env = base_env(scratch / "fq-home") | model_env
        self._env |= {"FQ_DEFAULT_MODEL": model, "FQ_MAX_STEPS": str(max_steps)}

    def attempt(self, prompt, folder, timeout):
        argv = [FQ, "ask", "--json", "--approval", "auto", "--", prompt]
        attempt, events = _follow(argv, self._env, folder, timeout, lambda event: False)
        for event in events:
            match event["type"]:
                case "reply":
                    attempt.calls += 1
                case "tool_call":
                    attempt.steps.append(f"{event['tool']} {json.dumps(event['args'])}")
                case "tool_result":
                    attempt.steps.append(f"  -> {event.get('text', '')} {event.get('note', '')}")
                case "done" | "failed" | "cancelled":
                    usage = event.get("usage", {})
                    attempt.input_tokens = usage.get("input_tokens", 0)
                    attempt.output_tokens = usage.get("output_tokens", 0)
                    attempt.answer, attempt.ended = event.get("answer", ""), event.get("error", attempt.ended)
        # Or fq would later spend the model's time on remembering it, during another errand.
        if events:
            if events[-1]["type"] not in ("done", "failed", "cancelled"):
                self._run("cancel", events[0]["run"])
            self._run("session", "delete", "--yes", events[0]["session"])
        return attempt

    def close(self):
        self._run("stop")

    def _run(self, *args):
        subprocess.run([FQ, *args], env=self._env, cwd=self._env["HOME"], capture_output=True, check=False)


class Codex:
    name = "codex"

    def __init__(self, scratch, endpoint, max_steps):
        self._home, self._max_steps = scratch / "codex-home", max_steps
        self._env = base_env(self._home) | {"MODEL_KEY": endpoint.key or "none"}
        self._program = codex_program(self._home, endpoint.model, endpoint.base_url, "MODEL_KEY")

    def attempt(self, prompt, folder, timeout):
        steps = []

        def over_limit(event):
            item = event.get("item", {})
            if event["type"] == "item.completed" and item.get("type") not in ("agent_message", "reasoning", "error"):
                steps.append(json.dumps(item)[:600])
            return len(steps) > self._max_steps

        argv = [self._program, "exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access", "--", prompt]
        attempt, events = _follow(argv, self._env, folder, timeout, over_limit)
        attempt.steps = steps
        for event in events:
            if event.get("item", {}).get("type") == "agent_message":
                attempt.answer = event["item"]["text"]
            elif event["type"] == "turn.failed":
                attempt.ended = event["error"]["message"]
        # Only its session file counts each model call.
        for path in self._home.glob(".codex/sessions/**/*.jsonl"):
            records = [record.get("payload", {}) for record in _records(path.read_text().splitlines())]
            counts = [r["info"]["total_token_usage"] for r in records if r.get("type") == "token_count" and r["info"]]
            attempt.calls += len({count["total_tokens"] for count in counts})
            attempt.input_tokens += counts[-1]["input_tokens"] if counts else 0
            attempt.output_tokens += counts[-1]["output_tokens"] if counts else 0
            path.unlink()
        return attempt

    def close(self):
        pass


def _follow(argv, env, folder, timeout, over_limit):
    """Run an agent to its end or a limit. Gives the attempt, with its time, and the events that it printed."""
    start, events, ended = time.perf_counter(), [], []
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, env=env, cwd=folder, text=True, start_new_session=True, **streams) as process:

        def end(reason):
            ended.append(reason)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer, line = threading.Timer(timeout, end, ["out of time"]), ""
        timer.daemon = True
        timer.start()
        for line in process.stdout:
            for event in _records([line]):
                events.append(event)
                if over_limit(event):
                    end("out of steps")
        timer.cancel()
    if not events and not ended:
        raise SystemExit(f"{argv[0]} did not start the errand: {line}")
    return Attempt(time.perf_counter() - start, ended=ended[0] if ended else ""), events


def _records(lines):
    for line in lines:
        with suppress(ValueError):
            if isinstance(record := json.loads(line), dict) and "type" in record:
                yield record
