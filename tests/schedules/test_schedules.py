import asyncio
import os
import signal

import pytest

from bench.tick_campaign import TICK_BOUNDARIES, TickCampaign, respond
from fq.client import AsyncClient, Client, UsageError
from tests.support.clock import Clock
from tests.support.model_server import call, fail, say
from tests.support.user import KEY
from tests.support.waiting import is_alive, wait_until


def once(client, condition):
    """The one schedule, when it meets the condition."""
    return wait_until(lambda: condition(found := client.schedules()[0]) and found)


def ended(client, status, after=0):
    return once(client, lambda found: found.last and found.last.status == status and found.last.at > after)


@pytest.mark.both_stores
def test_a_schedule_fires_skips_catches_up_pauses_and_goes(fq, model, clock, client):
    model.script(say("By hand."))
    own = client.ask("hello").wait().run
    added = fq.run(
        "schedule", "add", "0 * * * *", "--mode", "code", "--timezone", "Asia/Kolkata", "tidy", "up", FQ_SESSION=own
    )
    schedule_id = added.stdout.strip()
    assert "Next: Mon 2040-01-02 14:00 IST" in added.stderr and "`fq init service`" in added.stderr

    model.script(call("run_shell", command="touch made"), say("Tidy."))
    clock.advance(1800)
    first = ended(client, "waiting").last
    assert model.headers[-1]["authorization"] == f"Bearer {KEY}" and "hello" not in fq.sent()
    clock.advance(3600)
    once(client, lambda found: found.skipped == 1)
    assert f"fq cancel {first.run}" in fq.run("schedule", "run", schedule_id, code=2).stderr
    client.approve(client.approvals()[0].id)
    ended(client, "done")
    assert (fq.work / "made").exists()

    assert "fires no schedule" in fq.run("stop").stderr
    wait_until(lambda: not (fq.state / "service.lock").exists())
    clock.advance(48 * 3600)
    model.script(say("Caught up."))
    fq.start_service(patch=clock.patch)
    assert ended(client, "done", after=first.at).next == clock.now - 30 + 3600
    assert "done" in (listed := fq.run("schedule").stdout) and "Wed 2040-01-04 16:00 IST" in listed

    fq.run("schedule", "pause", schedule_id)
    clock.advance(10 * 3600)
    model.script(say("Now."), say("Going on."))
    assert fq.run("schedule", "run", schedule_id).stdout == "Now.\n"
    assert client.resume_schedule(schedule_id).next > clock.now
    assert [run.prompt for run in client.runs()] == ["tidy up"] * 3 + ["hello"]
    fq.run("ask", "--continue", "more")
    assert "By hand." in fq.sent()

    kept = fq.state / "schedules" / schedule_id
    assert kept.stat().st_mode & 0o077 == 0
    fq.run("schedule", "remove", schedule_id)
    wait_until(lambda: KEY.encode() not in fq.stored_bytes())
    assert "`fq schedule show` lists" in fq.run("schedule", "show", schedule_id, code=2).stderr


def test_failures_pause_it_and_say_so_and_a_new_key_mends_it(fq, model, clock, client, webhook):
    fq.configure(f'notify = "http://{webhook.host}/hook"')
    schedule_id = client.add_schedule("* * * * *", "check").id
    model.respond_with(lambda body: fail(401, "Wrong key."))
    for failures in (1, 2):
        clock.advance(60)
        once(client, lambda found, failures=failures: found.failures == failures)
    fq.work.rename(away := fq.work.with_name("away"))
    clock.advance(60)
    paused = once(client, lambda found: found.state == "failing")
    away.rename(fq.work)
    assert (paused.next, paused.last.run) == (None, None)
    assert "paused itself" in (told := fq.run("schedule", "show").stderr) and "does not exist" in told
    assert f"repeated failures: {schedule_id}" in fq.run("doctor", code=None).stdout
    wait_until(lambda: len(webhook.titles) == 3)
    assert sorted(webhook.titles) == [
        "fq: A schedule in work is paused after repeated failures",
        *["fq: Run in work failed"] * 2,
    ]

    model.respond_with(lambda body: say("Fine."))
    fq.run("schedule", "resume", schedule_id, "--new-env", OPENAI_API_KEY="sk-renewed-0123456789")
    clock.advance(60)
    assert ended(client, "done").failures == 0 and model.headers[-1]["authorization"] == "Bearer sk-renewed-0123456789"


def test_a_workflow_in_a_worktree_speaks_up_only_with_something_to_tell(fq, clock, client, webhook):
    fq.configure(f'notify = "http://{webhook.host}/hook"')
    steps = 'steps: {look: {shell: \'touch made; cat "$FILE"\', env: {FILE: "{{ inputs.file }}"}}}'
    fq.write(
        "workflows/news.yaml",
        f'inputs: {{file: A file}}\n{steps}\nanswer: "{{{{ steps.look.output }}}}"',
        folder=fq.config,
    )
    fq.write("today", "")
    fq.git("init"), fq.git("add", "."), fq.git("commit", "-m", "Start")
    fq.run("schedule", "add", "* * * * *", "--workflow", "news", "file=today", "--worktree")
    clock.advance(60)
    quiet = ended(client, "done").last
    wait_until(lambda: not list(fq.state.glob("notifications/runs/*")))
    fq.write("today", "news")
    clock.advance(60)
    loud = ended(client, "done", after=quiet.at).last
    wait_until(lambda: loud.run in str(webhook.received))
    assert webhook.titles == ["fq: Workflow news in work is done"] and not (fq.work / "made").exists()


