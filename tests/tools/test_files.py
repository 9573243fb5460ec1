import stat

import pytest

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
