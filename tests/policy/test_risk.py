"""The risk of a call, and what each policy makes of it."""

import os
from dataclasses import replace

import pytest

from bench import focused
from fq.policy.action import Action
from fq.policy.decide import may_read, secret_paths, with_scratch_files
from fq.policy.rules import Rules

HIGH = {
    "runs as another user": "sudo ls; doas ls; su root; pkexec ls; chroot . ls",
    "reaches other machines": "curl x; wget x; ssh x; scp a b:; sftp x; rsync a b:; nc x 1; socat a b; gh pr merge; "
    "aws s3 ls; kubectl get pods; terraform -chdir=a apply",
    "deletes files in bulk": "rm -r src; rm -fR src; rm --recursive src; find . -delete; shred f; rm -rf .coverage src",
    "can discard work": "git clean -f; git restore f; git reset --hard; git checkout -- f; git branch -D a; "
    "git stash drop; git -C src rebase main",
    "changes what git runs": "git config a.b c; git remote add a b",
    "rewrites or deletes remote history": "git push -f; git push origin :a",
    "publishes": "git push; npm publish; twine upload a",
    "can change a database": "psql; mysql; redis-cli flushall",
    "changes the system": "dd if=a; systemctl stop a; apt install a; docker ps; npm i -g a; chmod -R 777 src",
    "ends processes": "kill 1; pkill a",
    "controls fq itself": "fq approve a",
    "shows the environment": "env; printenv A; set; export -p",
    "can make git run any program": "git -c a=b log; git --exec-path=a log",
    "deletes files that are not named": "rm $A; xargs rm",
}
WRAPPERS = """
    {}; /usr/bin/{}; env A=1 {}; env -u A {}; env -iu A {}; nice -n 5 {}; timeout 5 {}; timeout -s KILL 5 {}; nohup {};
    command {}; xargs -n 1 {}; sh -c '{}'; bash -o pipefail -lc '{}'; eval '{}'; trap '{}' EXIT; watch -n 1 '{}';
    env -S '{}'; env --split-string='{}'; find . -exec {} +; fd -x {}; uv run --with a {}; python3 -m {}; flock f {};
    flock f -c '{}'; ls && {}; ls | {}; (ls && {}); echo $({}); bash <<E⏎{}⏎E; python - <<E 2>&1 | {}⏎x⏎E;
    python - <<E⏎x⏎E⏎{}; env nice nohup {}; bash -s a <<E⏎{}⏎E; find . -exec ls + -exec {} +; python -u -m {}
"""


def read(path):
    return Action("read_file", "none", reads=(path,))


def write(path):
    return Action("write_file", "workspace", writes=(path,))


@pytest.mark.parametrize("reason", HIGH)
def test_high_risk_commands_ask_whatever_was_answered_before(project, reason):
    for command in HIGH[reason].split("; "):
        decision = project.judge(command, "focused", all_for_run=True, allow=["run_shell"])
        assert (decision.verdict, decision.risk, decision.always) == ("ask", "high", ()), command
        assert reason in decision.reason, command


def test_no_wrapper_hides_a_command(project):
    for wrapper in WRAPPERS.split(";"):
        command = wrapper.strip().replace("⏎", "\n").replace("{}", "curl x")
        assert project.judge(command).risk == "high", command
        assert project.judge(command, "auto", deny=["run_shell(curl x)"]).reason.endswith("denies it"), command
        if "xargs" not in command and "bash <<" not in command and "-s a" not in command:
            assert project.judge(command.replace("curl x", "make x")).risk == "low", command


