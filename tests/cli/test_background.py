from tests.support.model_server import call, say


def test_background_commands_are_listed_stopped_and_named(fq, model):
    for seconds in (601, 602, 603):
        model.script(call("run_shell", command=f"sleep {seconds}", background=True), say("Started."))
        fq.code()
    first, second, third = fq.json("ps")
    assert fq.run("ps", "stop", first["id"]).stdout == "Stopped `sleep 601`.\n"
    assert "`fq ps` lists" in fq.run("ps", "stop", first["id"], code=2).stderr
    assert "Stopped `sleep 602`" in fq.run("cancel", second["run"]).stderr
    assert f"`sleep 603` still runs in the background. `fq ps stop {third['id']}`" in fq.run("stop").stderr
    assert fq.run("ps", "stop", "--all").stdout == "Stopped `sleep 603`.\n"


def test_pickers_and_approvals_tell_projects_apart(fq, model):
    other = fq.write("other/file", "", folder=fq.home).parent
    model.models.append("bigger")
    model.script(say("ok"), call("run_shell", command="touch a"))
    fq.run("ask", "asked here")
    assert "another project" not in fq.code("asked there", approval="ask", cwd=other, code=3).stderr
    assert "In another project: ~/other" in fq.run("resume", code=3).stderr
    assert "In another project: ~/other" in fq.run("runs").stdout and "another" not in fq.run("runs", cwd=other).stdout
    here, there = fq.run("_shell", "choices", "sessions").stdout.splitlines()
    assert here.endswith(" asked here") and there.endswith(" asked there (in other)")
    assert "no terminal" in fq.run("model", "set", code=2).stderr
    with fq.terminal("fq", "model", "set") as screen:
        screen.wait_for("openai:bigger")
        screen.enter("big")
        assert screen.wait_for_exit() == 0 and "is now openai:bigger" in screen.text
