"""One user of the installed `fq`: a home, a project, a scripted model, and nothing from the real environment."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from fq.core.locks import is_locked, try_lock
from fq.protocol import wire
from tests.support.terminal import Terminal
from tests.support.waiting import is_alive, wait_until

FQ = str(Path(sys.executable).with_name("fq"))
KEY = "sk-test-0123456789abcdefghij"


class User:
    def __init__(self, folder, model, zygote, redis=None):
        self.model, self.redis, self._zygote = model, redis, zygote
        self.home, self.work = folder / "home", folder / "work"
        self.config, self.state = self.home / "fq", self.home / "fq" / "state"
        self.config.mkdir(parents=True)
        self.work.mkdir(exist_ok=True)
        self.env = {
            "PATH": f"{Path(FQ).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "FQ_HOME": str(self.config),
            "FQ_DEFAULT_MODEL": "openai:scripted",
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{model.url}/v1",
            **{f"{name}_BASE_URL": f"{model.url}/absent" for name in ("OLLAMA", "LMSTUDIO", "LLAMACPP")},
            **({"FQ_REDIS_URL": redis.url} if redis else {}),
        }
        self.cold = False  # True: the client starts the service itself
        self._forked, self._clients, self._services = [], [], {}

    def run(self, *args, input=None, code=0, cwd=None, **env):
        """Run a command to its end, and check its exit code. Further keywords are variables."""
        client = self.start(*args, stdin=subprocess.DEVNULL if input is None else subprocess.PIPE, cwd=cwd, **env)
        if isinstance(input, bytes):
            input = input.decode(errors="surrogateescape")
        out, err = client.communicate(input, timeout=90)
        assert "Traceback" not in err, err
        assert code in (None, client.returncode), f"exit {client.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(args, client.returncode, out, err)

    def start(self, *args, stdin=subprocess.DEVNULL, cwd=None, **env):
        env = {name: str(value) for name, value in {**self.env, **env}.items() if value is not None}
        self._ensure_service(env)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "surrogateescape"}
        client = subprocess.Popen(
            [FQ, *map(str, args)], stdin=stdin, cwd=cwd or self.work, env=env, start_new_session=True, **pipes
        )
        self._clients = [*(other for other in self._clients if other.returncode is None), client]
        return client

    def terminal(self, *argv, columns=100, rows=40, **env):
        self._ensure_service(self.env)
        argv = [FQ, *argv[1:]] if argv[0] == "fq" else argv
        return Terminal(argv, env={**self.env, **env}, cwd=self.work, columns=columns, rows=rows)

    def code(self, *args, approval="auto", **options):
        """Ask in code mode."""
        return self.run("ask", "--mode", "code", "--approval", approval, *(args or ["go"]), **options)

    def detach(self, *args, **env):
        return self.run("ask", "--detach", *args, **env).stdout.strip()

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def events(self, run_id):
        return [json.loads(line) for line in self.run("attach", run_id, "--json", code=None).stdout.splitlines()]

    def last_run(self):
        return self.json("runs")[0]

    def wait_for(self, run_id, status):
        return wait_until(
            lambda: next((r for r in self.json("runs") if (r["id"], r["status"]) == (run_id, status)), None)
        )

    def results(self):
        """The tool results in the last request to the model."""
        return [message["content"] for message in self.model.requests[-1]["messages"] if message["role"] == "tool"]

    def sent(self, index=-1):
        return json.dumps(self.model.requests[index], ensure_ascii=False)

    def write(self, name, text, mode=None, folder=None):
        path = (folder or self.work) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if mode:
            path.chmod(mode)
        return path

    def configure(self, text):
        self.write("config.toml", text, folder=self.config)

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(
            ["git", *identity, *args], cwd=self.work, env=self.env, text=True, stderr=subprocess.DEVNULL
        )

    def stored_bytes(self):
        folders = [self.state, *([self.redis.folder] if self.redis else [])]
        parts = []
        for path in (path for folder in folders for path in folder.rglob("*")):
            with suppress(OSError):
                parts.append(path.read_bytes())
        return b"".join(parts)

    def kill_worker(self):
        """The supervisor starts another."""
        pid = self.json("status")["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid))

    def kill_service(self):
        """The supervisor too."""
        pid = self.json("status")["pid"]
        os.killpg(supervisor := os.getpgid(pid), signal.SIGKILL)
        wait_until(lambda: not (is_alive(pid) or is_alive(supervisor)))

    def start_service(self, env=None, **order):
        env = env or self.env
        path = wire.service_path(env)
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        if (lock := try_lock(f"{path}.lock")) is None:
            return
        with socket.socket(socket.AF_UNIX) as listener, open(f"{path}.log", "ab") as log:
            Path(f"{path}.sock").unlink(missing_ok=True)
            wire.at_socket(f"{path}.sock", listener.bind)
            listener.listen(1024)
            kept = (
                "PATH",
                "HOME",
                "FQ_HOME",
                "FQ_REDIS_URL",
                "FQ_THREADS",
                "FQ_LEASE_SECONDS",
                "FQ_IDLE_SECONDS",
            )
            own = {name: env[name] for name in kept if name in env}
            self._forked.append(self._zygote.fork([log.fileno(), listener.fileno(), lock], env=own, **order))
        os.close(lock)

    def start_worker(self, *queues, threads=None, host="", patch=None, **env):
        """Gives its process id. With `host`, it stands for a worker on another machine."""
        with (self.home / "workers.log").open("ab") as log:
            order = {"queues": queues, "threads": threads, "host": host, "patch": patch}
            self._forked.append(self._zygote.fork([log.fileno()], env={**self.env, **env}, **order))
        return self._forked[-1]

    def logs(self):
        return "".join(path.read_text() for path in (*self.state.glob("*.log"), *self.home.glob("*.log")))

    def close(self):
        for client in self._clients:
            with client:
                client.kill()
        for pid in self._forked:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
        for path, env in self._services.items():
            if is_locked(f"{path}.lock"):  # one that a client started
                subprocess.run([FQ, "stop"], env=env, capture_output=True, check=False)
        for claim in self.home.rglob("runs/*/*/claim"):
            claim.with_name("stop").touch()

    def _ensure_service(self, env):
        self._services[wire.service_path(env)] = env
        if not self.cold:
            self.start_service(env)
