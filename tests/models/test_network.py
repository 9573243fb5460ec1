"""Proxies, certificates, headers, kept connections and cancelling, through the SDKs' HTTP client."""

import base64
import os
import select
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx2
import pytest

from fq.core.messages import Message
from fq.core.stop import Stop, Stopped
from fq.models.chat import Listener, ModelRequest, complete
from fq.models.choice import choose_endpoint, list_models
from fq.models.errors import ModelError
from fq.models.network.environ import environ_of
from tests.support.model_server import ModelServer, fail, say
from tests.support.waiting import wait_until

both_protocols = pytest.mark.parametrize("provider", ["openai", "anthropic"])


def ask(provider, url, listener=None, stop=None, **variables):
    env = {f"{provider.upper()}_BASE_URL": f"{url}/v1", f"{provider.upper()}_API_KEY": "the-key", **variables}
    request = ModelRequest("system", [Message("user", "hi")], timeout=30)
    return complete(choose_endpoint(f"{provider}:m", env), request, env, listener, stop, retries=0).message.text


@both_protocols
def test_a_runs_proxy_is_used_except_for_loopback_and_exempt_hosts(model, provider):
    # This spelling is loopback to the resolver, and just another host to fq.
    elsewhere = model.url.replace("127.0.0.1", "127.1")
    with ModelServer() as proxy:
        proxy.respond_with(lambda body: say("proxied"))
        model.respond_with(lambda body: say("direct"))
        through = proxy.url.replace("//", "//me:pass@")
        assert ask(provider, elsewhere, HTTP_PROXY=through) == ask(provider, elsewhere, all_proxy=through) == "proxied"
        assert proxy.paths[0].startswith(f"POST {elsewhere}/v1/")
        assert proxy.headers[0]["proxy-authorization"] == f"Basic {base64.b64encode(b'me:pass').decode()}"
        assert ask(provider, elsewhere, HTTP_PROXY=through, NO_PROXY="127.1") == "direct"
        assert ask(provider, model.url, HTTP_PROXY=through) == ask(provider, elsewhere) == "direct"
    with pytest.raises(ModelError, match="Check HTTP_PROXY"):
        ask(provider, elsewhere, HTTP_PROXY="gopher://127.0.0.1:1")


