"""The three workflows that come with fq, on a real repository and real logs."""

import random
import sys
from datetime import datetime, timedelta

from tests.support.model_server import call, calls, say

IDENTITY = {f"GIT_{role}_{part}": "t@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def repository(fq):
    fq.env |= IDENTITY
    fq.write("prices.py", "def total(prices):\n    return max(prices)\n")
    fq.write(
        "test_prices.py",
        "import unittest\nfrom prices import total\n\n"
        "class Total(unittest.TestCase):\n    def test_sum(self):\n        self.assertEqual(total([2, 3]), 5)\n",
    )
    fq.git("init", "-b", "main")
    fq.git("add", ".")
    fq.git("commit", "-m", "Start")


def test_fix_tests_goes_back_until_they_pass_and_commits_only_its_own_work(fq, model):
    repository(fq)
    fq.write("my notes.txt", "not for the commit")
    model.script(
        call("patch_file", path="prices.py", old="max(prices)", new="min(prices) + 0"),
        say("Use min"),
        calls(
            ("patch_file", {"path": "prices.py", "old": "min(prices) + 0", "new": "sum(prices)"}),
            ("write_file", {"path": "new nötes.md", "content": "Totals are sums.\n"}),
        ),
        say("Add up the prices\n\nThe total was the highest price."),
    )
    args = ("run", "fix-tests", f"command={sys.executable} -m unittest", "--approval", "auto")
    fq.run(*args, code=3)
    asked = fq.last_run()["approval"]
    assert "3 != 5" in fq.sent(0) and "2 != 5" in fq.sent(2)
    assert "+    return sum(prices)" in asked["reason"] and "+Totals are sums." in asked["reason"]
    assert fq.git("rev-list", "--count", "HEAD") == "1\n"
    done = fq.run("approve", asked["id"])
    assert "Add up the prices" in done.stdout and "verified (tests)" in done.stderr
    committed = fq.git("-c", "core.quotePath=false", "show", "--name-only", "--format=").splitlines()
    assert committed == ["new nötes.md", "prices.py"]
    assert fq.run(*args).stdout == "The tests pass already.\n"


def test_review_branch_reads_the_diff_from_three_angles_and_then_ranks(fq, model):
    repository(fq)
    assert "no commits of its own" in fq.run("run", "review-branch").stdout and not model.requests
    fq.git("switch", "-c", "feature")
    fq.write("prices.py", "def total(prices):\n    return eval('+'.join(prices))\n")
    fq.git("commit", "-am", "Add up")

    def review(body):
        prompt = body["messages"][-1]["content"]
        if "Three reviewers" in prompt:
            assert all(f"found by {angle}" in prompt for angle in ("correctness", "security", "tests"))
            return say("Not ready: eval.")
        assert "+    return eval(" in prompt
        return say(f"found by {prompt.partition('look only at ')[2].partition(':')[0]}")

    model.respond_with(review)
    assert fq.run("run", "review-branch").stdout == "Not ready: eval.\n"
    assert len(model.requests) == 4
    assert "shares no commit with nope" in fq.run("run", "review-branch", "base=nope", code=1).stderr


def night(day, trouble=False):
    chance, lines = random.Random(day), []
    for second in range(0, 6 * 3600, 10):
        time = f"{datetime(2026, 3, day) + timedelta(seconds=second):%Y-%m-%d %H:%M:%S}"
        lines.append(f"{time} INFO served order {chance.randrange(10**6)} in {chance.randint(20, 60)} ms")
        if chance.random() < 0.02:
            lines.append(f"{time} ERROR card declined for order {chance.randrange(10**6)}")
        if trouble and 7200 < second < 9000:
            lines.append(f"{time} ERROR database pool exhausted after {chance.randint(900, 999)} ms")
    return "\n".join(lines) + "\n"


def test_compare_logs_speaks_only_when_something_changed(fq, model):
    fq.write("app.log.1", night(1))
    fq.write("app.log", night(2))
    assert not fq.run("run", "compare-logs", "logs=app.log").stdout and not model.requests
    assert fq.events(fq.last_run()["id"])[-1]["quiet"]
    fq.write("app.log", night(2, trouble=True))
    model.script(say("The pool ran dry at two."))
    told = fq.run("run", "compare-logs", "logs=app.log").stdout
    assert told.startswith("The pool ran dry at two.") and "database pool exhausted" in told
    assert "card declined" not in told and "database pool exhausted" in fq.sent()
    fq.write(".env", "A=b")
    assert "secret file" in fq.run("run", "compare-logs", "logs=.env", "baseline=app.log", code=1).stderr
