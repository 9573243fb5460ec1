"""Each tool and each part of a user's set-up, through a whole `fq ask`, at a usual size and at ten times that.

python -m bench.tools [CASE...]
"""

import json
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

from bench.harness import fq_command, header, medians, ms, new_user, row
from tests.support.model_server import ModelServer, call, say
from tests.support.trees import pdf_of

ROUNDS = 5
MCP_SERVER = Path(__file__).parents[1] / "tests/support/mcp_server.py"
SECTION = (
    '<h2 id="s{0}">Section {0}</h2><p>Some <b>text</b> with <a href="/{0}">a link</a>, and <code>code</code>. '
    + "A plain sentence of a manual follows here. " * 8
    + '</p><pre><span class="k">def</span> <span class="n">f</span>():\n    <span class="k">return</span> {0}</pre>'
)


def source(lines):
    return "".join(f"def function_{n}(value):\n    return value + {n}\n" for n in range(lines // 2))


# Each sets up a project at a size, and gives the model's call, if any, and a text that the last request must hold.


def nothing(fq, size, site):
    return None, "go"


def page(fq, kilobytes, site):
    fq.write("page.html", "".join(map(SECTION.format, range(kilobytes * 1000 // len(SECTION)))))
    return lambda: call("fetch_url", url=f"{site}/page.html"), "## Section 1"


def pdf(fq, pages, site):
    fq.write("paper.pdf", pdf_of(*["Some words on a page. " * 100] * pages))
    return lambda: call("read_file", path="paper.pdf"), "[Page 2 of"


def tree(fq, files):
    for number in range(files):
        fq.write(f"src/part{number // 25}/file{number}.py", source(100) + "needle = 1\n" * (number == files - 1))


def search(fq, files, site):
    tree(fq, files)
    return lambda: call("search", pattern="needle"), "needle = 1"


def listing(fq, files, site):
    tree(fq, files)
    return lambda: call("list_files", glob="*.py"), "more files"


def reading(fq, lines, site):
    fq.write("big.py", source(lines))
    return lambda: call("read_file", path="big.py", offset=lines - 100), f"function_{lines // 2 - 1}("


def editing(fq, lines, site):
    fq.write("big.py", f"version = 0\n{source(lines)}")
    versions = count()
    return lambda: call(
        "patch_file", path="big.py", old=f"version = {(n := next(versions))}\n", new=f"version = {n + 1}\n"
    ), "Wrote big.py"


def hooks(fq, number, site):
    fq.write("a.txt", "text")
    said = json.dumps({"hookSpecificOutput": {"additionalContext": "hook-ran"}})
    commands = [json.dumps(f"cat >/dev/null; echo '{said}' # {n}") for n in range(number)]
    fq.configure("".join(f'[[hooks]]\nevent = "PostToolUse"\ncommand = {command}\n' for command in commands))
    return lambda: call("read_file", path="a.txt"), "hook-ran"


def skills(fq, number, site):
    for n in range(number):
        text = f"---\ndescription: Use it for task {n}. {'It has more to say. ' * 10}\n---\n{'One step. ' * 300}"
        fq.write(f"skills/s{n}/SKILL.md", text, folder=fq.config)
    return lambda: call("skill_s1"), "One step."


def instructions(fq, files, site):
    fq.write("AGENTS.md", " ".join(f"@docs/rules{n}.md" for n in range(files)))
    for n in range(files):
        fq.write(f"docs/rules{n}.md", f"Rule {n}. " + "Keep each change small and tested. " * 80)
    return None, f"Rule {files - 1}."


def mcp(fq, tools, site):
    fq.configure(
        f'[[mcp_servers]]\nname = "t"\ncommand = "{sys.executable}"\nargs = ["{MCP_SERVER}", "stdio", "{tools}"]'
    )
    return lambda: call("t__whoami"), "pid="


CASES = [
    ("No tool call", nothing, 0, ""),
    ("`fetch_url`", page, 100, "KB of HTML"),
    ("`read_file` of a PDF", pdf, 20, "pages"),
    ("`search`", search, 500, "files"),
    ("`list_files`", listing, 500, "files"),
    ("`read_file`", reading, 1000, "lines"),
    ("`patch_file`", editing, 1000, "lines of Python"),
    ("`read_file` with hooks", hooks, 2, "hooks"),
    ("Loading a skill", skills, 10, "skills"),
    ("Instructions", instructions, 3, "files"),
    ("An MCP call to a warm server", mcp, 20, "tools"),
]


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def measure(fq, model, site, set_up, size):
    for entry in [*fq.work.iterdir(), fq.config / "skills"]:
        entry.unlink() if entry.is_file() else shutil.rmtree(entry, ignore_errors=True)
    fq.configure("")
    reply, expected = set_up(fq, size, site)
    model.respond_with(lambda body: reply() if reply and body["messages"][-1]["role"] == "user" else say("Done."))
    ask = ("ask", "--mode", "code", "--approval", "auto", "go")
    [taken] = medians(ROUNDS, fq_command(fq, *ask, expect="Done.", FQ_VERIFY="false", FQ_MEMORY="false"))
    assert expected in fq.sent(), fq.sent()[-1000:]
    return ms(taken)


def main():
    header("Whole `fq ask`", "Usual size", "Time", "At ten times the size")
    with (
        ModelServer() as model,
        new_user(model) as fq,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=fq.work)) as site,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        timed = partial(measure, fq, model, f"http://127.0.0.1:{site.server_port}")
        for name, set_up, size, unit in CASES:
            if set_up.__name__ in sys.argv or not sys.argv[1:]:
                row(name, unit and f"{size:,} {unit}", timed(set_up, size), timed(set_up, size * 10) if size else "")
        site.shutdown()


if __name__ == "__main__":
    main()