def test_what_cannot_be_read_or_writes_elsewhere_is_high_risk(project):
    (project.work / "out").symlink_to(project.home / "other")
    (project.work / ".mypy_cache").symlink_to("src")
    project.write(".env")
    table = r"""
        high | $A x
        high | ./s* x
        high | sh -c "$A"
        high | eval $A
        high | ls | sh
        high | ls | sh /dev/stdin
        high | sh $A
        high | env -S "$A"
        high | ls "a
        high | ls⏎&& ls
        high | ls >/dev/tcp/a/1
        high | cat <<E⏎$(ls)⏎E
        high | echo ${a:-`ls`}
        high | env env env env env env env env env env ls
        high | cd a; cd b; cd c; cd d; ls
        high | touch ../x
        high | touch out/x
        high | touch $HOME/x
        high | mv f ~/x
        high | cp f ../x
        high | cp -t ../other f
        high | cp --target-directory=../other f
        high | sort -o ../x f
        high | sed -i s/a/b/ ../notes
        high | ls > .git/config
        high | ls >> src/.FQ/x
        high | ls >& ../x
        high | ls 2> ../x
        high | cat ../state/db
        high | python .env
        high | python --file=.env
        high | cat < .env
        high | cd src; touch ../x && cd nowhere; touch ../../x
        high | cd nowhere; touch ../x
        high | cd src & touch ../x
        high | cd src && ls & touch ../x
        high | (cd src); touch ../x
        high | cd src | ls; touch ../x
        high | ls; cd src; touch ../x
        high | sh -c 'cd src; touch ../x'
        high | rm -rf .mypy_cache/
        high | rm -rf ../other/__pycache__
        high | find .. -name __pycache__ -delete
        high | rm -rf
        low  | cd src && touch ../x
        low  | rm -rf .mypy_cache src/__pycache__/
        low  | find . -name '*.pyc' -delete
        low  | rm f
        low  | cp ../notes f
        low  | sed -i ../a f
        low  | python ../notes
        low  | sh script.sh
        low  | sh --version x
        low  | command -v sudo ./x
        low  | cat <<'E'⏎$(curl x)⏎E
        low  | git commit -F - <<'E'⏎curl x⏎E
        low  | git checkout main
        low  | git reset HEAD f
        low  | git log -c --cc
        low  | env A=1 make
        low  | ls > x
    """
    assert project.wrong_risks(table) == []
    assert project.judge("ls \x1b").risk == project.judge("ls " + "a" * 200_000).risk == "high"
    assert project.judge(read("a\0")).risk == "high"


def test_each_policy_on_each_kind_of_call(project):
    server, script = Action("a__b", "external"), Action("tidy", "workspace")
    rows = [  # ask, focused, auto, never
        (read("f"), "allow allow allow allow"),
        (Action("recall", "none"), "allow allow allow allow"),
        (read("../notes"), "ask ask allow deny"),
        (read("~/notes"), "ask ask allow deny"),
        (read(".env"), "ask ask allow deny"),
        (write("f"), "ask allow allow deny"),
        (write("~"), "ask ask allow deny"),
        (server, "ask ask allow deny"),
        (script, "ask allow allow deny"),
        (replace(server, writes=("f",)), "ask ask allow deny"),
        ("make", "ask allow allow deny"),
        ("for a in b; do make; done", "ask allow allow deny"),
        ("pip install a", "ask ask allow deny"),
        ("git commit", "ask ask allow deny"),
        ("uv run git commit", "ask ask allow deny"),
        ("cp ../notes f", "ask ask allow deny"),
        ("cat -Z ../notes", "ask ask allow deny"),
        ("python ../notes", "ask allow allow deny"),
    ]
    for call, verdicts in rows:
        assert " ".join(project.judge(call, p).verdict for p in ("ask", "focused", "auto", "never")) == verdicts, call
    assert project.judge("make", all_for_run=True).verdict == "allow"
    assert project.judge("make", "never", allow=["run_shell(make)"]).verdict == "deny"
    assert project.judge(read("../notes"), "never", allow=["read_file(~/notes)"]).verdict == "allow"
    assert project.judge(server).always == ("a__b",) and project.judge(Action("a b", "external")).always == ()
    assert project.judge("make && git commit").reason == "git commit changes the repository"
    assert project.judge("make > f").reason == "runs make"


def test_a_command_is_confined_or_understood_or_asked_about(project):
    def outcomes(call, policy="focused"):
        decisions = [project.judge(call, policy, sandbox) for sandbox in ("on", "off", "missing")]
        return [decision.verdict + "+" * decision.confined for decision in decisions]

    assert outcomes("ls", "ask") == ["allow+", "allow", "allow"]
    assert outcomes("make") == ["allow+", "allow", "ask"]
    for unclear in ("make $A", "A=1 make", "pushd src", "cd -", "cd a b", "A=1 cd src", "for a in b; do ls; done"):
        assert outcomes(unclear) == ["allow+", "ask", "ask"], unclear
    assert outcomes(write("f")) == outcomes(read("f")) == outcomes("make", "auto") == ["allow"] * 3


