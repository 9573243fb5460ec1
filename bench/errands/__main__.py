"""Run errands through `fq ask`, and Codex CLI in turn with it, inside bubblewrap.

    python -m bench.errands --gguf tiny.gguf --codex
    python -m bench.errands --model anthropic:claude-sonnet-5-6 --set ~/QuixBugs

Each result is printed, and added to the results file. The same command again goes on where it stopped.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

from bench.errands.agents import Codex, Fq, base_env
from bench.errands.errand import OWN_SETS, load
from bench.errands.servers import SCRATCH, sandboxed, serving
from bench.harness import header, row
from fq.models.choice import choose_endpoint

INSIDE = "FQ_ERRANDS_SANDBOX"


def parse():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--gguf", type=Path, help="Serve this model in the sandbox, which then has only loopback.")
    model.add_argument("--model", help="PROVIDER:NAME, with its key in the environment. The sandbox has the network.")
    parser.add_argument("--server", default="llama-server", help="The llama-server or ollama program, for --gguf.")
    parser.add_argument("--template", type=Path, help="The server's chat template. Ollama has no tools without one.")
    parser.add_argument("--threads", type=int, default=1, help="The server's.")
    parser.add_argument("--max-tokens", type=int, default=400, help="The server's limit for a reply.")
    parser.add_argument("--codex", action="store_true", help="Codex CLI too. Its server needs the Responses API.")
    parser.add_argument("--set", action="append", help=f"{', '.join(OWN_SETS)} (all by default), or a checkout.")
    parser.add_argument("--only", default="", help="A regular expression for KIND/NAME.")
    parser.add_argument("--first", type=int, help="Only this many of each set.")
    parser.add_argument("--max-steps", type=int, default=10)
    parser.add_argument("--timeout", type=float, default=300, help="Seconds for an errand.")
    parser.add_argument("--results", type=Path, default=Path("errands.jsonl"))
    parser.add_argument("--verbose", action="store_true", help="Show the steps of errands that fail.")
    return parser.parse_args()


def enter_sandbox(args):
    readable = [Path(source).resolve() for source in args.set or [] if source not in OWN_SETS]
    if args.gguf:
        if not (server := shutil.which(args.server)) or not args.gguf.is_file():
            raise SystemExit(f"Cannot find {args.gguf if server else args.server}.")
        args.server = os.path.realpath(server)
        readable += [args.gguf.resolve(), Path(args.server).parents[1]]  # its libraries are beside its bin
        readable += [args.template.resolve()] if args.template else []
    args.results.touch()
    argv = [sys.executable, "-m", "bench.errands"]
    command = sandboxed(argv, readable, args.results.resolve(), network=not args.gguf)
    args.set = [source if source in OWN_SETS else Path(source).resolve() for source in args.set or OWN_SETS]
    given = json.dumps(vars(args), default=lambda path: str(path.resolve()))
    return subprocess.run(command, env={**({} if args.gguf else os.environ), INSIDE: given}, check=False).returncode


def run(args):
    results, label = Path(args.results), args.model or f"{Path(args.server).name}:{Path(args.gguf).name}"
    errands = [e for source in args.set for e in [e for e in load(source) if re.search(args.only, e.id)][: args.first]]
    records = [json.loads(line) for line in results.read_text().splitlines()]
    done = {(r["agent"], r["set"], r["errand"]): r for r in records if r["model"] == label}
    with ExitStack() as stack:
        agents = [stack.enter_context(closing(agent)) for agent in start(args, stack)]
        for agent in agents:  # untimed, so that the model has read each agent's prompt once
            agent.attempt("Say hello.", SCRATCH, args.timeout * 3)
        for number, errand in enumerate(errands):
            for agent in agents[:: -1 if number % 2 else 1]:
                if (key := (agent.name, errand.set, errand.id)) not in done:
                    done[key] = {"model": label, **attempt(agent, errand, args)}
                    with results.open("a") as file:
                        file.write(json.dumps(done[key]) + "\n")
    report({agent.name: [done[agent.name, errand.set, errand.id] for errand in errands] for agent in agents})


def start(args, stack):
    if args.gguf:
        server = serving(Path(args.server), args.gguf, args.threads, args.max_tokens, args.template)
        model, env = stack.enter_context(server)
    else:
        model, env = args.model, {k: v for k, v in os.environ.items() if not re.match("HOME$|PATH$|FQ_|XDG_", k)}
    fq = Fq(SCRATCH, model, env, args.max_steps)
    return [fq, Codex(SCRATCH, choose_endpoint(model, env), args.max_steps)] if args.codex else [fq]


def attempt(agent, errand, args):
    folder = SCRATCH / "work" / "project"
    shutil.rmtree(folder.parent, ignore_errors=True)
    errand.lay_out(folder)
    made = agent.attempt(errand.prompt, folder, args.timeout)
    solved = folder.is_dir() and errand.is_solved(folder, made.answer, base_env(SCRATCH / "checks"))
    figures = f"{made.calls:2} calls {made.input_tokens + made.output_tokens:7,} tokens {made.seconds:6.1f} s"
    print(f"{agent.name:6}{errand.id:24}{'solved' if solved else 'FAILED'} {figures} {made.ended[:200]}", flush=True)
    if args.verbose and not solved:
        print("\n".join(f"        {step[:240]!r}" for step in [*made.steps, made.answer]), flush=True)
    return {"agent": agent.name, "set": errand.set, "errand": errand.id, "solved": solved, **asdict(made)}


def report(by_agent):
    header("Errands", "Agent", "Solved", "Model calls", "Tokens in", "Tokens out", "Time")
    groups = [lambda r: r["errand"].partition("/")[0], lambda r: r["set"], lambda r: "all"]
    for group in groups:
        for title in dict.fromkeys(map(group, by_agent["fq"])):
            for name, records in by_agent.items():
                own = [record for record in records if group(record) == title]
                solved, *counts, seconds = (
                    sum(r[key] for r in own) for key in ("solved", "calls", "input_tokens", "output_tokens", "seconds")
                )
                row(title, name, f"{solved} of {len(own)}", *(f"{n:,}" for n in counts), f"{seconds:,.0f} s")
    if by_agent.get("codex"):
        ours, theirs = (sum(record["seconds"] for record in by_agent[name]) for name in ("fq", "codex"))
        print(f"\nfq took {ours / theirs:.2f} of Codex CLI's time.")


if __name__ == "__main__":
    if INSIDE in os.environ:
        run(argparse.Namespace(**json.loads(os.environ[INSIDE])))
    else:
        sys.exit(enter_sandbox(parse()))
