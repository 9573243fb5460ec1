"""The sandbox, and the local model servers that run in it."""

import os
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.errands.agents import base_env
from bench.peers import FOLDER
from tests.support.redis_server import free_port

WINDOW = 16_384
START_SECONDS = 120
SCRATCH = Path("/tmp/errands")


def sandboxed(argv, readable, results, *, network):
    """A weak model's commands are not to be trusted. They see the system and `readable`, and write to memory."""
    if not (bwrap := shutil.which("bwrap")):
        raise SystemExit("The errands run inside bubblewrap. Install it first.")
    root = Path(__file__).parents[2]
    command = [bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    command += ["--share-net"] * network + ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    system = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/sys", "/run/systemd/resolve")
    for path in (*system, sys.base_prefix, sys.prefix, root, FOLDER.resolve(), *readable):
        command += ["--ro-bind-try", path, path]
    return [*command, "--bind", results, results, "--remount-ro", "/", "--chdir", root, *argv]


@contextmanager
def serving(program, gguf, threads, max_tokens, template):
    """Serve a GGUF file at temperature 0, with llama-server or Ollama. Gives fq's name for it, and its variables."""
    address, env = f"127.0.0.1:{free_port()}", base_env(SCRATCH / "server")
    ollama = program.name == "ollama"
    if ollama:
        argv, ready = [program, "serve"], "api/version"
        env |= {"OLLAMA_HOST": address, "OLLAMA_CONTEXT_LENGTH": str(WINDOW), "OLLAMA_NO_CLOUD": "1"}
    else:
        argv, ready = [program, "-m", gguf, "--alias", "local", "--port", address.split(":")[1], "--jinja"], "health"
        argv += ["-c", WINDOW, "-np", 1, "-t", threads, "-n", max_tokens, "--temp", 0, "--cache-ram", 2048]
        argv += ["--chat-template-file", template] if template else []
    log = SCRATCH / "server.log"
    with log.open("w") as out, subprocess.Popen(list(map(str, argv)), env=env, stdout=out, stderr=out) as server:
        try:
            _wait_for(f"http://{address}/{ready}", server, log)
            if ollama:
                limits = {"temperature": 0, "num_thread": threads, "num_predict": max_tokens}
                lines = [f"FROM {gguf}", *(f"PARAMETER {name} {value}" for name, value in limits.items())]
                lines += [f'TEMPLATE """{Path(template).read_text()}"""'] if template else []
                (recipe := SCRATCH / "Modelfile").write_text("\n".join(lines))
                subprocess.run([program, "create", "local", "-f", recipe], env=env, check=True, capture_output=True)
            provider = "ollama" if ollama else "llamacpp"
            yield f"{provider}:local", {f"{provider.upper()}_BASE_URL": f"http://{address}/v1"}
        finally:
            server.terminate()


def _wait_for(url, server, log):
    direct, deadline = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), direct.open(url, timeout=5):
            return
        time.sleep(0.2)
    raise SystemExit(f"The model server did not start:{os.linesep}{log.read_text()[-2000:]}")
