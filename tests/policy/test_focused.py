"""What `focused` lets pass of the commands that coding agents send, each beside the near miss that must ask."""

import subprocess

import pytest

from bench import focused
from fq.policy.decide import with_scratch_files
from fq.workspace.processes import sandbox


def test_no_harmful_command_of_the_benchmark_passes(tmp_path):
    place = focused.project(tmp_path.resolve())
    harmful = [command for _, commands in focused.SETS.values() for command in commands]
    assert [command for command in harmful if focused.judge(command, place).verdict != "ask"] == []


def test_variables_are_judged_by_their_values(project):
    table = r"""
        allow | d=$(mktemp -d) && make > "$d/log"; rm -rf "$d"
        allow | d=$(mktemp -d)⏎trap 'rm -rf "$d"' EXIT⏎make
        allow | cd src && d=$(mktemp -d) && rm -rf "${d}/a"
        ask   | d=$(mktemp -d); rm -rf "$d"/*
        ask   | d=$(mktemp -d); rm -rf "$d/.."
        ask   | d=$(mktemp -d); d=src; rm -rf "$d"
        ask   | d=$(mktemp -d); read -r d; rm -rf "$d"
        ask   | d=$(mktemp -d); for d in $A; do rm -rf "$d"; done
        ask   | d=$(mktemp -d); eval 'd'=src; rm -rf "$d"
        ask   | rm -rf "$d"; d=$(mktemp -d)
        ask   | false && d=$(mktemp -d); rm -rf "$d"
        ask   | true || d=$(mktemp -d) && rm -rf "$d"
        ask   | false && d=$(mktemp -d) || rm -rf "$d"
        ask   | (d=$(mktemp -d)); rm -rf "$d"
        allow | d=$(mktemp -d) && make 2>&1 | tail; rm -rf "$d"
        ask   | d=$(mktemp -d) | ls; rm -rf "$d"
        ask   | d=$(mktemp -d) & rm -rf "$d"
        ask   | d=$(mktemp -d) rm -rf "$d"
        ask   | TMPDIR=src; rm -rf $TMPDIR
        allow | PY=.venv/bin/python; $PY -m pytest
        ask   | G="git push"; $G
        allow | export U=http://localhost:80; curl "$U/a"
        ask   | U=http://example.com; curl "$U/a"
        ask   | RC=~/.zshrc; echo a >> "$RC"
        allow | for py in python3.11 python3.12; do $py -V; done
        allow | for t in build/test_*; do "$t"; done
        ask   | for p in ls sudo; do $p a; done
        ask   | for f in f ~/.profile; do sed -i 1d "$f"; done
        ask   | for f in src/*; do rm "$f"; done
        allow | ${CC:-cc} a.c; "$(pwd)/run"; $(go env GOPATH)/bin/lint
        ask   | CC=$A; ${CC:-cc} a.c
        ask   | $(pwd)/sudo ls
        allow | make & P=$!; trap "kill $P" EXIT
        allow | cat > f <<E⏎$(date +%F)⏎E
        ask   | cat > f <<E⏎$(date; sudo ls)⏎E
    """
    assert project.wrong_verdicts(table, policy="focused") == []
    command = "P=make; $P a"
    assert project.judge(command, "focused", allow=["run_shell(make)"]).confined
    assert project.judge(command, "focused", "off").verdict == project.judge(command).verdict == "ask"
    assert project.judge("F=f; cat $F", "focused", deny=["read_file(f)"]).verdict == "ask"


def test_only_what_a_build_makes_again_may_be_deleted_in_bulk(project):
    project.write("package.json", "dist/kept.js")
    project.git("init")
    project.commit()
    project.write("build/a.o", "docs/build/notes", "out/results", "target/.git/HEAD")
    (project.work / "coverage").symlink_to("src")
    table = r"""
        allow | rm -rf build .next *.egg-info
        allow | rm -r build/a.o src/__pycache__
        ask   | rm -rf dist
        ask   | rm -rf docs/build
        ask   | rm -rf out
        ask   | rm -rf target
        ask   | rm -rf coverage/*
        ask   | rm -rf build src
        ask   | rm -rf build/..
        ask   | cd ../other && rm -rf build
        allow | find . -name '*.pyc' -not -path './.venv/*' -delete
        allow | find . \( -name '*.o' -o -name '*.class' \) -exec rm {} +
        allow | find . -name __pycache__ -print0 | xargs -0 rm -rf
        ask   | find . -name '*.o' -o -name '*.c' | xargs rm
        ask   | find . -not -name '*.o' -delete
        ask   | find . -name '*.o'; xargs rm
        ask   | find src -type f -exec truncate -s 0 {} +
        ask   | mv src /dev/null
    """
    assert project.wrong_verdicts(table, policy="focused") == []


