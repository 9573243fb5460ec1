"""What memory adds to a turn."""

from fq.core.text import one_line
from fq.memory.database import MemoryDatabase

TURN_CHARS = 300
MAX_PINNED = 50


def recall(memory: MemoryDatabase, project: str, session: str, prompt: str, top_k: int) -> list[str]:
    """Pinned facts, then those that match, then the user's preferences; and the turns that match."""
    if not top_k:
        return []
    standing = memory.facts(project, MAX_PINNED + top_k, standing=True)
    pinned = [fact for fact in standing if fact.pinned][:MAX_PINNED]
    others = {
        fact.id: fact for fact in (*memory.search(project, prompt, top_k, turns=False), *standing) if not fact.pinned
    }
    turns = memory.search(project, prompt, top_k, turns=True, besides=session)
    return [
        *map(str, [*pinned, *list(others.values())[:top_k]]),
        *dict.fromkeys(one_line(str(turn), TURN_CHARS) for turn in turns),
    ]


def turn_text(prompt: str, answer: str) -> str:
    return f"The user asked: {one_line(prompt, 1000)} / The answer: {one_line(answer, 2000)}"
