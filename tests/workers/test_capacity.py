import threading

from fq.core.capacity import IN_TOOLS_PER_PLACE
from tests.support.model_server import call, say
from tests.support.waiting import wait_until

CODE = ("--mode", "code", "--approval", "auto", "build")


def respond(body):
    last = body["messages"][-1]
    if last["role"] == "tool" or not last["content"].endswith("build"):
        return say("Done.")
    return call("run_shell", command="echo $$ >> ledger; until [ -e go ]; do sleep 0.05; done")


def test_commands_hold_up_no_question_and_one_that_must_wait_says_why(fq, model):
    fq.env |= {"FQ_THREADS": "1", "FQ_VERIFY": "false"}
    model.respond_with(respond)
    ledger = fq.write("ledger", "")
    for _ in range(IN_TOOLS_PER_PLACE):
        fq.detach(*CODE)
    wait_until(lambda: len(ledger.read_text().split()) == IN_TOOLS_PER_PLACE)
    one_too_many = fq.start("ask", *CODE)
    assert any("Waiting for one of the 4 commands" in line for line in one_too_many.stderr)
    assert fq.run("ask", "a question").stdout == "Done.\n"
    assert len(ledger.read_text().split()) == IN_TOOLS_PER_PLACE
    fq.write("go", "")
    out, err = one_too_many.communicate()
    assert out == "Done.\n" and "Waiting for one of" not in err  # it was said once
    assert len(ledger.read_text().split()) == IN_TOOLS_PER_PLACE + 1


def test_a_run_that_waits_for_a_thread_says_so(fq, model):
    fq.env["FQ_THREADS"] = "1"
    model.script(say("slow answer", chunks=2, hold=(hold := threading.Event())), say("Done."))
    fq.detach("first")
    wait_until(lambda: model.requests)
    client = fq.start("ask", "second")
    assert "Waiting for a free thread" in client.stderr.readline()
    hold.set()
    assert client.communicate()[0] == "Done.\n"
