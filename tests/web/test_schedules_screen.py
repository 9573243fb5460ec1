from tests.support.model_server import say


def test_a_schedule_is_added_shown_run_paused_and_removed(web, model):
    web.pair()
    assert "No schedules yet" in web.get("/schedules") and "fix-tests" in web.get("/schedules/new")
    assert "five fields" in web.post("/schedules", status=400, cron="daily", words="go")["error"]
    assert "KEY=VALUE" in web.post("/schedules", status=400, cron="@daily", workflow="fix-tests", words="go")["error"]
    web.post("/schedules", cron="0 9 29 2 *", timezone="Asia/Tokyo", words="<b>look</b>", mode="reader")
    [added] = web.client.schedules()
    page, path = web.get("/schedules"), f"/schedules/{added.id}"
    assert "&lt;b&gt;look" in page and "09:00 JST" in page and "fq init service" in page

    model.script(say("Looked."))
    run = web.client.run(web.post(path, action="run")["go"].removeprefix("/runs/"))
    assert (run.wait().answer, run.summary().mode) == ("Looked.", "reader")
    for action, state in (("pause", "paused"), ("resume", "active")):
        web.post(path, action=action)
        assert web.client.schedules()[0].state == state
    assert f'<a href="/runs/{run.id}">Last run: done' in web.get("/schedules")
    web.post(path, action="remove")
    web.post(path, status=404, action="remove")

    web.post("/settings/set/notify", value="json://127.0.0.1:1/hidden")
    page = web.get("/schedules")
    assert "Sent to json://…" in page and "/hidden" not in page
