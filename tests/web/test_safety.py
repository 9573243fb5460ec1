"""The published faults of other agents' local servers, and pairing, over plain HTTP."""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import time

import pytest

from fq.web.access.devices import CODE_SECONDS, UNUSED_DAYS, Devices
from fq.web.access.guard import MAX_UPLOAD_BYTES, AllowedOrigins
from fq.web.access.peers import NOBODY, peer_uid
from fq.web.app import all_screens
from fq.web.running import running_address
from tests.support.model_server import call, say
from tests.support.user import KEY


def raw(web, request):
    with socket.create_connection(("127.0.0.1", web.port)) as connection:
        connection.sendall(request.encode())
        return int(connection.recv(4096).split()[1])


def test_no_route_answers_an_unpaired_client_and_none_allows_other_origins(web, model):
    """CVE-2026-22812: no authentication, with open CORS."""
    model.script(say("private answer"))
    run = web.client.ask("private prompt")
    run.wait()
    routes = [route for screen in all_screens() for route in screen.routes]
    assert len(routes) > 30
    for route in routes:
        path, method = route.path.format_map(dict.fromkeys(route.param_convertors, run.id)), min(route.methods)
        for token in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer null", "Accept": "text/html"}):
            response = web.http.request(method, path, headers={"Origin": web.origin, **token})
            assert response.status_code == 401, path
        shell = web.http.request(method, path, headers={"Accept": "text/html", "Origin": web.origin})
        assert shell.status_code == (200 if method == "GET" else 401) and "private" not in shell.text
        preflight = web.http.options(path, headers={"Origin": "http://other.test"})
        assert preflight.status_code == 403 and "access-control-allow-origin" not in preflight.headers
    for path in ("/static/../sessions", "/static/%2e%2e/app.py", "/static/..%2fapp.py", "/static//etc/hostname"):
        assert raw(web, f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1:{web.port}\r\n\r\n") == 404
    policy = web.http.get("/", headers={"Accept": "text/html"}).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_host_and_origin_must_be_exact_even_with_a_token(web):
    """CVE-2026-44211 (no Origin check), CVE-2025-59956 (DNS rebinding), and a Host that bends the path."""
    port = web.pair().port
    for origin in ("http://other.test", f"http://127.0.0.1:{port + 1}", f"{web.origin}.other.test", "null", ""):
        for method, path in (("GET", "/"), ("GET", "/live"), ("POST", "/send"), ("POST", "/pair")):
            assert web.http.request(method, path, headers={"Origin": origin}).status_code == 403, origin
    own = f"127.0.0.1:{port}"
    hosts = (f"rebound.test:{port}", "127.0.0.1", f"{own}/static/?", f"{own}.other.test", f"user@{own}", f"{own}#")
    token = f"Authorization: Bearer {web.token}\r\n"
    for host in hosts:
        assert raw(web, f"GET /sessions HTTP/1.1\r\nHost: {host}\r\n{token}\r\n") in (400, 403), host
    assert raw(web, f"GET /sessions HTTP/1.0\r\n{token}\r\n") == 403
    assert raw(web, f"GET /sessions HTTP/1.1\r\nHost: localhost:{port}\r\n{token}\r\n") == 200
    assert raw(web, f"POST /send HTTP/1.1\r\nHost: {own}\r\n{token}Content-Length: 0\r\n\r\n") == 403  # no Origin
    upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAA\r\n"
    assert raw(web, f"GET /live HTTP/1.1\r\nHost: {own}\r\n{upgrade}\r\n") == 401

    head = f"HTTP/1.1\r\nHost: {own}\r\nOrigin: {web.origin}\r\n{token}"
    assert raw(web, f"POST /send {head}Content-Length: {MAX_UPLOAD_BYTES + 1}\r\n\r\n") == 413  # before any body
    assert raw(web, f"POST /send {head}Transfer-Encoding: chunked\r\n\r\n") == 411
    assert raw(web, f"POST /pair {head}Content-Length: 5000\r\n\r\n") == 413
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", port))


def test_a_link_works_once_and_revoking_ends_the_stream(web, fq):
    """CVE-2026-42421: streams that outlived revocation."""
    first = web.try_link(web.link)
    assert first.status_code == 200 and "set-cookie" not in first.headers
    assert web.try_link(web.link).status_code == web.try_link("#pair=").status_code == 403
    web.link = web.new_link()
    web.pair()
    assert web.token.encode() not in fq.stored_bytes()
    _, one, two = fq.run("web", "devices").stdout.splitlines()
    with web.live() as events:
        assert next(event for event in events if "waiting" in event)["waiting"] == 0
        fq.run("web", "revoke", two.split()[0])
        assert list(events) == []
    assert web.http.get("/").status_code == 401
    assert web.http.get("/", headers={"Authorization": f"Bearer {first.json()['token']}"}).status_code == 200
    assert "No paired device" in fq.run("web", "revoke", two.split()[0], code=2).stderr

    # As if another user of this machine had paired it: its token is then no use to this one.
    [record] = (fq.state / "web" / "devices").glob(f"{one.split()[0]}*")
    record.write_text(json.dumps({**json.loads(record.read_text()), "uid": os.getuid() + 1}))
    assert web.http.get("/", headers={"Authorization": f"Bearer {first.json()['token']}"}).status_code == 401


def test_links_and_idle_devices_expire_and_a_link_can_be_for_one_user(tmp_path):
    devices, me = Devices({"FQ_HOME": str(tmp_path)}), os.getuid()

    def age(folder, seconds):
        for path in (tmp_path / "state" / "web" / folder).iterdir():
            os.utime(path, (time.time() - seconds,) * 2)

    own = devices.new_link("", own_user_only=True).partition("=")[2]
    assert not devices.spend(own, me + 1) and not devices.spend(own, NOBODY) and devices.spend(own, me)
    old = devices.new_link("").partition("=")[2]
    age("codes", CODE_SECONDS + 1)
    assert not devices.spend(old, me)
    phone = devices.add("phone", None)
    assert devices.find(phone, None) and not devices.find(phone, me)
    age("devices", UNUSED_DAYS * 86_400 + 1)
    assert not devices.find(phone, None)
    unused = devices.new_link("").partition("=")[2]
    devices.revoke("all")
    assert not devices.spend(unused, me)


def test_on_every_interface_it_answers_to_the_address_connected_to_and_to_no_name():
    site = AllowedOrigins(("http://desk:7878",), "http", any_interface=True)
    assert site.origins_for(("127.0.0.2", 7878)) == ("http://desk:7878", "http://127.0.0.2:7878")
    assert site.origins_for(("::1", 80))[1] == "http://[::1]"


def test_ctrl_c_ends_it_with_a_stream_open(web, fq):
    with web.pair().live() as events:
        next(event for event in events if "waiting" in event)
        web.process.send_signal(signal.SIGINT)
        assert list(events) == []
    assert web.process.wait(30) == 130 and not running_address(fq.env)
    assert "Error" not in web.stop()


def test_a_peer_that_has_closed_its_socket_is_nobody():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as peer:
        ends = peer.getsockname(), listener.getsockname()
        assert peer_uid(*ends) == os.getuid()
        peer.close()
        assert peer_uid(*ends) == NOBODY


def test_a_confined_command_reaches_neither_the_port_nor_the_pairings(web, fq, model):
    web.pair()
    probe = f"import socket; print('port', socket.socket().connect_ex(('127.0.0.1', {web.port})) == 0)"
    fq.write(
        "probe.py", probe + f"\nimport os; print('codes', os.access({str(fq.state / 'web' / 'codes')!r}, os.W_OK))"
    )
    model.script(call("run_shell", command=f"{sys.executable} probe.py"), say("done"))
    fq.code(approval="focused")
    assert "port False\ncodes False" in fq.results()[0]


def test_keys_go_in_and_never_come_out(web, fq, model):
    web.pair()
    secret = "sk-other-9876543210zyxwvutsrq"
    said = web.post("/settings/login", provider="deepseek", api_key=secret, url=f"{model.url}/v1")
    web.post("/settings/servers", name="docs", target=f"{model.url}/mcp", secrets=f"X-Key={secret}")
    pages = [str(said), *(web.get(f"/settings{part}") for part in ("", "/tools", "/approvals", "/general"))]
    assert "deepseek" in pages[1] and "X-Key" in pages[2]
    assert not any(key[-10:] in page for page in pages for key in (secret, KEY))


def test_another_address_warns_of_plain_http_or_takes_a_certificate(serve, fq, tmp_path):
    exposed = serve("--url", "http://fq.test:8080")
    assert exposed.link.startswith("http://fq.test:8080/#pair=")
    assert any("run commands as you" in exposed.process.stderr.readline() for _ in range(2))
    exposed.stop()

    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fq -addext"
    command = [*making.split(), "subjectAltName=IP:127.0.0.2", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=certificate)
    secure = serve("--host", "127.0.0.2", "--cert", certificate, "--key", key, verify=trust).pair()
    assert secure.origin.startswith("https://127.0.0.2:") and "Inbox" in secure.get("/")
    for flags, words in (
        (["--host", "127.0.0.2", "--port", secure.port], "in use"),
        (["--cert", key], "PEM"),
        (["--url", "fq.test/x"], "--url takes"),
    ):
        refused = fq.run("web", "--no-open", *flags, code=None)
        assert refused.returncode and words in refused.stderr and not refused.stdout
    assert "plain HTTP" not in secure.stop()
