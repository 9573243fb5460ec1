import os
import signal
import subprocess
import threading

import pytest
from redis import Redis

from tests.support.model_server import ModelServer, call, say
from tests.support.redis_server import DURABLE, RedisServer, free_port
from tests.support.user import KEY, User
from tests.support.waiting import text_in, wait_until


def test_a_redis_that_would_forget_is_refused_with_the_fix(fq, tmp_path):
    with RedisServer(tmp_path / "redis", "--appendonly", "no") as redis:
        assert "--appendonly yes" in fq.run("ask", "hi", code=2, FQ_REDIS_URL=redis.url).stderr


def test_a_password_and_tls_work_and_the_password_is_never_shown(fq, model, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "cert.pem", free_port()
    subprocess.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {key} -out {certificate} "
        "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1".split(),
        check=True,
        capture_output=True,
    )
    tls = f"--tls-port {port} --tls-cert-file {certificate} --tls-key-file {key} --tls-auth-clients no".split()
    model.script(say("ok"))
    with RedisServer(tmp_path / "redis", *DURABLE, "--requirepass", "s3cret/word", *tls) as redis:
        url = f"rediss://:s3cret%2Fword@127.0.0.1:{port}/0"
        assert "ssl_ca_certs" in fq.run("runs", code=1, FQ_REDIS_URL=url).stderr
        assert "password" in fq.run("runs", code=1, FQ_REDIS_URL=redis.url.replace("//", "//:wrong@")).stderr
        fq.env["FQ_REDIS_URL"] = f"{url}?ssl_ca_certs={certificate}"
        assert fq.run("ask", "hi").stdout == "ok\n"
        assert "s3cret" not in fq.run("status").stdout + fq.run("doctor", code=None).stdout + fq.logs()


@pytest.mark.redis
def test_a_run_goes_on_through_a_restart_of_redis(fq, model):
    command = "echo once >> ledger; until [ -e go ]; do sleep 0.01; done"
    model.script(call("run_shell", command=command), say("Done."))
    client = fq.start("ask", "--mode", "code", "--approval", "auto", "go")
    text_in(fq.work / "ledger")
    fq.redis.kill()
    fq.write("go", "")
    lister = fq.start("runs")
    assert "is not reachable" in lister.stderr.readline()
    fq.redis.start()
    assert client.communicate()[0] == "Done.\n" and lister.wait() == 0
    assert (fq.work / "ledger").read_text() == "once\n"


@pytest.mark.redis
def test_another_host_can_approve_and_the_run_stays_with_its_files(fq, model, zygote, tmp_path):
    model.script(call("run_shell", command="echo $WHO > out"), say("Done."))
    fq.code(approval="ask", code=3, WHO="owner")
    other = User(tmp_path / "other", model, zygote, fq.redis)
    try:
        other.start_service(host="elsewhere")
        assert other.run("approve", other.last_run()["approval"]["id"], WHO="other").stdout == "Done.\n"
        assert len({worker["host"] for worker in other.json("status")["workers"]}) == 2
    finally:
        other.close()
    assert (fq.work / "out").read_text() == "owner\n"


@pytest.mark.redis
def test_a_remote_worker_uses_its_own_endpoint_and_is_replaced_when_it_falls_silent(fq, model):
    fq.env |= {"FQ_QUEUE": "far", "FQ_LEASE_SECONDS": "1"}
    client = fq.start("ask", "go")
    assert "far has no live worker" in client.stderr.readline()
    with ModelServer() as theirs:
        theirs.script(say("never ends", chunks=2, hold=threading.Event()), say("From afar."))
        own = {"OPENAI_BASE_URL": f"{theirs.url}/v1", "OPENAI_API_KEY": "sk-remote-0123456789"}
        first = fq.start_worker("far", host="one", FQ_HOME=str(fq.home / "one"), **own)
        wait_until(lambda: theirs.requests)
        os.kill(first, signal.SIGKILL)
        fq.start_worker("far", host="two", FQ_HOME=str(fq.home / "two"), **own)
        assert client.communicate()[0] == "From afar.\n"
    assert not model.requests and KEY not in str(theirs.headers)
    wait_until(lambda: not list((fq.state / "environments").iterdir()))


@pytest.mark.redis
def test_a_remote_workers_changes_are_undone_where_its_snapshots_are(fq, model, zygote, tmp_path):
    far = User(tmp_path / "far", model, zygote, fq.redis)
    try:
        far.start_worker("far", host="elsewhere")
        model.script(call("run_shell", command="touch made"), say("Done."))
        fq.code(FQ_QUEUE="far")
        run = fq.last_run()["id"]
        assert "@elsewhere. Use fq there" in fq.run("undo", code=2).stderr
        far.start_service(host="elsewhere")
        assert "Removed made" in far.run("undo", run).stdout and not (fq.work / "made").exists()
    finally:
        far.close()


def test_a_redis_that_is_still_loading_is_waited_for(fq, tmp_path):
    with (
        RedisServer(tmp_path / "slow", *DURABLE, "--key-load-delay", "50") as server,
        Redis("127.0.0.1", port=server.port) as admin,
    ):
        admin.eval("for n = 1, 200000 do redis.call('SET', 'n', n) end", 0)
        server.kill()
        server.start()
        client = fq.start("runs", FQ_REDIS_URL=server.url)
        assert "still loading" in client.stderr.readline()
        admin.config_set("key-load-delay", 0)
        assert client.wait() == 0


@pytest.mark.redis
def test_an_outage_while_a_call_is_judged_does_not_refuse_the_call(fq, model):
    fq.start_service(patch=["tests.support.faults", "lose_every_first_read", "approvals"])
    model.script(call("run_shell", command="touch made"), say("Done."))
    fq.code()
    assert (fq.work / "made").exists()
