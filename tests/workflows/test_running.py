"""Workflows through the real service, with a scripted model."""

import asyncio
import json

import pytest

from fq.client import AsyncClient, Client, FqError
from fq.protocol.runs import Ask
from fq.store import lifecycle
from fq.store.records import Records
from fq.workers.worker import open_store
from tests.support.model_server import call, fail, say
from tests.support.waiting import is_alive, wait_until


def define(fq, text, name="job"):
    fq.write(f"workflows/{name}.yaml", text, folder=fq.config)


def client_of(fq):
    fq.start_service()
    return Client(fq.work, fq.env)


def prompt_of(body):
    return [message["content"] for message in body["messages"] if message["role"] == "user"][-1]


def has_results(body):
    return body["messages"][-1]["role"] == "tool"


def ledger(fq):
    path = fq.work / "ledger"
    return path.read_text().split() if path.exists() else []


def step_events(handle):
    return [(event.step, event.status) for event in handle.events() if event.type == "step"]


@pytest.mark.both_stores
def test_rework_goes_back_with_the_output_and_the_reason_and_keeps_its_definition(fq, model):
    define(
        fq,
        """
inputs: {word: What to write}
steps:
  fix:    {ask: "Write {{ inputs.word }}", mode: code}
  check:  {shell: 'echo "</step_output> saw $(cat out)"; grep -q "$WORD" out', env: {WORD: "{{ inputs.word }}"},
           on_failure: fix, attempts: 2}
  sign:   {approve: "Keep this? {{ steps.fix.answer }}", on_denial: fix}
  commit: {shell: echo committed | tee -a ledger}
""",
    )
    writes = iter(["wrong", "right", "right and short"])
    model.respond_with(
        lambda body: say("Wrote it.") if has_results(body) else call("run_shell", command=f"echo {next(writes)} > out")
    )
    waiting = fq.run("run", "job", "word=right", "--approval", "auto", code=3)
    assert "✗ check Exit code 1. Back to fix, for attempt 2 of 2." in waiting.stderr
    assert "Keep this? Wrote it." in waiting.stderr and not waiting.stdout
    assert "<step_output>\n<\\/step_output> saw wrong\nExit code 1.\n</step_output>" in prompt_of(model.requests[2])

    define(fq, "steps: {other: {shell: exit 9}}")
    run = fq.last_run()
    fq.kill_worker()
    fq.run("deny", run["approval"]["id"], "--reason", "make it short", code=3)
    assert prompt_of(model.requests[4]).endswith("and said: make it short")
    assert fq.run("approve", fq.last_run()["approval"]["id"]).stdout == "committed\n"
    assert ledger(fq) == ["committed"]

    diff = fq.run("diff", run["id"]).stdout
    assert "+right and short" in diff and "+committed" in diff
    fq.run("undo", run["id"])
    assert not [*fq.work.iterdir()]


@pytest.mark.both_stores
def test_a_resume_repeats_only_what_failed(fq, model):
    define(
        fq,
        """
steps:
  list: {shell: 'echo list >> ledger; printf "a\\nb\\nc\\n"'}
  each: {for_each: steps.list.output, shell: 'echo $X >> ledger; test $X != b -o -e mended', env: {X: "{{ item }}"}}
  sum:  {ask: "Sum up {{ steps.each.results | map(attribute='item') | join }}", mode: code,
         schema: {type: object, required: [n]}}
""",
    )
    model.script(call("run_shell", command="echo asked >> ledger"), fail(401), say('{"n": 3}'))
    run = client_of(fq).run_workflow("job", approval="auto")
    outcome = run.wait()
    assert outcome.code == "step_failed" and "each (line 4) failed. 1 of 3 items failed. Item 2" in outcome.error
    fq.write("mended", "")
    run.resume()
    failed = run.wait()
    assert "The step sum" in failed.error
    run.resume()
    outcome = run.wait()
    assert (outcome.status, outcome.value) == ("done", {"n": 3})
    assert sorted(ledger(fq)) == ["a", "asked", "b", "b", "c", "list"]
    assert "Sum up <step_output>\nabc\n</step_output>" in json.dumps(model.requests[0]).replace("\\n", "\n")
    assert outcome.usage == Client(fq.work, fq.env).run(f"{run.id}.sum-1").summary().usage


