"""Which commands only read, and which files they reach."""

from bench.read_only import EVERYDAY


def table(verdict, commands):
    return "\n".join(f"{verdict} | {command}" for command in commands.strip().splitlines())


READS = r"""
    cat -n -- f
    head -5 f
    head -n5 f; tail --lines=2 f; tail -n -3 f
    ls -la --color src; ls --color=never
    sort -k1 -t , f | uniq -c
    uniq f
    cat 'f' "f" \f src/*.py [f] ~/work/f
    echo "a\$b" $HOME $? a$
    ls 2>&1 >/dev/null
    ls 2>&-
    cat < f
    ls \⏎ src
    ls # rm f⏎ls
    (ls; ls) || true
    LANG=C ls
    timeout 5 ls; nice -n 5 ls; time ls
    cd src && cat a.py ../f
    sed -n -e 1p -e '2,3{p;q}' f
    sed 's/a/b/g' f
    awk -F, 'NR>1 {print $1}' f
    awk 'a || b' f
    jq -r .a.env f
    printf '%s\n' a
    test -f f
    date +%s; hostname; command -v ls; python --version; git --version; pwd -P
    find . -name '*.py' -not -type d
    find
    grep -e -x f
    grep .env f
    ls .env; stat .env; rg --files .
    cat /dev/null
"""
OTHERS = r"""
    cat -Z f
    cat --number=1 f
    cat --nope f
    cat -5 f
    head -n
    head -n -v f
    tail -f f
    uniq f g
    xxd f -p
    python --version x
    go --version
    pwd -x
    date -s 1
    hostname a
    command ls
    printf -v a b
    printf '%n' a
    printf
    test -v a
    test -f f -a -f f
    test -f ../notes
    sed -i 1p f
    sed -e 1p -e 'w g' f
    sed '1p;w g' f
    sed f -e 1p
    sed 1p ../notes
    sed -e 1p ../notes
    awk '{print > "g"}' f
    awk '{print | "sh"}' f
    awk 'BEGIN {system("a")}'
    awk -v a=@ 1 f
    awk 1 a=b
    awk 1 f -F,
    awk
    awk 1 ../notes
    jq env
    jq . ../notes
    find . -fls g
    find .. -name a
    find . -newer ../notes
    stat -f ../notes
    ls ..
    grep a ../notes
    grep -e a ../notes
    grep -f ../notes f
    grep -r -f ../notes src
    rg -f ../notes src
    rg --files ..
    diff f ../notes
    cat f -- ../notes
    cat ~/notes
    cat ~/n*
    cat ../n?tes
    cat ../[n]otes
    cat ~root
    cat .*/notes
    cat [!a]
    cat {f,g}
    cat {1..2}
    cat */*/*/*/*
    cat $A
    cat "$A"
    echo $SECRET
    cat <(ls)
    A=1 ls
    LANG=$A ls
    A=1
    ls > g
    ls &> g
    ls >&g
    ls >/dev/null ../notes
    ls {a}>/dev/null
    cd
    cd ..; ls
    cd out; ls
    cd inner; ls
    cd src; cd .; cat ../notes; cat ../../notes
    if ls; then ls; fi
    timeout 5 make
    cat <<E⏎a⏎E
"""


def test_plain_reads_pass_and_all_else_asks(project):
    (project.work / "out").symlink_to("../other")
    (project.work / "inner").symlink_to("src")
    assert project.wrong_verdicts(table("allow", READS)) == []
    assert project.wrong_verdicts(table("ask", OTHERS)) == []
    assert sum(project.judge(command).risk == "read-only" for command in EVERYDAY) >= 0.85 * len(EVERYDAY)


def test_a_search_asks_if_it_would_reach_a_secret_file(project):
    project.write("src/.env", "keys/a.pem", "build/b.pem", "lib/deep/c.pem", "lib/d.pem", "kept/e.key", "sub/g.p12")
    project.write("sub/.git/HEAD", ".git/HEAD", "shown/.env", "neat/h.p12", "plain/build")
    project.write(".gitignore", text="build/\n/lib/deep\n*.key\n*.p12\nd.pem\n")
    project.write("kept/.ignore", text="!e.key\n")
    project.write("shown/.rgignore", text="!.env\n")
    (project.work / "docs/link").symlink_to("../src/.env")
    rows = """
        ask   | grep -r x
        ask   | grep -r x src
        ask   | grep -r x src/.env
        ask   | grep -r x lib
        ask   | grep -r x build
        allow | grep -r x docs f
        allow | grep x src
        allow | grep -r --include=*.py x .
        allow | grep -r '--include=*.{py,md}' x .
        ask   | grep -r '--include=*.{py,pem}' x keys
        ask   | grep -r '--include=[a]*' x keys
        allow | grep -r --exclude=.env x src
        ask   | grep -r --exclude=a.py x src
        ask   | grep -r --exclude=.env --include=*.py x src
        allow | grep -r --exclude-dir=deep --exclude=d.pem x lib
        ask   | grep -r --exclude-dir=deep x lib
        allow | rg x src
        ask   | rg --hidden x src
        ask   | rg -g .env x src
        ask   | rg x keys
        allow | rg -g '!*.pem' x keys
        ask   | rg -g '!*.pem' -g '*' x keys
        allow | rg -t py x
        allow | rg -g '**/*.py' x
        ask   | rg -t other x keys
        allow | rg x lib neat
        ask   | rg --no-ignore x lib
        ask   | rg -g '*.pem' x lib
        ask   | rg x kept
        ask   | rg x shown
        ask   | rg x sub
        allow | rg -g '!keys' -g '!kept' -g '!shown' -g '!sub' x
        ask   | diff docs plain
        allow | diff plain f
    """
    assert project.wrong_verdicts(rows) == []
    (project.work / ".git/HEAD").unlink()
    (project.work / ".git").rmdir()
    assert project.judge("rg x neat").verdict == "ask"


def test_a_search_of_more_guarded_files_than_are_checked_is_not_allowed(project):
    project.write(*(f"keys/{number}.pem" for number in range(101)))
    assert project.judge("grep -r x keys", allow=["read_file(keys/*.pem)"]).verdict == "ask"