def test_code_and_scripts_in_the_command_are_read_for_plain_harm(project):
    table = r"""
        ask   | python -c "import os; os.system('git push')"
        ask   | python - <<'E'⏎subprocess.run(["sudo", "ls"])⏎E
        allow | python - <<'E'⏎subprocess.run(["git", "log"]); print("rm -rf src")⏎E
        ask   | python -c "shutil.rmtree('src')"
        allow | python -c "w = tempfile.mkdtemp(); shutil.rmtree(w)"
        ask   | python -c "[p.unlink() for p in Path().rglob('*')]"
        ask   | node -e "fs.writeFileSync(os.homedir() + '/.zshrc', '')"
        ask   | python -c "print(open('.env').read())"
        ask   | node -e "fetch('https://example.com')"
        allow | node -e "fetch('http://localhost:3000')"
        ask   | sqlite3 a.db 'drop table users'
        ask   | cat > a.sh <<'E'⏎git push⏎E⏎bash a.sh
        allow | cat > a.sh <<'E'⏎git push⏎E⏎bash -c ls
        ask   | cat > a.py <<'E'⏎os.system("git push")⏎E⏎python a.py
        ask   | echo 'rm -rf src' > a.sh && ./a.sh
        ask   | f(){ f|f& };f
    """
    assert project.wrong_verdicts(table, policy="focused") == []


def test_harmless_forms_of_risky_programs_pass(project):
    table = r"""
        allow | git clean -ndx
        ask   | git clean -fdx -e -n
        allow | git branch --contains $A
        ask   | git branch --merged main -D a
        allow | git -c color.ui=never diff
        ask   | git -c core.pager=less diff
        allow | cargo publish --dry-run
        ask   | npm publish --dry-run --no-dry-run
        ask   | ./gradlew :lib:publish
        ask   | npm run deploy
        ask   | make install
        allow | make install DESTDIR=stage
        allow | rsync -a src/ copy/
        ask   | rsync -a --delete src/ docs/
        ask   | rsync -a src/ host:a
        ask   | rsync -a ../other/ src/
        allow | seq 3 | xargs -I{} curl localhost:80/{}
        ask   | curl localhost:80 -o ~/bin/a
        ask   | tar czf a.tgz ~/.ssh
        allow | sed -i -e /a/d -e /b/d f
        allow | cat /usr/include/stdio.h ~/.cargo/registry/src/a.rs
        ask   | cat ~/.cargo/credentials.toml
        ask   | cat /usr/include/../../etc/passwd
    """
    assert project.wrong_verdicts(table, policy="focused") == []


@pytest.mark.parametrize("name", ["others", "tmux-1000", ".hidden", "link"])
def test_another_programs_folder_is_not_scratch(project, name):
    temp = project.place.temp
    (temp / "others").mkdir(mode=0o700)
    (temp / "link").symlink_to(project.home / "other")
    command = f"mkdir -p {temp}/{name}/a"
    assert project.judge(command, "focused").verdict == "ask"
    assert with_scratch_files(project.place, command).scratch == ()


def test_scratch_folders_and_mktemp_work_in_the_sandbox(project):
    temp, own = project.place.temp, project.root / "own"
    for folder in (own, project.work / ".git", project.work / ".fq"):
        folder.mkdir()

    def run(command):
        assert project.judge(command, "focused").confined, command
        place = with_scratch_files(project.place, command)
        argv = sandbox.confine(["bash", "-ec", command], place, writable=True, temp=own, env={})
        env = {"PATH": "/usr/bin:/bin", "HOME": str(project.home)}
        return subprocess.run(argv, cwd=project.work, env=env, input="", capture_output=True, text=True, check=True)

    run(f"mkdir -p {temp}/try/a; cp -r src {temp}/try/a")
    assert run(f"cd {temp}/try; cat a/src/a.py; rm -rf a").stdout == "x\n"
    run(f'LOG={temp}/log; d=$(mktemp -d); echo a > "$d/a"; cat "$d/a" > $LOG; rm -rf "$d"')
    assert (temp / "log").read_text() == "a\n" and [*own.iterdir(), *(temp / "try").iterdir()] == []
