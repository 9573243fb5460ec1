"""Against a real llama.cpp server. Opt in with: LLAMA_MODEL=model.gguf scripts/test -m llama"""

import os
import subprocess
import urllib.request
from contextlib import suppress

import pytest

from tests.support.redis_server import free_port
from tests.support.waiting import wait_until

pytestmark = [
    pytest.mark.llama,
    pytest.mark.timeout(600),
    pytest.mark.parametrize("provider", ["openai", "anthropic"]),
]


@pytest.fixture(scope="module")
def llama():
    port = free_port()
    url, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    argv = [
        "llama-server",
        "-m",
        os.environ["LLAMA_MODEL"],
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "-c",
        "2048",
        "-np",
        "1",
        "--jinja",
    ]

    def is_ready():
        with suppress(OSError), direct.open(f"{url}/health"):
            return True

    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready)
            yield url
        finally:
            server.kill()


@pytest.fixture
def real(fq, llama, provider):
    fq.env |= {
        "OPENAI_BASE_URL": f"{llama}/v1",
        "ANTHROPIC_BASE_URL": llama,
        "FQ_DEFAULT_MODEL": f"{provider}:local",
    }
    fq.env |= {"FQ_MAX_OUTPUT_TOKENS": "24", "FQ_MEMORY": "false", "FQ_MAX_STEPS": "3"}
    return fq


def test_it_answers_and_counts_its_tokens(real):
    assert real.run("ask", "What is the capital of France?").stdout.strip()
    assert min(real.last_run()["usage"][name] for name in ("input_tokens", "output_tokens")) > 0


def test_a_real_overflow_is_compacted_away(real):
    real.env |= {"FQ_CONTEXT_WINDOW": "100000", "FQ_SESSION": "s"}  # so that only the server's error can tell
    said = "".join(real.run("ask", f"Say OK. {' '.join(map(str, range(turn, 160)))}").stderr for turn in range(6))
    assert "Summarising" in said
    assert [run["status"] for run in real.json("runs")] == ["done"] * 6