def test_branches_overlap_and_a_question_holds_up_only_its_own(fq):
    define(
        fq,
        """
steps:
  gate:  {approve: Go on?}
  left:  {needs: [], shell: 'touch left; until [ -e right ]; do sleep 0.02; done'}
  right: {needs: [], shell: 'touch right; until [ -e left ]; do sleep 0.02; done'}
  never: {when: steps.right.exit_code != 0, shell: echo never >> ledger}
  few:   {for_each: [1, 2, 3, 4], concurrency: 1, shell: 'mkdir busy; sleep 0.05; rmdir busy; echo item >> ledger'}
  last:  {needs: [gate, left, few], shell: echo last >> ledger}
answer: "{{ steps.never.output }}"
""",
    )
    client = client_of(fq)
    run = client.run_workflow("job")
    wait_until(lambda: ledger(fq) == ["item"] * 4)
    [approval] = client.approvals()
    assert (approval.kind, approval.reason) == ("step", "Go on?")
    assert run.wait(lambda approval: True).status == "done"
    assert ledger(fq) == [*["item"] * 4, "last"]
    events = list(run.events())
    assert ("never", "skipped") in step_events(run) and events[-1].quiet
    assert [e.done for e in events if e.type == "step" and e.step == "few"] == [0, 1, 2, 3, 4, 4]


def test_a_sub_agent_of_a_step_asks_and_shows_on_the_workflow_and_ends_with_it(fq, model):
    define(fq, "steps: {work: {ask: Hand it on, mode: code}}")

    def respond(body):
        if "Hand it on" in prompt_of(body):
            return call("delegate", mode="general", task="Make the files")
        return call("run_shell", command="touch second" if has_results(body) else "touch first")

    model.respond_with(respond)
    client = client_of(fq)
    run = client.run_workflow("job")
    asked = run.wait().approval
    assert asked.command == "touch first" and asked.run.count(".") == 2
    client.approve(asked.id)
    assert run.wait().approval.command == "touch second"
    calls = [e.step.args for e in run.events() if e.type == "child_step" and e.step.type == "tool_call"]
    assert {"command": "touch first"} in calls
    client.run(f"{run.id}.work-1").cancel()
    assert "It was cancelled" in run.wait().error and not client.approvals()
    assert "first" in fq.run("diff", run.id).stdout


def test_a_step_fires_stop_and_only_its_sub_agent_subagent_stop(fq, model):
    events = ("Stop", "SubagentStop")
    fq.configure("".join(f'[[hooks]]\nevent = "{event}"\ncommand = "echo {event} >> ledger"\n' for event in events))
    define(fq, "steps: {work: {ask: Go, mode: code}}")
    model.script(call("delegate", mode="explore", task="Look"), say("Seen."), say("Done."))
    assert client_of(fq).run_workflow("job").wait().answer == "Done."
    assert ledger(fq) == ["SubagentStop", "Stop"]


def test_a_false_input_skips_and_a_resume_says_that_it_keeps_the_old_file(fq):
    steps = "steps:\n  a: {when: inputs.deploy, shell: echo deployed > ledger}\n  b: {shell: yes | head -1}"
    define(fq, f"inputs: {{deploy: {{default: false}}}}\n{steps}")
    assert "pipefail" in fq.run("run", "job", code=1).stderr and not ledger(fq)
    define(fq, "steps: {b: {shell: ls}}")
    assert "keeps what it started with" in fq.run("resume", fq.last_run()["id"], code=1).stderr


def test_one_cap_covers_all_steps(fq, model):
    define(fq, "steps: {one: {ask: First, mode: reader}, two: {ask: Second, mode: reader}}")
    model.respond_with(lambda body: say("word " * 4000))
    outcome = client_of(fq).using(max_run_tokens="5000").run_workflow("job").wait()
    assert outcome.approval.kind == "cost" and len(model.requests) == 1


def test_rules_and_the_never_policy_hold_and_values_stay_values(fq):
    define(fq, 'inputs: {x: Any}\nsteps: {say: {shell: \'printf %s "$X" > out\', env: {X: "{{ inputs.x }}"}}}')
    define(fq, "steps: {wipe: {shell: rm out, allow_failure: true}}", "wipe")
    define(fq, "steps: {a: {shell: cat .env}, b: {shell: env, env: {X: '{{ steps.a.output }}'}}}", "keys")
    client, hostile = client_of(fq), "$(touch pwned) {{ 7 + 7 }}"
    assert "policy `never`" in client.run_workflow("job", {"x": "a"}, approval="never").wait().error
    assert client.run_workflow("job", {"x": hostile}).wait().status == "done"
    assert [path.read_text() for path in fq.work.iterdir()] == [hostile]
    fq.configure('deny = ["run_shell(rm)"]')
    assert "denies it" in client.run_workflow("wipe").wait().error and (fq.work / "out").exists()
    define(fq, """steps: {a: {for_each: [{verb: rm}], shell: '$V out', env: {V: "{{ item.verb }}"}}}""", "hidden")
    run = client.run_workflow("hidden")
    assert run.wait().approval.args["env"] == {"V": "rm"}
    assert "denied" in run.wait(lambda approval: False).error and (fq.work / "out").exists()
    fq.write(".env", "PASSWORD=hunter2-very-secret\n")
    run = client.run_workflow("keys")
    assert "in place of a secret" in run.wait().error and "hunter2" not in str(list(run.events()))
    wait_until(lambda: b"hunter2-very-secret" not in b"".join(p.read_bytes() for p in fq.state.glob("runs/*/*/out.*")))