def test_a_tick_has_the_login_rules_and_trust_of_its_own_time(fq, model, clock):
    env = {name: text for name, text in fq.env.items() if not name.startswith("OPENAI")}
    client, login = Client(fq.work, env), ("login", "openai", "--url", f"{model.url}/v1")
    with pytest.raises(UsageError, match="OPENAI_API_KEY"):
        client.add_schedule("* * * * *", "go")
    model.respond_with(
        lambda body: say("Done.") if body["messages"][-1]["role"] == "tool" else call("run_shell", command="touch made")
    )
    fq.run(*login, input="sk-first-0123456789\n")
    fq.write(".fq/config.toml", 'allow = ["run_shell(touch made)"]')
    fq.run("trust")
    client.add_schedule("* * * * *", "go", mode="code")
    fq.run(*login, input="sk-second-0123456789\n")
    fq.write(".fq/config.toml", 'allow = ["run_shell(touch *)"]')
    clock.advance(60)
    ended(client, "waiting")
    assert model.headers[-1]["authorization"] == "Bearer sk-second-0123456789"


def test_what_would_fail_at_the_first_tick_is_refused_and_asyncio_can_do_it_all(fq, model, client):
    for told, cron, prompt, options in [
        ("five fields", "0 9 * *", "go", {}),
        ("either a prompt or a workflow", "@daily", " ", {}),
        ("either a prompt or a workflow", "@daily", "go", {"workflow": "review"}),
        ("Only a workflow", "@daily", "go", {"inputs": {"a": "b"}}),
        ("no time zone", "@daily", "go", {"timezone": "Berlin"}),
        ("nope", "@daily", "go", {"mode": "nope"}),
        ("nope", "@daily", "/nope", {}),
        ("no workflow 'nope'", "@daily", "", {"workflow": "nope"}),
        ("no input 'nope'", "@daily", "", {"workflow": "fix-tests", "inputs": {"nope": "1"}}),
        ("git repository", "@daily", "go", {"worktree": True}),
        ("20,000 characters", "@daily", "x" * 20_001, {}),
    ]:
        with pytest.raises(UsageError, match=told):
            client.add_schedule(cron, prompt, **options)
    assert not client.schedules() and not list(fq.state.glob("schedules/*"))

    async def use(waiting):
        added = await waiting.add_schedule("@daily", "go")
        assert (await waiting.pause_schedule(added.id)).state == "paused"
        assert (await (await waiting.run_schedule(added.id)).wait()).answer == "Gone."
        assert (await waiting.resume_schedule(added.id)).last.status == "done"
        await waiting.remove_schedule(added.id)
        return await waiting.schedules()

    model.script(say("Gone."))
    assert asyncio.run(use(AsyncClient(client=client))) == []


def test_the_service_stays_for_a_schedule_and_leaves_without_one(fq, model):
    fq.env |= {"FQ_IDLE_SECONDS": "0.3", "FQ_MEMORY": "false"}
    clock, client = Clock(fq), Client(fq.work, fq.env)
    fq.start_service(patch=clock.patch)
    added, pid = client.add_schedule("* * * * *", "go"), client.status().pid
    other = {**fq.env, "FQ_HOME": str(fq.home / "other")}
    for _ in range(2):  # one after the other, two services with no schedule have had the time to leave
        fq.start_service(other, patch=clock.patch)
        wait_until(lambda: not (fq.home / "other/state/service.sock").exists())
    assert is_alive(pid)
    client.pause_schedule(added.id)
    wait_until(lambda: not is_alive(pid))


@pytest.mark.redis
def test_another_machine_sees_whether_anything_is_there_to_fire_it(fq, model, clock, client):
    there = {**fq.env, "FQ_HOME": str(fq.home / "there")}
    fq.start_service(there, host="there", patch=clock.patch)
    (theirs := Client(fq.work, there)).add_schedule("* * * * *", "go")
    assert not client.schedules()[0].warning
    theirs.stop_service()
    [found] = client.schedules()
    assert "Nothing is running on" in found.warning
    with pytest.raises(UsageError, match="has its keys on"):
        client.run_schedule(found.id)

    model.script(say("A worker alone fired it."))
    worker = fq.start_worker(host="there", patch=clock.patch, FQ_HOME=there["FQ_HOME"])
    clock.advance(60)
    ended(client, "done")
    os.kill(worker, signal.SIGTERM)


@pytest.mark.both_stores
def test_kills_among_three_workers_lose_and_repeat_no_tick(fq, model):
    model.respond_with(respond)
    done = TickCampaign(fq, seed=1).run(kills=2 * len(TICK_BOUNDARIES[:4]), boundaries=TICK_BOUNDARIES[:4])
    assert done.runs and not any(done.faults.values()), done.faults


def test_the_campaign_finds_repeats_once_a_tick_does_not_fix_its_run(fq, model):
    model.respond_with(respond)
    done = TickCampaign(fq, seed=1, keyed=False).run(kills=1, boundaries=["after-submit"], at_random=False)
    assert done.faults["ticks repeated"]
