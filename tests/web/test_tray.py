"""`fq tray` on a virtual screen, with a real system tray."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from fq.web.running import running_address
from tests.support.model_server import call, say
from tests.support.waiting import text_in, wait_until

AMBER, BLUE = bytes.fromhex("24b8f2"), bytes.fromhex("d9622f")  # as the screen's memory has them


@pytest.fixture
def screen(tmp_path):
    """Its DISPLAY. Its pixels are in the file Xvfb_screen0."""
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))
            stack.callback(process.terminate)
            return process

        flags = ["-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp", "-noreset", "-fbdir", tmp_path]
        display = ":" + start("Xvfb", *flags, stdout=subprocess.PIPE, text=True).stdout.readline().strip()
        start(
            "trayer",
            "--height",
            "48",
            env={"DISPLAY": display, "HOME": str(tmp_path), "PATH": os.environ["PATH"], "NO_AT_BRIDGE": "1"},
        )
        xdotool(display, "search", "--sync", "--class", "trayer|panel")
        yield display


def xdotool(display, *args):
    env = {"DISPLAY": display, "PATH": os.environ["PATH"]}
    return subprocess.run(["xdotool", *args], env=env, capture_output=True, text=True, timeout=60).stdout


def test_the_icon_counts_notifies_and_its_hotkey_opens_a_paired_chat(web, fq, model, screen, tmp_path, request):
    def pixels():
        return (tmp_path / "Xvfb_screen0").read_bytes()

    def windows():
        return len(xdotool(screen, "search", "--onlyvisible", "--class", "fq").split())

    opened = tmp_path / "opened"
    browser = fq.write("browser", f'#!/bin/sh\necho "$1" >>{opened}\n', mode=0o755, folder=tmp_path)
    tray = fq.start(
        "tray",
        DISPLAY=screen,
        BROWSER=browser,
        XDG_RUNTIME_DIR=tmp_path,
        DBUS_SESSION_BUS_ADDRESS=f"unix:path={tmp_path}/none",
    )
    request.addfinalizer(lambda: (tray.terminate(), tray.wait(30)))  # a kill would leave its server behind
    wait_until(lambda: "opens a new chat" in tray.stderr.readline() or tray.poll())
    wait_until(lambda: BLUE in pixels())
    before = windows()

    model.script(call("run_shell", command="touch x"), say("ok"))
    approval = web.client.ask("go", mode="code", approval="ask").wait().approval
    wait_until(lambda: AMBER in pixels() and windows() > before)  # the count, and the notification
    web.client.deny(approval.id)
    wait_until(lambda: AMBER not in pixels())

    xdotool(screen, "key", "ctrl+shift+space")
    [link] = wait_until(lambda: text_in(opened)).split()
    assert link.startswith(f"{web.origin}/new#pair=") and web.try_link(link).status_code == 200

    web.stop()  # then it starts a server of its own, and ends that with itself
    xdotool(screen, "key", "ctrl+shift+space")
    wait_until(lambda: len(text_in(opened).split()) == 2)
    assert running_address(fq.env)
    tray.terminate()
    assert tray.wait(30) == 0
    wait_until(lambda: not running_address(fq.env))


def test_without_a_desktop_it_says_so(fq):
    assert "no desktop" in fq.run("tray", code=1).stderr
