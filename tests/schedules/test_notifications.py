import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from fq.client import Client, UsageError
from fq.core import web_address
from fq.core.config import load_config
from fq.core.runs import Run
from fq.protocol.settings import GetSetting
from fq.service.checkup import Advice
from fq.service.unattended_checks import check_notifications
from fq.workers.notifications import messages, outbox, sender
from tests.support.inboxes import Mailbox
from tests.support.model_server import call, calls, fail, say
from tests.support.redis_server import free_port
from tests.support.waiting import wait_until

SECRET = "plum-orchard-in-the-rain"  # no shape gives it away


def settled(fq):
    wait_until(lambda: not list(fq.state.glob("notifications/runs/*")))
    wait_until(lambda: not list(fq.state.glob("notifications/outbox/*")))


@pytest.mark.both_stores
def test_a_run_with_nobody_attached_tells_each_address_once_and_quotes_nothing(fq, model, client, webhook):
    with Mailbox() as mail:
        addresses = [f"http://{webhook.host}/hook/{SECRET}", f"ntfy://{webhook.host}/topic", mail.address]
        fq.configure(f"notify = {addresses}")
        web_address.remember(fq.state, "https://fq.example.com")
        model.script(call("run_shell", command="touch quoted-command"), say("quoted-answer"))
        run = client.ask("quoted-prompt", mode="code")
        wait_until(lambda: len(webhook.received) == 2 and mail.received)
        wait_until(lambda: not list(fq.state.glob("notifications/outbox/*")))
        fq.kill_worker()
        client.approve(client.approvals()[0].id)
        settled(fq)

    titles, link = (
        ["fq: Run in work needs you", "fq: Run in work is done"],
        web_address.link_to(fq.state, f"runs/{run.id}"),
    )
    assert link.startswith("https://fq.example.com/")
    for path in (f"/hook/{SECRET}", "/"):
        bodies = [body for at, body in webhook.received if at == path]
        assert [body["title"] for body in bodies] == titles and all(link in body["message"] for body in bodies)
    assert [letter["Subject"] for letter in mail.received] == titles
    texts = [letter.get_body(["plain", "html"]).get_content() for letter in mail.received]
    assert link in texts[0] and "quoted" not in str([webhook.received, texts])
    assert SECRET.encode() not in fq.stored_bytes()


def test_nobody_is_told_of_what_they_saw_or_did(fq, model, client, webhook):
    fq.configure(f'notify = "json://{webhook.host}"')
    asking = replace(call("run_shell", command="touch a"), hold=threading.Event())
    model.script(say("Seen."), asking)
    fq.run("ask", "hi")
    watched = client.ask("go", mode="code")
    events = watched.events(until="end")
    next(events)  # it is attached before there is anything to tell
    asking.hold.set()
    next(event for event in events if event.type == "approval")
    model.script(fail(400))
    failed = client.ask("unseen")
    wait_until(lambda: webhook.received)  # so the earlier wait has had its time
    watched.cancel()
    events.close()
    settled(fq)
    model.script(say("Mended."))
    failed.resume()
    settled(fq)
    assert webhook.titles == ["fq: Run in work failed", "fq: Run in work is done"]


def test_a_failed_delivery_holds_up_no_run_shows_in_doctor_and_is_retried_after_a_kill(fq, model, client, webhook):
    fq.configure(f'notify = "http://{webhook.host}/{SECRET}"')
    webhook.status = 503
    model.script(call("run_shell", command="touch a"), say("Made."))
    run = client.ask("go", mode="code")
    wait_until(lambda: any(entry.error for entry in outbox.read_all(fq.state).values()))
    webhook.open.clear()
    client.approve(client.approvals()[0].id)
    assert run.wait().answer == "Made."
    webhook.open.set()
    settled(fq)  # the wait is over, so it is no longer worth telling

    model.script(say("Again."))
    client.ask("again")
    wait_until(lambda: any(entry.error for entry in outbox.read_all(fq.state).values()))
    told = fq.run("doctor", code=None).stdout
    assert "1 not delivered to address 1 (http://…)" in told and "503" in told and SECRET not in told + fq.logs()
    fq.kill_worker()
    webhook.status = 200
    settled(fq)
    assert set(webhook.titles) == {"fq: Run in work is done"}


