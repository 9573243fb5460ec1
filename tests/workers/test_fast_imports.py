import subprocess
import sys

SCRIPT = """
import sys
from fq.workers.fast_imports import speed_up_imports
speed_up_imports(redis=False)
import httpx, huey, openai
assert not {"redis", "rich", "openai.types.batch"} & sys.modules.keys()
from openai.types import Batch
assert Batch is sys.modules["openai.types.batch"].Batch and not hasattr(openai.types, "NoSuchType")
assert openai.types.chat.ChatCompletionMessage.model_validate({"role": "assistant"}).content is None
import langgraph.graph, langchain_openai, langgraph_sdk
assert not {"langgraph_sdk.client", "langchain_openai.llms"} & sys.modules.keys()
assert langgraph_sdk.get_client and langgraph_sdk.__version__ and langchain_openai.AzureChatOpenAI
import redis
"""


def test_what_is_left_out_at_the_start_is_there_when_asked_for():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