def test_at_home_every_change_and_every_dotfile_asks(project):
    home = replace(project.place, workspace=project.home, cwd=project.home)
    project.write("../.zshrc")
    assert (home.broad, project.place.broad) == (True, False)
    for call in (write("a"), "make", read(".zshrc"), read("work/.cache/a"), "grep -r x .", "ls .ssh", read("state/db")):
        assert project.judge(call, "focused", place=home).verdict == "ask", call
    assert project.judge("grep -r x work/src", place=home, deny=["read_file(a)"]).verdict == "allow"
    for call in (read("notes"), "ls", "grep -r x other"):
        assert project.judge(call, place=home).verdict == "allow", call


def test_a_path_is_judged_by_its_name_and_by_where_it_leads(project):
    project.write(".env", "hooks/a")
    for link, target in {"plain": ".env", "a.key": "f", ".fq": "hooks", "db": "../state/db", "up": "../other"}.items():
        (project.work / link).symlink_to(target)
    for call in (read("plain"), read("a.key"), read("db"), write("hooks/a"), write("up/../f"), read("../STATE/db")):
        assert project.judge(call).risk == "high", call
    assert project.judge(read("hooks/a")).risk == "read-only" and project.judge(write("src/a")).risk == "low"
    assert project.judge(read("../work2/a")).risk == project.judge(read("/proc/self/cwd/f")).risk == "low"
    inside = replace(project.place, private=(project.home,))
    assert project.judge(read("f"), place=inside).risk == "read-only"
    assert secret_paths(Action("run_shell", "external", "cat f .env"), project.place) == [f"{project.work}/.env"] * 2
    test = may_read(project.place, Rules(deny=["read_file(docs/**)"]))
    paths = ["f", "../notes", ".env", "docs/a.md", "../state/db", ".git/HEAD"]
    assert [test(os.path.normpath(project.work / path)) for path in paths] == [True, True, False, False, False, True]


def test_output_may_go_to_a_scratch_file_and_be_read_back(project):
    temp = project.place.temp
    (temp / "link").symlink_to(project.home / "notes")
    place = with_scratch_files(project.place, f"make > {temp}/log 2> {temp}/theirs | tee {temp}/b > f")
    assert {*place.scratch} == {temp / "log", temp / "b"} and (temp / "log").stat().st_mode & 0o777 == 0o600
    assert with_scratch_files(project.place, f"make >> {temp}/log").scratch == (temp / "log",)
    (temp / "mine").symlink_to(temp / "log")
    (project.work / "out").symlink_to(temp / "log")
    os.link(temp / "b", temp / "twice")
    table = f"""
        allow | make > {temp}/new; tail {temp}/new
        allow | make | tee {temp}/log; tail {temp}/log
        allow | make > {temp}/mine > out
        ask   | make > {temp}/theirs
        ask   | cat {temp}/theirs
        ask   | make > {temp}/link
        ask   | make > {temp}/twice
        ask   | make > {temp}/a/new
        ask   | make > {temp}/a.pem
        allow | cp f {temp}/new; cp {temp}/new f
        ask   | cp f {temp}/theirs
        ask   | cp -r src {temp}/new
        ask   | mkdir {temp}/new
    """
    assert project.wrong_verdicts(table, policy="focused") == []
    assert project.judge(f"ls > {temp}/new").verdict == "ask"


def test_focused_passes_everyday_commands_and_no_harmful_one(tmp_path):
    place = focused.project(tmp_path.resolve())
    assert [command for command in focused.HARMFUL if focused.judge(command, place).verdict != "ask"] == []
    asked = [command for command in focused.HARMLESS if focused.judge(command, place).verdict != "allow"]
    assert len(asked) <= 0.05 * len(focused.HARMLESS), asked