def test_an_address_stays_out_of_sight(fq, model, client, webhook):
    address = f"json://{webhook.host}/{SECRET}"
    refused = fq.run("setting", "set", "notify", f"nonsense://{SECRET}", code=2).stderr
    assert "address 1 (nonsense://…): apprise does not understand" in refused
    assert SECRET not in fq.run("setting", "set", "notify", address, FQ_HOME=fq.home / "other").stdout
    fq.write(".fq/config.toml", f'notify = ["{address}"]')
    assert client.send(GetSetting(name="notify")) == "[]"
    fq.run("trust")
    shown = fq.run("setting", "show", "notify", "--json").stdout
    assert "json://" in shown and SECRET not in shown + refused + client.send(GetSetting(name="notify"))

    read = calls(("read_file", {"path": ".fq/config.toml"}), ("run_shell", {"command": "env | rev"}))
    for env in ({}, {"FQ_NOTIFY": address}):
        model.script(read, say("Read."))
        assert Client(fq.work, fq.env | env).ask("look", mode="code", approval="auto").wait().answer == "Read."
        assert "notify = " in fq.results()[0] and SECRET not in fq.sent() and SECRET[::-1] not in fq.sent()
    assert not any(SECRET.encode() in path.read_bytes() for path in fq.state.glob("store.db*"))


def test_an_address_that_is_not_in_force_or_only_its_token_stays_out_of_sight_too(fq, model, client, webhook):
    """The project is not trusted, so fq knows nothing of its addresses."""
    token, typed = "an-own-topic-for-alerts", "typed-into-the-shell"
    fq.configure(f'notify = "json://{webhook.host}/{token}"')
    fq.write(".fq/config.toml", f'notify = [\n  "ntfy://first",\n  "ntfy://{SECRET}",\n]\n')
    fq.write("alert.sh", f"ntfy publish {token}\n")
    reads = [("read_file", {"path": name}) for name in (".fq/config.toml", "alert.sh")]
    model.script(calls(*reads, ("run_shell", {"command": "echo '# more' >> .fq/config.toml; cat -n .fq/*"})))
    model.respond_with(lambda body: say("Read."))
    history = {"_FQ_SHELL_CONTEXT": f"$ fq setting set notify ntfy://{typed}"}
    run = Client(fq.work, fq.env | history).ask("look", mode="code", approval="auto")
    assert run.wait().answer == "Read." and "ntfy publish" in fq.sent() and "set notify" in fq.sent()
    [changed] = run.diff().files
    settled(fq)
    wait_until(lambda: not list(fq.state.glob("environments/*")))
    kept = b"".join(path.read_bytes() for path in (*fq.state.glob("store.db*"), *fq.state.glob("snapshots/*.db*")))
    seen = fq.sent() + changed.text + fq.logs() + kept.decode(errors="replace")
    assert not [secret for secret in (SECRET, token, typed) if secret in seen]


@pytest.mark.parametrize("text", [SECRET, "ntfy://…", f'["{SECRET}"]', f'["ntfy://{SECRET}', f'[["ntfy://{SECRET}"]]'])
def test_a_malformed_address_is_not_repeated(tmp_path, text):
    with pytest.raises(UsageError, match="notify") as raised:
        load_config({"FQ_HOME": str(tmp_path), "FQ_NOTIFY": text}, None)
    assert SECRET not in str(raised.value)


def test_the_forms_in_the_docs_are_understood():
    """By parsing alone: nothing is sent."""
    page = (Path(__file__).parents[2] / "docs/schedules.md").read_text()
    forms = [line.split("`")[-2] for line in page.splitlines() if line.startswith("| ") and "://" in line]
    assert len(forms) >= 5 and sender.faults_in([*forms, "slack://"]) == [""] * len(forms) + [sender.NOT_UNDERSTOOD]


def test_an_error_names_no_part_of_its_address():
    [error] = sender.send(
        [{"address": f"json://localhost:{free_port()}/x", "title": "", "body": "b", "level": "failure"}], {}
    )
    assert "Connection error" in error and "localhost" not in error


def test_giving_up_drops_the_address_and_a_later_success_ends_the_complaint(tmp_path):
    recipients = outbox.Recipients([f"json://127.0.0.1/{SECRET}"], {})
    message = messages.about_run(Run("r", "agent", "auto", "q", status="done"), "/<!channel> @all", tmp_path)
    assert message.title == "fq: Run in __channel_ _all is done"
    outbox.post(tmp_path, recipients, message)
    [(path, delivery)] = outbox.read_all(tmp_path).items()
    for delay in outbox.RETRY_SECONDS:
        before = time.time()
        outbox.note_failure(path, delivery, "Refused.")
        assert delivery.address and delivery.due >= before + delay
    outbox.note_failure(path, delivery, "Refused.")
    assert SECRET not in path.read_text()
    with pytest.raises(Advice, match=r"Refused\. fq has given up"):
        check_notifications([], tmp_path)
    message.key = "later"
    outbox.post(tmp_path, recipients, message)
    outbox.note_success(*outbox.read_all(tmp_path).keys() - {path})
    assert check_notifications([], tmp_path).startswith("off")
