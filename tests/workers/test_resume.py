"""Going on with a run that has failed."""

from tests.support.model_server import call, fail, say
from tests.support.waiting import text_in, wait_until


def test_it_takes_the_prices_that_its_error_asked_for_and_keeps_its_policy(fq, model):
    model.script(call("list_files"), call("run_shell", command="touch made"), say("Done."))
    assert "input_price" in fq.code(approval="never", code=1, FQ_MAX_COST=5).stderr
    assert fq.run("resume", FQ_INPUT_PRICE=1, FQ_APPROVAL_POLICY="auto").stdout == "Done.\n"
    assert fq.last_run()["cost"] > 0 and not (fq.work / "made").exists()


def test_it_can_switch_to_another_model(fq, model):
    model.script(fail(404, "No such model"), say("Done."))
    assert "--model" in fq.run("ask", "--model", "openai:typo", "hi", code=1).stderr
    assert fq.run("resume", "--model", "openai:right").stdout == "Done.\n"
    assert model.requests[-1]["model"] == "right"


def test_it_goes_on_after_its_session_was_compacted(fq, model):
    model.script(fail(400), say("A summary."), say("Done."))
    fq.run("ask", "my-question", code=1)
    fq.run("session", "compact")
    assert fq.run("resume").stdout == "Done.\n" and "my-question" in fq.sent()


def test_a_rewound_turn_stays_gone(fq, model):
    model.script(say("First."), fail(400))
    fq.run("ask", "one")
    fq.run("ask", "--continue", "two", code=1)
    fq.run("session", "rewind")
    assert "No run is waiting" in fq.run("resume", code=2).stderr
    assert "Ask again" in fq.run("resume", fq.last_run()["id"], code=2).stderr


def test_it_collects_the_command_that_outlived_three_workers(fq, model):
    command = "echo once >> ledger; until [ -e go ]; do sleep 0.01; done; echo the-real-output"
    model.script(call("run_shell", command=command), say("Done."))
    run_id = fq.detach("--mode", "code", "--approval", "auto", "go")
    text_in(fq.work / "ledger")
    while fq.last_run()["status"] != "failed":
        fq.kill_worker()
    wait_until(lambda: not list((fq.state / "environments").iterdir()))  # it has been cleaned up after
    assert not list(fq.state.rglob("stop"))
    fq.write("go", "")
    assert fq.run("resume", run_id).stdout == "Done.\n"
    assert "the-real-output" in fq.results()[0] and (fq.work / "ledger").read_text() == "once\n"
