import pytest

from fq.cli.steps import Steps
from fq.cli.terminal.editor import LineEditor
from fq.cli.theme import Theme
from fq.protocol.events import ChildEvent, ChildStepEvent, ToolCallEvent, ToolOutputEvent, ToolResultEvent
from fq.wording.mentions import best_matches


def began(slot, tool="run_shell", run="r", **args):
    return ToolCallEvent(run=run, call=f"c{slot}", slot=slot, tool=tool, args=args, verdict="allow")


def ended(slot, text, tool="run_shell", run="r"):
    return ToolResultEvent(run=run, call=f"c{slot}", slot=slot, tool=tool, failed=False, text=text, exit_code=0)


@pytest.mark.parametrize("redraws", [True, False])
def test_each_result_stands_under_its_own_call(redraws):
    steps = Steps(redraws=redraws)
    events = [
        began(2, command="one"),
        began(3, command="two"),
        began(4, "delegate", mode="explore", task="look"),
        ChildStepEvent(child="r.4", mode="explore", step=began(2, run="r.4", command="inner")),
        ChildStepEvent(child="r.4", mode="explore", step=ended(2, "INNER", run="r.4")),
        ChildEvent(child="r.4", status="done", answer="Found it."),
        ended(2, "ONE"),
        ended(3, "TWO"),
        ended(4, "Found it.", "delegate"),
    ]
    text = "\n".join(line for event in events for line in steps.lines(event, Theme(), 80))
    assert text.endswith(
        "● delegate explore: look\n  explore 1 ● run_shell inner\n    INNER\n  explore 1 reports\n    Found it.\n"
        "● run_shell one\n  ONE\n● run_shell two\n  TWO"
    )


def test_a_tail_is_live_and_obeys_no_control_character():
    steps = Steps(redraws=True)
    for event in began(2, command="make"), ToolOutputEvent(run="r", call="c2", text="a\x1b[2J\n" + "b" * 99):
        assert not steps.lines(event, Theme(), 20)
    assert steps.live(Theme(), 20) == ["● run_shell make", "  a␛[2J", "  " + "b" * 16 + "…"]


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ("ac\x1b[Db\x05d", "abcd"),
        ("one two\x17\x01zero ", "zero one "),
        ("\x1b[200~a\tb\r/c\r\x1b[201~d", "a\tb\n/c\nd"),
        ("a\\\rb\x1b\rc", "a\nb\nc"),
        ("日本\x7f語\x15\x19", "日語"),
    ],
)
def test_the_editor_takes_keys_in_any_pieces(keys, line):
    assert LineEditor().feed(keys + "\r") == [line]
    editor = LineEditor()
    assert [entered for key in keys + "\r" for entered in editor.feed(key)] == [line]


def test_files_are_matched_fuzzily_and_by_their_own_name_first():
    paths = ["docs/user/models.md", "app/user_model.py", "app/models/user.py", "app/[id].tsx", "README.md"]
    assert best_matches("user", paths) == ["app/user_model.py", "app/models/user.py", "docs/user/models.md"]
    assert best_matches("usrmod", paths)[0] == "app/user_model.py" and best_matches("[i]", paths) == ["app/[id].tsx"]
    assert best_matches("a" * 40 + "b", ["a" * 4000]) == []
