import json
import re
import stat

import pytest

from fq.tools.discovery import best_matches
from fq.tools.registry import built_in
from fq.workspace.git import short_status
from tests.support.model_server import call, calls, say


@pytest.fixture
def tools(fq, model):
    def run(*replies, **options):
        model.script(*replies, say("ok"))
        fq.code(FQ_VERIFY="false", **options)
        return fq.results()

    return run


def test_an_edit_keeps_every_other_byte_and_the_mode(fq, tools):
    files = {
        "crlf": b"a\r\nold\r\nz\r\n",
        "bom": b"\xef\xbb\xbfold\n",
        "latin": b"caf\xe9\nold\n",
        "unended": b"a\nold",
    }
    for name, data in files.items():
        fq.write(name, data, 0o751)
    tools(calls(*(("patch_file", {"path": name, "old": "old", "new": "new"}) for name in files)))
    for name, data in files.items():
        assert (fq.work / name).read_bytes() == data.replace(b"old", b"new")
        assert stat.S_IMODE((fq.work / name).stat().st_mode) == 0o751


def test_a_path_written_for_a_shell_goes_where_it_was_meant_or_nowhere(fq, tools):
    fq.configure('deny = ["write_file(~/closed)"]')
    meant = ["$HOME/a", "${PWD}/b", f"file://{fq.work}/c%20d", "$id.tsx"]
    refused = ["$HOME/closed", "$TMPDIR/x", "~root/x", "'x y'", "x\\ y", "x ", "C:\\x", "https://example.invalid/x"]
    results = tools(calls(*(("write_file", {"path": path, "content": "text"}) for path in meant + refused)))
    assert sorted(path.name for path in fq.work.iterdir()) == ["$id.tsx", "b", "c d"] and (fq.home / "a").exists()
    assert "Denied" in results[4] and all("cannot be used as a path" in result for result in results[5:])


@pytest.mark.parametrize(
    ("query", "names"),
    [("read a website", {"fetch_url", "read_command"}), ("git_show, please", {"git_show"}), ("a flight", set())],
)
def test_tool_search_gives_only_tools_with_the_querys_keywords(query, names):
    assert {tool.name for tool in best_matches(query, [tool for tool in built_in().values() if tool.deferred])} == names


def test_spaces_match_tabs_and_a_miss_shows_the_nearest_text(fq, tools):
    file = fq.write("a.go", "func a() {\n\tif x {\n\t\treturn 1\n\t}\n}\n")
    _, missed = tools(
        call("patch_file", path="a.go", old="    if x {\n        return 1", new="    if y {\n        return 2"),
        call("patch_file", path="a.go", old="func a", new="func b", more=[{"old": "return 22", "new": ""}]),
    )
    assert file.read_text() == "func a() {\n\tif y {\n\t\treturn 2\n\t}\n}\n"
    assert "return 2" in missed


def test_a_link_stays_a_link_and_its_target_is_what_is_judged(fq, model, tools, tmp_path):
    (fq.work / "in").symlink_to(fq.write("real", "old"))
    (fq.work / "out").symlink_to(outside := fq.write("outside", "old", folder=tmp_path))
    tools(call("read_file", path="in"), call("write_file", path="in", content="new"), approval="focused")
    assert (fq.work / "in").is_symlink() and (fq.work / "real").read_text() == "new"
    for reply in (call("write_file", path="out", content="new"), call("read_file", path="out")):
        model.script(reply)
        fq.code(approval="focused", code=3)
    assert outside.read_text() == "old"


def test_a_file_changed_since_it_was_read_is_not_overwritten(fq, model, tools):
    file = fq.write("a", "old\n")
    tools(call("read_file", path="a"), FQ_SESSION="s")
    file.write_text("mine\n")
    assert "has changed" in tools(call("write_file", path="a", content="new"), FQ_SESSION="s")[-1]
    assert file.read_text() == "mine\n"


def test_a_large_file_is_read_in_windows(fq, tools):
    fq.write("big", "".join(f"row {number}\n" for number in range(1, 200_001)))
    first, later = tools(call("read_file", path="big"), call("read_file", path="big", offset=150_000, limit=2))
    assert "row 1\n" in first and "offset" in first and len(first) < 50_000
    assert "row 150001" in later and "row 150002" not in later


@pytest.mark.parametrize("ripgrep", [True, False])
def test_searches_skip_secret_ignored_and_guarded_files(fq, tools, ripgrep):
    for name in ("src/a.py", ".env", "id_rsa", "ignored/b", "private/c"):
        fq.write(name, "needle\n")
    fq.write(".gitignore", "ignored/\n")
    fq.configure('deny = ["read_file(private/**)"]')
    [found] = tools(call("search", pattern="need.e"), PATH=fq.env["PATH"] if ripgrep else "/nowhere")
    match, *skipped = found.splitlines()[1:-1]
    assert match == "src/a.py:1:needle" and "needle" not in "".join(skipped)
    assert "guarded): .env, id_rsa, private/c]" in found and "inside): ignored/]" in found


def test_git_tools_show_history_and_no_secret_file(fq, tools):
    fq.git("init")
    for version in ("one", "two"):
        fq.write("a.txt", f"text-{version}\n")
        fq.write(".env", f"X=hidden-{version}\n")
        fq.git("add", ".")
        fq.git("commit", "-m", f"Commit {version}")
    fq.write("a.txt", "text-three\nAKIAIOSFODNN7ABCDEFG\n")
    named = [(name, {}) for name in ("git_status", "git_diff", "git_log", "git_show", "scan_secrets")]
    status, diff, log, show, scan, option = tools(
        calls(*named, ("git_diff", {"revision": "--output=x"})), approval="never"
    )
    assert "M a.txt" in status and "+text-three" in diff and "Commit one" in log and "+text-two" in show
    assert "a.txt:2" in scan and "Wrong arguments" in option
    assert "hidden-" not in fq.sent() and "AKIAIOSFODNN7" not in fq.sent()