def test_the_services_own_variables_reach_no_provider(model, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Key: ambient")
    model.respond_with(lambda body: say("ok"))
    for provider in ("openai", "anthropic"):
        ask(provider, model.url, **{f"{provider.upper()}_API_KEY": ""})
    assert "ambient" not in str(model.headers) and not any("authorization" in sent for sent in model.headers)


def test_a_runs_variables_are_shown_to_its_own_thread_alone():
    with environ_of({"ONLY_HERE": "1"}), ThreadPoolExecutor(1) as pool:
        assert dict(os.environ) == {"ONLY_HERE": "1"}
        assert pool.submit(os.getenv, "ONLY_HERE").result() is None
    assert "ONLY_HERE" not in os.environ and "PATH" in os.environ


@both_protocols
def test_custom_headers_are_sent_with_one_credential(model, provider):
    model.script(say("ok"))
    ask(provider, model.url, **{f"{provider.upper()}_CUSTOM_HEADERS": "anthropic-workspace-id: w1\nX-Team:a: b\n"})
    sent = model.headers[0]
    assert (sent["anthropic-workspace-id"], sent["x-team"]) == ("w1", "a: b")
    assert [name for name, value in sent.items() if "the-key" in value] == ["authorization"]


def test_a_gateway_that_knows_only_the_older_key_header_gets_that(model):
    model.respond_with(lambda body: say("ok") if "x-api-key" in model.headers[-1] else fail(401, "Missing key"))
    assert [ask("anthropic", model.url) for _ in range(2)] == ["ok", "ok"]
    assert [("authorization" in sent, "x-api-key" in sent) for sent in model.headers[1:]] == [(False, True)] * 2


@both_protocols
def test_a_redirect_is_not_followed(model, provider):
    with ModelServer() as other, pytest.raises(ModelError, match="redirects"):
        model.script(fail(307, headers={"Location": f"{other.url}/v1/messages"}))
        ask(provider, model.url)
    assert not other.paths


def test_an_address_keeps_its_query_and_password(model):
    model.script(say("ok"))
    url = model.url.replace("//", "//me:pass@") + "/v1?api-version=1"
    ask("openai", "", OPENAI_BASE_URL=url)
    assert model.paths == ["POST /v1/chat/completions?api-version=1"]
    assert model.headers[0]["authorization"].startswith("Basic ")


@contextmanager
def tunnel_to(server):
    """A proxy for one CONNECT. Gives its address, and a list for what it was asked."""
    asked = []

    def serve():
        with suppress(OSError), listener.accept()[0] as client, socket.create_connection(target) as upstream:
            asked.append(client.recv(4096))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (source := select.select([client, upstream], [], [])[0][0]).recv(65536):
                (upstream if source is client else client).sendall(data)

    target = "127.0.0.1", int(server.url.rpartition(":")[2])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", asked


def test_a_company_authority_is_trusted_when_named_even_with_strict_checks_or_a_proxy(tmp_path, monkeypatch):
    def openssl(words):
        subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True, capture_output=True)

    # The authority has no keyUsage, which the strict checks of Python 3.13 demand.
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    openssl(f"{new} -subj /CN=company -keyout ca.key -out ca.pem")
    names = "subjectAltName=IP:127.0.0.1,DNS:127.1"
    openssl(f"{new} -subj /CN=m -keyout m.key -out m.pem -CA ca.pem -CAkey ca.key -addext {names}")
    lenient = httpx2.create_ssl_context

    def strict():
        context = lenient()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(httpx2, "create_ssl_context", strict)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "m.pem", tmp_path / "m.key")
    with ModelServer(tls) as server:
        server.respond_with(lambda body: say("ok"))
        with pytest.raises(ModelError, match="is not trusted"):
            ask("openai", server.url)
        for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
            assert ask("anthropic", server.url, **{name: str(tmp_path / "ca.pem")}) == "ok"
        with tunnel_to(server) as (proxy, asked):
            elsewhere = server.url.replace("127.0.0.1", "127.1")
            assert ask("openai", elsewhere, SSL_CERT_FILE=str(tmp_path / "ca.pem"), HTTPS_PROXY=proxy) == "ok"
            assert asked[0].startswith(b"CONNECT 127.1:")
        with pytest.raises(ModelError, match="Check SSL_CERT_FILE"):
            ask("openai", server.url, SSL_CERT_FILE=str(tmp_path / "absent.pem"))


def test_a_connection_is_kept_and_one_that_was_closed_is_replaced(model):
    model.respond_with(lambda body: say("ok"))
    env = {"OPENAI_BASE_URL": f"{model.url}/v1"}
    assert list_models("openai", env) == list_models("openai", env) and len(model.connections) == 1
    model.drop_connections()
    assert list_models("openai", env) == ["scripted"]


@pytest.mark.parametrize("moment", ["before the headers", "midway"])
def test_a_stop_ends_the_call_and_hangs_up_a_kept_connection(model, moment):
    stop, release, arrived = Stop(), threading.Event(), threading.Event()

    class Hearing(Listener):
        def text(self, delta):
            arrived.set()

    def respond(body):
        if moment == "before the headers":
            arrived.set()
            release.wait()
        return say("one two", chunks=2, hold=release)

    def hung_up():
        try:
            return model.connections[-1].recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT) == b""
        except BlockingIOError:
            return False

    model.script(say("ok"))
    model.respond_with(respond)
    ask("openai", model.url)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(ask, "openai", model.url, Hearing(), stop)
        try:
            wait_until(arrived.is_set)
            stop.set()
            assert isinstance(call.exception(20), Stopped)
            wait_until(hung_up)
            assert len(model.requests) == 2
        finally:
            release.set()
