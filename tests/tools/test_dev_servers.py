import os
import re
import socket
import subprocess
import sys

import httpx2

from fq.policy.action import Place
from fq.workspace.processes import sandbox
from fq.workspace.processes.network import SessionNetwork
from tests.support.model_server import call, say
from tests.support.waiting import wait_until


def test_a_confined_server_is_reached_by_its_session_and_the_user_and_the_host_stays_closed(fq, model):
    fq.write("page.txt", "served inside")
    with socket.create_server(("127.0.0.1", 0)) as hosts, socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        fetch = f"curl -s localhost:{port}/page.txt"
        model.script(
            call("run_shell", command=f"python -m http.server -b 127.0.0.1 {port}", background=True),
            call("run_shell", command=f"{fetch} --retry 30 --retry-delay 1 --retry-connrefused"),
            call("run_shell", command=f"curl -s -m 5 http://127.0.0.1:{hosts.getsockname()[1]}/"),
            say("ok"),
        )
        shown = fq.code(approval="focused", FQ_SESSION="mine", http_proxy="http://127.0.0.1:1").stderr
        assert "served inside" in fq.results()[1] and "Exit code 7" in fq.results()[2]
        [address] = re.findall(r"open to you at (\S+)", shown)
        assert httpx2.get(f"{address}/page.txt", trust_env=False).text == "served inside"
        assert address in fq.run("ps").stdout
        for session, result in (("other", "Exit code 7"), ("mine", "served inside")):
            model.script(call("run_shell", command=f"{fetch} -m 5"), say("ok"))
            assert "fq trust" not in fq.code(approval="focused", FQ_SESSION=session).stderr
            assert result in fq.results()[-1]


def test_a_network_lasts_while_a_command_is_in_it_and_no_longer(tmp_path):
    network, folder = SessionNetwork(tmp_path / "network"), tmp_path / "work"
    folder.mkdir()
    assert network.entrance(start=False) == []
    listen = "import socket, sys; s = socket.create_server(('127.0.0.2', 8000)); s.accept()[0].send(b'hi')"
    place, entrance = Place(folder, folder, tmp_path / "home"), network.entrance(start=True)
    argv = sandbox.confine([sys.executable, "-c", listen], place, writable=False, temp=folder, env={}, network=entrance)
    with subprocess.Popen(argv, env={}):
        address = wait_until(network.addresses)[8000]
        os.utime(tmp_path / "network" / "start", (0, 0))
        with socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as visitor:
            assert visitor.recv(2) == b"hi"
    wait_until(lambda: not network.exists)