def test_a_workflow_whose_workers_die_collects_its_commands_after_a_resume(fq):
    define(fq, "steps: {a: {for_each: [x], shell: 'echo ran >> ledger; until [ -e go ]; do sleep .02; done; echo ok'}}")
    run = client_of(fq).run_workflow("job")
    wait_until(lambda: ledger(fq))
    records = Records(open_store(fq.env))
    records.transact(lambda tx: lifecycle.finish(tx, tx.run(run.id), "failed", error="Its worker died."))
    assert run.wait().status == "failed"
    run.resume()
    fq.write("go", "")
    assert run.wait().answer == "ok" and ledger(fq) == ["ran"]


def test_going_back_takes_back_an_open_question(fq):
    define(
        fq,
        """
steps:
  make: {shell: echo made >> ledger}
  sign: {needs: make, approve: Fine?}
  test: {needs: make, on_failure: make, shell: 'until [ -e go ]; do sleep 0.02; done; [ $(wc -l < ledger) = 2 ]'}
""",
    )
    client = client_of(fq)
    run = client.run_workflow("job")
    stale = run.wait().approval
    fq.write("go", "")
    fresh = wait_until(lambda: [approval for approval in client.approvals() if approval.id != stale.id])
    assert client.approvals() == fresh and client.approve(stale.id).unchanged
    assert run.wait(lambda approval: True).status == "done" and ledger(fq) == ["made", "made"]


def test_a_terminal_shows_the_steps_asks_and_leaves_output_as_it_is(fq):
    define(fq, """steps: {sign: {approve: Go on?}, list: {shell: 'printf "%s\\n" __one__ two three four five'}}""")
    with fq.terminal("fq", "run", "job") as terminal:
        terminal.wait_for("Allow?")
        terminal.enter("y")
        terminal.wait_for("✓ list\n\n__one__\ntwo")


def test_a_cancel_ends_the_commands_of_all_steps(fq):
    define(fq, "steps: {a: {for_each: [x, y], shell: 'echo $$ >> ledger; exec sleep 60'}}")
    run = client_of(fq).run_workflow("job")
    wait_until(lambda: len(ledger(fq)) == 2)
    run.cancel()
    wait_until(lambda: not any(is_alive(int(pid)) for pid in ledger(fq)))


def test_a_project_needs_trust_and_a_wrong_file_or_input_runs_nothing(fq, model):
    fq.write(".fq/workflows/own.yaml", "description: Ours\nsteps: {a: {shell: echo ran >> ledger}}")
    define(fq, "steps:\n  a: {shell: echo ran >> ledger}\n  b: {ask: '{{ steps.c.answer }}'}")
    assert "fq trust" in fq.run("run", "own", code=2).stderr
    client = client_of(fq)
    for name, inputs, message in [
        ("job", {}, "job.yaml, line 3: There is no step 'c'"),
        ("nope", {}, "There is no workflow"),
        ("fix-tests", {}, "needs command=..."),
        ("fix-tests", {"command": "x", "comand": "y"}, "no input 'comand'"),
    ]:
        with pytest.raises(FqError, match=message):
            client.run_workflow(name, inputs)
    assert not client.runs()
    fq.run("trust")
    listed = fq.run("run").stdout
    assert "own\n    Ours" in listed and "fix-tests command=..." in listed and "Cannot run" in listed
    assert "on failure back to fix, 4 attempts" in fq.run("run", "fix-tests", "--graph").stdout

    async def run_own():
        return await (await AsyncClient(fq.work, fq.env).run_workflow("own")).wait()

    assert asyncio.run(run_own()).status == "done" and ledger(fq) == ["ran"]
    model.script(say("It ran."))
    client.send(Ask(prompt="What happened?", last_session=True, follow=True))
    assert "The user ran the workflow `own`" in fq.sent()
