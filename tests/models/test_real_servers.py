"""Against real llama-server and Ollama, on PATH. Opt in with: LLAMA_MODEL=model.gguf scripts/test -m llama

The model must be one that calls tools. No run here may execute a command.
"""

import os
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

import pytest

from fq.core.messages import Message, ToolSpec
from fq.models.chat import ModelRequest, complete
from fq.models.choice import choose_endpoint
from fq.models.unsupported_options import unsupported_at
from tests.support.redis_server import free_port
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.llama, pytest.mark.timeout(600)]

WEATHER = ToolSpec(
    "get_weather",
    "Get the weather in a city.",
    {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
)
PLAIN_TEMPLATE = """{{- range .Messages }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>"""
TOOL_TEMPLATE = """{{- if .Tools }}<|start_of_role|>system<|end_of_role|>You may call these tools:
<tools>{{ range .Tools }}
{{ json . }}{{ end }}
</tools>
Write each call as:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call><|end_of_text|>
{{ end }}{{- range .Messages }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ json .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ end }}<|start_of_role|>assistant<|end_of_role|>"""


@contextmanager
def serving(argv, health, env=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_ready():
        with suppress(OSError), direct.open(health):
            return True

    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready)
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def llama():
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} -c 768 -np 1 -t 1 --temp 0 --jinja"
    with serving(
        ["llama-server", "-m", os.environ["LLAMA_MODEL"], *options.split()], f"http://127.0.0.1:{port}/health"
    ):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """It has the model twice. The newer one, which it lists first, has no tools."""
    folder, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    with serving(["ollama", "serve"], f"http://{host}/api/version", env):
        for name, template in (("with-tools", TOOL_TEMPLATE), ("no-tools", PLAIN_TEMPLATE)):
            lines = [f"FROM {os.path.abspath(os.environ['LLAMA_MODEL'])}", f'TEMPLATE """{template}"""']
            (folder / "Modelfile").write_text("\n".join([*lines, "PARAMETER num_thread 1", "PARAMETER temperature 0"]))
            subprocess.run(["ollama", "create", name], cwd=folder, env=env, check=True, capture_output=True)
        yield f"http://{host}"


@pytest.fixture
def real(fq):
    fq.env |= {"FQ_MAX_OUTPUT_TOKENS": "24", "FQ_MEMORY": "false", "FQ_MAX_STEPS": "2", "FQ_APPROVAL_POLICY": "never"}
    return fq


@pytest.mark.parametrize("api", ["completions", "responses", "messages"])
def test_a_tool_turn_goes_through_each_api(llama, api):
    env = {"OPENAI_BASE_URL": f"{llama}/v1", "ANTHROPIC_BASE_URL": llama}
    endpoint = choose_endpoint(f"{'anthropic' if api == 'messages' else 'openai'}:{api}", env)
    unsupported_at(endpoint).use_responses = api == "responses"
    request = ModelRequest("Use the tool.", [Message("user", "What is the weather in Oslo?")], [WEATHER], max_tokens=48)
    first = complete(endpoint, request, env)
    (made,) = first.message.calls
    assert (made.name, made.args) == ("get_weather", {"city": "Oslo"})
    assert min(first.usage.input_tokens, first.usage.output_tokens) > 0
    request.messages += [first.message, Message("tool", "Snow, at 17 degrees below zero.", call_id=made.id)]
    assert "17" in complete(endpoint, request, env).message.text


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_real_overflow_is_compacted_away(real, llama, provider):
    real.env |= {"OPENAI_BASE_URL": f"{llama}/v1", "ANTHROPIC_BASE_URL": llama, "FQ_DEFAULT_MODEL": f"{provider}:local"}
    real.env |= {"FQ_CONTEXT_WINDOW": "100000", "FQ_SESSION": "s"}  # so that only the server's error can tell
    real.write("modes/bare.md", "---\ndescription: Answers.\ntools: []\n---\nBe brief.\n", folder=real.config)
    real.env["FQ_DEFAULT_MODE"] = "bare"
    said = "".join(real.run("ask", f"Say OK. {' '.join(map(str, range(turn, 110)))}").stderr for turn in range(4))
    assert "Summarising" in said
    assert [run["status"] for run in real.json("runs")] == ["done"] * 4


def test_ollamas_default_is_its_model_with_tools(real, ollama):
    said = real.run("doctor", OLLAMA_BASE_URL=ollama, FQ_DEFAULT_MODEL=None, OPENAI_API_KEY=None, OPENAI_BASE_URL=None)
    assert "ollama:with-tools" in said.stdout and "it made a tool call" in said.stdout


def test_ollamas_model_without_tools_answers(real, ollama):
    done = real.run("ask", "--model", "ollama:no-tools", "What is 2+2?", OLLAMA_BASE_URL=ollama, FQ_THINKING="low")
    assert "4" in done.stdout and "cannot call tools" in done.stderr and "refused thinking" in done.stderr
