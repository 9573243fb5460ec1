"""The inbox, and all that can be said to a run."""

from starlette.responses import JSONResponse, Response

from fq.client import UsageError
from fq.protocol.events import Scope
from fq.protocol.overview import GetOverview, GetTurn
from fq.protocol.runs import AnswerApproval, BeStrict, Cancel, Interrupt, PolicyName, Resume, SetPolicy
from fq.web.render.templates import address
from fq.web.render.turns import TurnView
from fq.web.screen import Visit, WebScreen

screen = WebScreen("Inbox", "/", "M3 13h5l1.5 3h5l1.5-3h5M6 5h12l3 8v6H3v-6z", order=10)


@screen.get("/")
async def inbox(visit: Visit) -> Response:
    return visit.page("inbox.html", overview=await visit.send(GetOverview(before=visit["before"])))


@screen.get("/runs/{run}")
async def run_page(visit: Visit) -> Response:
    """The address to give out: it leads to wherever the run is best shown."""
    turn = await visit.send(GetTurn(run=visit["run"]))
    if turn.run.kind == "analysis":
        return visit.done(go=f"/analyses/{turn.run.id}")
    if turn.run.session and not visit["alone"]:
        return visit.done(go=address(f"/chat/{turn.run.session}", run=turn.run.id))
    return visit.page("run.html", view=TurnView(turn))


@screen.post("/approvals/{approval}")
async def answer(visit: Visit) -> Response:
    approved = visit["answer"] != "no"
    if not visit["answer"] or (visit["answer"] == "edit" and not visit["command"].strip()):
        raise UsageError("Write the command to run, or deny the call.")
    if visit["answer"] == "reply" and not visit["text"].strip():
        raise UsageError("Write a reply, or skip the question.")
    request = AnswerApproval(
        approval=visit["approval"],
        approved=approved,
        text=visit["text"].strip(),
        scope=visit.choice("answer", Scope) if visit["answer"] not in ("no", "edit", "reply") else "once",
        command=visit["command"].strip() if visit["answer"] == "edit" else "",
        together=[edit for edit in visit.form.getlist("together") if isinstance(edit, str)],
    )
    return visit.done((await visit.send(request)).unchanged)


@screen.post("/runs/{run}/strict")
async def be_strict(visit: Visit) -> Response:
    await visit.send(BeStrict(run=visit["run"]))
    return visit.done("Every change of this run asks now, and the project's “always” answers are forgotten.")


@screen.post("/runs/{run}/policy")
async def set_policy(visit: Visit) -> Response:
    changed = await visit.send(SetPolicy(run=visit["run"], policy=visit.choice("policy", PolicyName)))
    return visit.done("That holds from this run's next call." if changed else "That holds from the next message.")


@screen.post("/runs/{run}/cancel")
async def cancel(visit: Visit) -> Response:
    await visit.send(Cancel(run=visit["run"]))
    return visit.done()


@screen.post("/runs/{run}/stop")
async def stop(visit: Visit) -> Response:
    """Gives the words that the model never saw, which go back into the composer."""
    return JSONResponse(await visit.send(Interrupt(run=visit["run"])))


@screen.post("/runs/{run}/resume")
async def resume(visit: Visit) -> Response:
    await visit.send(Resume(run=visit["run"]), visit.client.using(default_model=visit["model"]))
    return visit.done()
