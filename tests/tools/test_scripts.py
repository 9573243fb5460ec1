import shutil
from pathlib import Path

from tests.support.model_server import call, calls, say

EXAMPLES = Path(__file__).parents[2] / "examples"
ECHO = (
    '#!/bin/sh\n# @tool: {}\n# @description: Echo.\n# @param: text string "Any"\n{}\n'
    'echo "argv=$# key=$OPENAI_API_KEY."; cat\n'
)


def test_arguments_are_checked_and_arrive_on_stdin_and_only_reads_pass_unasked(fq, model):
    fq.write("tools/a", ECHO.format("reads", "# @category: read"), 0o755, fq.config)
    fq.write("tools/b", ECHO.format("unsaid", ""), 0o755, fq.config)
    model.script(calls(("reads", {"text": "$(touch ran)"}), ("reads", {"text": 5})), call("unsaid", text="x"))
    fq.code(approval="focused", code=3)
    good, bad = fq.results()
    assert 'argv=0 key=.\n{"text": "$(touch ran)"}' in good and "Wrong arguments" in bad
    assert fq.last_run()["approval"]["tool"] == "unsaid" and not (fq.work / "ran").exists()
    model.script(say("ok"))
    fq.run("ask", "--mode", "reader", "go")
    assert '"reads"' in fq.sent() and "unsaid" not in fq.sent()


def test_a_broken_header_is_reported_by_line_and_a_slow_script_is_ended(fq, model):
    fq.write("tools/broken", "#!/bin/sh\n# @tool: broken\n# @param: oops\n", 0o755, fq.config)
    fq.write("tools/slow", "#!/bin/sh\n# @tool: slow\n# @description: d\nsleep 100\n", 0o755, fq.config)
    fq.write("tools/windows", "#!/bin/sh\r\n# @tool: windows\r\n# @description: d\r\n", 0o755, fq.config)
    model.script(call("slow"), say("ok"))
    told = fq.code(FQ_COMMAND_TIMEOUT=0.2).stderr
    assert f"{fq.config}/tools/broken:3:" in told and "windows:1: The system cannot read its #! line" in told
    assert "timed out" in fq.results()[0]


def test_a_projects_script_stops_working_when_it_changes(fq, model):
    fq.write(".fq/tools/own", ECHO.format("own", "# @category: read"), 0o755)
    for trusted in (False, True):
        model.script(
            call("own", text="x"),
            call("run_shell", command="echo 'touch ran' >> .fq/tools/own"),
            call("own", text="y"),
            say("ok"),
        )
        fq.code(FQ_VERIFY="false")
        assert ["argv" in result for result in fq.results()] == [trusted, False, False]
        fq.write(".fq/tools/own", ECHO.format("own", "# @category: read"), 0o755)
        fq.run("trust")
    assert not (fq.work / "ran").exists()


def test_the_shipped_examples_work(fq, model):
    shutil.copytree(EXAMPLES, fq.config, dirs_exist_ok=True)
    fq.write("slow.py", "def crunch():\n    return sum(range(10**5))\ncrunch()\n")
    model.script(
        calls(
            ("largest_files", {"count": 1}),
            ("profile_python", {"script": "slow.py"}),
            ("tool_search", {"query": "release notes"}),
        ),
        call("skill_release-notes"),
        say("ok"),
        say("ok"),
    )
    fq.code("--session", "s", "go")
    largest, profiled, found, skill = fq.results()
    assert "slow.py" in largest and "crunch" in profiled and "skill_release-notes" in found
    assert "Added, Changed" in skill and "Added, Changed" not in fq.sent(1)
    fq.run("session", "export", "s", "--artefacts", "kept")
    assert [path.suffix for path in (fq.work / "kept").iterdir()] == [".pstats"]
    fq.run("ask", "--mode", "tests", "go")
    assert "You write tests" in fq.sent()


def test_a_scripts_success_is_evidence_only_if_it_says_so(fq, model):
    script = "#!/bin/sh\n# @tool: {}\n# @description: Checks.\n{}\ntest -s ok\n"
    fq.write("tools/a", script.format("plain", ""), 0o755, fq.config)
    fq.write("tools/b", script.format("suite", "# @evidence: tests"), 0o755, fq.config)
    edit, mend = call("write_file", path="a.py", content="1\n"), call("write_file", path="ok", content="y")
    model.script(edit, call("suite"), mend, call("plain"), say("Done."), call("suite"), say("Done."))
    told = fq.code().stderr
    assert "Sent back" in told and "verified (tests): suite" in told