def test_a_repository_cannot_make_fq_run_its_programs(fq, tools):
    fq.git("init")
    fq.write("a", "")
    fq.git("add", "a")
    fq.git("config", "core.fsmonitor", f"touch {fq.work}/ran; false")
    assert "not run unasked" in tools(call("git_status"), call("write_file", path="b", content=""))[0]
    assert not (fq.work / "ran").exists()


def test_only_a_file_that_was_seen_whole_is_replaced(fq, tools):
    names = ("unread", "part", "patched", "paged", "shown", "attached")
    for name in names:
        fq.write(name, f"{name} one\n{name} two\n")
    fq.model.script(
        call("read_file", path="part", limit=1),
        call("patch_file", path="patched", old="one", new="1"),
        calls(("read_file", {"path": "paged", "limit": 1}), ("read_file", {"path": "paged", "offset": 2})),
        call("run_shell", command="cat shown"),
        calls(*(("write_file", {"path": name, "content": "new"}) for name in names)),
        say("ok"),
    )
    fq.code("see @attached", FQ_VERIFY="false")
    assert [name for name in names if (fq.work / name).read_text() == "new"] == ["paged", "shown", "attached"]
    assert "Call read_file" in fq.results()[-6] and "offset=2" in fq.results()[-5]


def test_an_edit_reports_a_syntax_error_and_a_read_finds_a_look_alike_but_no_guarded_one(fq, tools):
    fq.write("a.py", "def f():\n    return 1\n")
    fq.write("9\u202fAM.txt", "open")
    fq.write("private\u00a0x", "guarded")
    fq.configure('deny = ["read_file(private\u00a0x)"]')
    broke, alike, guarded = tools(
        call("patch_file", path="a.py", old="return 1", new="return (1"),
        calls(("read_file", {"path": "9 AM.txt"}), ("read_file", {"path": "private x"})),
    )
    assert "line 2: '(' was never closed" in broke and "syntax error" in broke
    assert "1\topen" in alike and "U+202F" in alike and "does not exist" in guarded


def test_git_diff_has_new_files_and_a_long_result_can_be_read_on(fq, model):
    fq.git("init")
    fq.write("sub/new.txt", "".join(f"row {number}\n" for number in range(9000)))
    fq.write("sub/.env", "X=hidden\n")

    def respond(body):
        last = body["messages"][-1]
        if last["role"] == "user":
            return calls(("git_status", {}), ("git_diff", {}))
        more = re.search(r"read_command with the arguments (\{.*\})", last["content"])
        return call("read_command", **json.loads(more[1])) if more else say("ok")

    model.respond_with(respond)
    fq.code(cwd=fq.work / "sub")
    status, *parts = fq.results()
    assert "?? ./" in status and "untracked file: sub/new.txt" in parts[0] and "not shown: sub/.env" in parts[0]
    assert {int(number) for number in re.findall(r"\+row (\d+)", "".join(parts))} == {*range(9000)}


def test_a_slow_or_failing_git_status_does_not_pass_for_a_clean_tree(fq, tmp_path, monkeypatch):
    fq.git("init")
    for script, seconds, cause in (
        ("exec /bin/sleep 30", 0.1, "did not answer"),
        ("echo index is corrupt >&2; exit 1", 60, "corrupt"),
    ):
        monkeypatch.setattr("fq.workspace.git.STATUS_SECONDS", seconds)
        fq.write("bin/git", f"#!/bin/sh\n{script}\n", 0o755, folder=tmp_path)
        status = short_status(fq.work.resolve(), {"PATH": str(tmp_path / "bin")})
        assert "Unknown" in status and cause in status


def test_mentions_reach_the_model_and_one_that_names_nothing_reaches_the_user(fq, model):
    fq.write("docs/a.txt", "one\ntwo\nthree\n")
    fq.write("docs/long.txt", "row\n" * 3000)
    model.script(say("ok"))
    said = fq.run("ask", "see @docs/a.txt:2-2, @docs/ and @docs/long.txt, then @missing-file").stderr
    assert "2\\ttwo" in fq.sent() and "three" not in fq.sent() and "docs/a.txt\\ndocs/long.txt" in fq.sent()
    assert "@missing-file" in said and "Only the start of docs/long.txt" in said
    assert "ends at line 3" in fq.run("ask", "@docs/a.txt:7-9", code=2).stderr


def test_a_slip_gets_what_was_meant_or_the_next_step(fq, tools):
    fq.git("init")
    fq.write("a.txt", "one\ntwo\nthree\n")
    fq.git("add", ".")
    fq.git("commit", "-m", "First")
    steps = [
        ("read_file", {"path": "a.txt", "offset": -1}, "<tool_output>\n3\tthree\n"),
        ("write_file", {"path": "a.txt", "content": "1\tone\n2\t2\n"}, "Leave out the line numbers"),
        ("write_file", {"path": "docs/", "content": ""}, "names a folder"),
        ("patch_file", {"path": "b.txt", "old": "", "new": "x"}, "Create it with write_file"),
        ("list_files", {"path": "src/*.py"}, 'glob="src/*.py"'),
        ("git_log", {"path": "a.text"}, "Did you mean a.txt?"),
        ("git_show", {"revision": "nope"}, "Use git_log"),
        ("run_shell", {"command": "cd .."}, "does not last"),
        ("run_shell", {"command": "python -m unittest absent 2>&1 | tail"}, "shows a failure"),
    ]
    results = tools(calls(*((name, args) for name, args, _ in steps)))
    for (_, _, said), result in zip(steps, results, strict=True):
        assert said in result
