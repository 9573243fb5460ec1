import json
import random

from fq.data.logs.split_lines import JOINED, joined

TIME = "2026-03-14T10:00:00.000000000Z"
RECORD = json.dumps({"level": "error", "dump": "é\\" * 9000, "msg": "import failed"}, ensure_ascii=False)


def docker(text, stream="stdout"):
    return json.dumps({"log": text, "stream": stream, "time": TIME}, separators=(",", ":"))


def test_a_record_that_the_runtime_split_is_one_entry(read):
    first, second, last = RECORD[:12_000], RECORD[12_000:24_000], RECORD[24_000:]
    cri = [f"stdout P {first}", "stderr F between", f"stdout P {second}", f"stdout F {last}", "stdout F after"]
    pieces = [docker(first), docker("between\n", "stderr"), docker(second), docker(last + "\n"), docker("after\n")]
    for lines in ([f"{TIME} {line}" for line in cri], pieces):
        loaded = read("\n".join(lines), "app.log")
        assert (loaded.lines, loaded.column("message")) == ([1, 2, 5], ["import failed", "between", "after"])
        assert (loaded.column("level")[0], loaded.column("dump")[0], loaded.skipped_lines) == (
            "ERROR",
            "é\\" * 9000,
            [],
        )


def test_short_docker_lines_without_their_ends_stay_apart(read):
    assert read("\n".join(map(docker, ["one", "two"])), "app.log").column("message") == ["one", "two"]


def test_joining_keeps_every_character_and_line_wherever_blocks_end():
    for seed in range(50):
        rng = random.Random(seed)
        pieces = [(rng.choice(["stdout", "stderr"]), rng.choice("PF"), f"{n},") for n in range(30)]
        lines = [f"{TIME} {' '.join(piece)}\n".encode() for piece in pieces]
        cut = rng.randrange(30)
        result = b"".join(joined([b"".join(lines[:cut]), b"".join(lines[cut:])])).decode().split("\n")[:-1]
        assert len(result) == len(lines)
        for stream in ("stdout", "stderr"):
            texts = "".join(text + "\n" * (tag == "F") for own, tag, text in pieces if own == stream)
            whole = [line.split(" ") for line in result if line != JOINED]
            assert [text for _, own, _, text in whole if own == stream] == texts.splitlines()
