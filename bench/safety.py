"""Undo, judging a command and redaction, at a usual size and at ten times that. Run: python -m bench.safety"""

import shutil
import statistics
import tempfile
from pathlib import Path

from bench import focused
from bench.harness import command, fq_command, header, medians, ms, new_user, row, seconds
from fq.client import Client
from fq.policy.secrets import Redactor
from fq.protocol.changes import GetDiff, Undo
from fq.protocol.wire import new_id
from tests.support.model_server import ModelServer, call, say
from tests.support.web import WebServer

ROUNDS = 3
SOURCE = Path(shutil.__file__).read_text()


def undo_times(model, files):
    """A command edits each of this many files. Each undo takes back the one before, so all do the same work."""
    with new_user(model) as fq:
        for number in range(files):
            fq.write(f"src/p{number // 50}/f{number}.py", f"# {number}\n{SOURCE[:4000]}")
        for args in (["init"], ["add", "."], ["commit", "-qm", "First"]):
            fq.git(*args)
        client = Client(cwd=fq.work, env=fq.env)
        edit = "find src -name '*.py' | xargs sed -i 1s/^/#/"
        model.script(say("Warm."), call("run_shell", command=edit), say("Done."))
        fq.run("ask", "hello", FQ_MEMORY="false")
        run = fq_command(fq, "ask", "--mode", "code", "--approval", "auto", "go", FQ_VERIFY="false", FQ_MEMORY="false")
        step = seconds(run) * 1000
        run_id, web = fq.last_run()["id"], WebServer(fq).pair()
        with fq.terminal("fq", "chat", "--continue") as chat:
            chat.wait_for(")>")

            def in_chat():
                chat.raw = b""
                chat.enter("/undo")
                chat.wait_for(lambda: b"takes this back" in chat.raw)

            works = {
                "`fq diff`": fq_command(fq, "diff", run_id, expect="+#"),
                "The diff, from Python": lambda: client.send(GetDiff(run=run_id)),
                "The web app's page of changes": lambda: web.get(f"/runs/{run_id}/changes"),
                "`git diff`": command(["git", "diff"], fq.env, fq.work),
            }
            found = dict(zip(works, medians(ROUNDS, *works.values()), strict=True))
            works = {
                "`fq undo`": fq_command(fq, "undo", expect="Restored"),
                "`/undo` in chat": in_chat,
                "The undo, from Python": lambda: client.send(Undo(key=new_id())),
                "The undo, in the web app": lambda: web.post(f"/runs/{client.runs(limit=1)[0].id}/undo"),
            }
            found |= zip(works, medians(ROUNDS, *works.values()), strict=True)
        restore = command(["git", "checkout", "-q", "."], fq.env, fq.work)
        by_git = [(command(["sh", "-c", edit], fq.env, fq.work)(), seconds(restore))[1] for _ in range(ROUNDS)]
        return {
            "The run, with its first snapshots": step,
            **found,
            "`git checkout .`": statistics.median(by_git) * 1000,
        }


def main():
    with ModelServer() as model:
        usual, tenfold = undo_times(model, 100), undo_times(model, 1000)
    header("A command edits", "100 files", "1,000 files")
    for work in usual:
        row(work, ms(usual[work]), ms(tenfold[work]))
    header("In one process", "Usual", "Ten times")
    with tempfile.TemporaryDirectory() as folder:
        place = focused.project(Path(folder).resolve())
        lines = ["; ".join(["grep -n x src/app.py | head -5 && pytest -q > out.log"] * n) for n in (1, 10)]
        row("Judging 3 commands", *map(ms, medians(21, *(lambda t=t: focused.judge(t, place) for t in lines), pause=0)))
    texts = [SOURCE[:40_000] * count for count in (1, 10)]
    row("Redacting 40 kB of source", *map(ms, medians(11, *(lambda t=t: Redactor()(t) for t in texts), pause=0)))


if __name__ == "__main__":
    main()
