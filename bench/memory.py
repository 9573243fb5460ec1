"""A long session in a small window, and recall from a large memory.

python -m bench.memory
"""

import itertools
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from bench.harness import fq_command, header, ms, new_user, row, seconds
from fq.memory.database import MemoryDatabase
from fq.memory.recall import recall, turn_text
from tests.support.model_server import ModelServer, fail, say

TURNS, WINDOW, STORED = 500, 12_000, 100_000
RULE = "Always answer in French."
VOCABULARY = [f"w{n}x" for n in range(30_000)]
WEIGHTS = [*itertools.accumulate(1 / n for n in range(1, 30_001))]


def words(chance, count):
    """As in real text, a few words are very common."""
    return " ".join(chance.choices(VOCABULARY, cum_weights=WEIGHTS, k=count))


def long_session():
    chance = random.Random(1)
    with ModelServer() as model, new_user(model) as fq:
        model.respond_with(
            lambda body: fail(400, "too long") if len(json.dumps(body)) / 4 > WINDOW else say(words(chance, 150))
        )
        timings = []
        for turn in range(TURNS):
            prompt = RULE if turn == 0 else words(chance, 30)
            time.sleep(0.02)
            timings.append(
                1000 * seconds(fq_command(fq, "ask", "--session", "s", prompt, FQ_CONTEXT_WINDOW=str(WINDOW)))
            )
        turns = [json.dumps(body) for body in model.requests if "tools" in body]
    early, late = statistics.median(timings[5:15]), statistics.median(timings[-10:])
    row(
        f"{TURNS} turns in a {WINDOW:,}-token window",
        f"{len(turns)} requests, {sum(RULE in sent for sent in turns)} with the first turn's rule",
    )
    row("The last ten turns, beside the ten around the tenth", f"{ms(late)}, {late / early:.2f}x")


def large_memory():
    chance = random.Random(2)
    with tempfile.TemporaryDirectory() as folder:
        memory = MemoryDatabase(Path(folder, "memory.db"))
        for number in range(STORED):
            memory.add_turn("project", f"s{number // 20}", str(number), turn_text(words(chance, 15), words(chance, 60)))
        prompts = [words(chance, chance.choice([5, 15, 60])) for _ in range(300)]
        timings = [
            1000 * seconds(lambda prompt=prompt: recall(memory, "project", "new", prompt, 5)) for prompt in prompts
        ]
    row(
        f"Recall among {STORED:,} turns: median, 99th percentile",
        f"{ms(statistics.median(timings))}, {ms(statistics.quantiles(timings, n=100)[98])}",
    )


if __name__ == "__main__":
    header("Measure", "Result")
    long_session()
    large_memory()
