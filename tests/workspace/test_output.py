"""Reading a command's saved output, and what such a command proves."""

import random
import re
import signal
import subprocess
import sys

import pytest

from fq.policy.evidence import judge
from fq.tools.long_output import both_ends
from fq.workspace.processes import commands, sandbox
from fq.workspace.processes.output import SavedOutput, without_frame_counts


def saved(folder, data):
    (output := SavedOutput(folder)).save(data)
    return output


def test_overwritten_frames_do_not_crowd_out_real_output(tmp_path):
    bar = b"".join(b"\r\x1b[32m%d of 20000\x1b[0m" % number for number in range(1, 20_001))
    text, cut = both_ends(saved(tmp_path, bar + b"\r\nwarning: real\r\n" + bar + b"\r"), "id")
    last = "20000 of 20000 [after 19999 overwritten by \\r]"
    assert (text, cut) == (f"{last}\nwarning: real\n{last}", "")


def test_parts_add_up_to_the_whole_and_split_no_word(tmp_path):
    chance = random.Random(1)
    for trial in range(50):
        whole = "".join(chance.choices(["word ", "é ", "longer-word ", "\n"], [9, 9, 9, trial % 3], k=400))
        output, parts, cursor = saved(tmp_path / str(trial), whole.encode()), [], 0
        while cursor < output.size():
            parts.append(output.head(cursor, output.size(), chance.randrange(20, 200)))
            cursor = parts[-1].end
        assert "".join(part.text for part in parts) == whole
        tail = output.tail(0, output.size(), 100)
        assert whole.encode()[tail.start :].decode() == tail.text
        assert {word for part in (*parts, tail) for word in part.text.split()} <= {"word", "é", "longer-word"}


def test_reading_on_passes_over_what_is_no_longer_kept(tmp_path):
    output = saved(tmp_path, b"1234567\n" * (3 << 17))
    (tmp_path / "out.1").unlink()
    gap = output.head(1 << 20, output.size(), 100)
    assert "1,048,576 bytes are no longer kept" in gap.text and gap.end == 2 << 20


@pytest.mark.parametrize(
    ("command", "counts"),
    [
        ("sed -i s/a/b/ x.py && pytest", True),
        ("sed -i 's/a/b/' x.py && python -m pytest -q 2>&1 | tail -5", True),
        ("perl -pi -e s/a/b/ x.py; mv x.py y.py; pytest | tail", True),
        ("cat > x.py <<'EOF'\nx = 1\nEOF\npytest | tail -3", True),
        ("sed -i s/a/b/ x.py && python x.py", True),
        ("grep -rl a . | xargs sed -i s/a/b/ && grep -n b x.py && pytest | tail", True),
        ("ruff check --fix && pytest && git diff", True),
        ("pytest && sed -i s/a/b/ x.py", False),
        ("pytest && echo x > x.py", False),
        ("pytest && ruff check --fix", False),
        ("python rewrite.py", False),
        ("sed -n p old.log; pytest | tail -0", False),
    ],
)
def test_a_check_in_a_command_that_edits_counts_only_after_the_edit(command, counts):
    assert bool(judge(command, 0, "1 passed in 0.1s", edited=True)) == counts


def test_memory_is_capped_where_the_limit_is_refused_as_on_macos():
    script = """
import resource, time
from fq.core.memory_limit import limit_memory
def refuse(*_): raise ValueError
resource.setrlimit = refuse
limit_memory(40 << 20)
held = b"x" * (60 << 20)
time.sleep(60)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -signal.SIGKILL


def test_commands_start_when_each_descriptor_waits_for_a_receipt_as_on_macos(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "NEEDS_RECEIPT", True)
    for word in ("one", "two"):
        (tmp_path / word).mkdir()
        command = commands.Command(tmp_path / word)
        command.run(commands.CommandSpec(["/bin/echo", word], "/", {}, 0o022, 30), [])
        assert command.output.whole() == f"{word}\n"


def test_the_macos_profile_opens_only_what_mktemp_and_gits_shim_write():
    names = ("T/tmp.Ab12/file", "T/xcrun_db-Ab12", "T/com.apple.other/file", "C/tmp.Ab12")
    opened = [name for name in names if re.match(sandbox.MACOS_TEMPORARY, f"/private/var/folders/3r/s8ll/{name}")]
    assert opened == ["T/tmp.Ab12/file", "T/xcrun_db-Ab12"]


def test_people_are_not_shown_the_count_of_frames(tmp_path):
    (output := SavedOutput(tmp_path)).save(b"1%\r2%\r3%\ndone\n")
    assert output.whole() != without_frame_counts(output.whole()) == "3%\ndone\n"
