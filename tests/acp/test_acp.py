"""Through the ACP library's own client."""

import asyncio
import base64
import threading
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from tests.support.model_server import call, calls, fail, say
from tests.support.user import FQ
from tests.support.waiting import wait_until


class Editor:
    def __init__(self, choice):
        self.choice, self.updates, self.asked = choice, [], []

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        if not self.choice:
            await asyncio.Future()
        [option, *_] = [option for option in options if option.kind == self.choice]
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(option_id=option.option_id, outcome="selected")
        )

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    async def prompt(self, text):
        return (
            await self.agent.prompt(session_id=self.session, prompt=[schema.TextContentBlock(type="text", text=text)])
        ).stop_reason


@asynccontextmanager
async def editor_of(fq, choice="allow_once", load=""):
    fq.run("status")
    editor = Editor(choice)
    async with acp.spawn_agent_process(editor, FQ, "acp", env=fq.env, cwd=fq.home) as (agent, editor.process):
        assert (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities.load_session
        editor.agent, editor.session = agent, load
        if load:
            await agent.load_session(cwd=str(fq.work), session_id=load, mcp_servers=[])
        else:
            editor.session = (await agent.new_session(cwd=str(fq.work), mcp_servers=[])).session_id
        await agent.set_session_mode(session_id=editor.session, mode_id="code")
        yield editor


async def until(condition):
    return await asyncio.to_thread(wait_until, condition)


def test_a_prompt_streams_text_thoughts_plans_and_diffs_and_the_session_loads_again(fq, model):
    fq.write("a.txt", "old\n")
    model.script(
        call("set_todos", todos=[{"text": "Edit", "status": "doing"}]),
        call("patch_file", path="a.txt", old="old", new="new"),
        call("ask_user", question="Anything else?"),
        say("All done.", chunks=3, thinking="Hmm."),
        fail(401, "Bad key"),
    )

    async def main():
        async with editor_of(fq) as editor:
            assert await editor.prompt("edit it") == "end_turn"
            assert await editor.prompt("nothing else") == "end_turn"
            with pytest.raises(acp.RequestError, match="Bad key"):
                await editor.prompt("fail")
        [diff] = editor.asked[0].content
        assert (diff.path, diff.old_text, diff.new_text) == (str(fq.work / "a.txt"), "old\n", "new\n")
        assert editor.text() == "\nAnything else?All done." and editor.text("agent_thought_chunk") == "Hmm."
        assert editor.of("plan")[0].entries[0].status == "in_progress"
        edit = [u.status for u in editor.updates if getattr(u, "tool_call_id", "") == editor.asked[0].tool_call_id]
        assert edit == ["pending", "in_progress", "completed"]
        async with editor_of(fq, load=editor.session) as later:
            assert later.text("user_message_chunk") == "edit itfail" and later.text() == "All done."

    asyncio.run(main())
    assert (fq.work / "a.txt").read_text() == "new\n" and "nothing else" in fq.results()[-1]


def test_prompts_keep_their_order_and_can_be_cancelled(fq, model):
    model.script(*(say(f"reply-{number} ") for number in range(3)), say("never ends", chunks=2, hold=threading.Event()))

    async def main():
        async with editor_of(fq) as editor:
            await asyncio.gather(*(editor.prompt(f"prompt-{number}") for number in range(3)))
            assert editor.text() == "reply-0 reply-1 reply-2 "
            assert [body["messages"][-1]["content"][-1] for body in model.requests] == ["0", "1", "2"]
            slow = asyncio.create_task(editor.prompt("slow"))
            await until(lambda: "never" in editor.text())
            await editor.agent.cancel(session_id=editor.session)
            assert await slow == "cancelled"

    asyncio.run(main())


def test_an_approval_can_be_answered_from_a_terminal_and_a_run_outlives_the_editor(fq, model):
    model.script(call("run_shell", command="touch a"), say("One."), call("run_shell", command="touch b"), say("Two."))

    async def main():
        async with editor_of(fq, choice=None) as editor:
            first = asyncio.create_task(editor.prompt("one"))
            await until(lambda: editor.asked)
            await asyncio.to_thread(fq.run, "approve", editor.asked[0].tool_call_id)
            assert await first == "end_turn"
            second = asyncio.create_task(editor.prompt("two"))
            await until(lambda: len(editor.asked) == 2)
            second.cancel()

    asyncio.run(main())
    assert fq.run("approve", fq.last_run()["approval"]["id"]).stdout == "Two.\n"
    assert sorted(path.name for path in fq.work.iterdir()) == ["a", "b"]


def test_an_editor_gets_commands_models_sub_agents_and_a_plan_carried_out(fq, model):
    model.models.append("bigger")
    edits = [("write_file", {"path": name, "content": "x"}) for name in "ab"]
    model.script(say("The plan."), calls(*edits), say("Done."), call("list_files"), say("It is fine."))

    async def main():
        async with editor_of(fq) as editor:
            await until(lambda: "bigger" in str(editor.of("config_option_update")))
            assert {"review", "init"} < {c.name for c in editor.of("available_commands_update")[0].available_commands}
            for option, value in ("model", "openai:bigger"), ("mode", "plan"):
                changed = await editor.agent.set_config_option(config_id=option, session_id=editor.session, value=value)
            assert [option.current_value for option in changed.config_options] == ["plan", "openai:bigger", "ask"]
            with pytest.raises(acp.RequestError, match="approval_policy"):
                await editor.agent.set_config_option(config_id="approval", session_id=editor.session, value="x")

            await editor.prompt("plan @nowhere.py")
            assert [len(asked.content or ()) for asked in editor.asked] == [0, 2] and "nowhere.py" in editor.text()
            assert editor.of("current_mode_update")[-1].current_mode_id == "code" and (fq.work / "b").exists()
            await editor.prompt("/review")
            assert editor.of("tool_call")[-1].title == "review: list_files" and editor.text().endswith("It is fine.")
            await editor.prompt("/undo")
            assert "Removed b" in editor.text() and not (fq.work / "b").exists()
            waiting = asyncio.create_task(editor.prompt("!echo begun; exec sleep 600"))
            await until(lambda: "```\\nbegun" in str(editor.of("tool_call_update")))
            await editor.agent.cancel(session_id=editor.session)
            assert await waiting == "cancelled"

    asyncio.run(main())
    assert {body["model"] for body in model.requests} == {"bigger"}


def test_a_new_policy_holds_for_the_run_under_way(fq, model):
    write = call("write_file", path="a", content="x")
    write.text, write.hold = "Writing", threading.Event()
    model.script(write, say("Refused."))

    async def main():
        async with editor_of(fq) as editor:
            turn = asyncio.create_task(editor.prompt("go"))
            await until(lambda: "Wri" in editor.text())
            await editor.agent.set_config_option(config_id="approval", session_id=editor.session, value="never")
            write.hold.set()
            assert await turn == "end_turn" and not editor.asked

    asyncio.run(main())
    assert not (fq.work / "a").exists()


def test_no_block_of_a_prompt_is_left_out(fq, model):
    linked = fq.write("my notes.txt", "linked-words\n")
    blob = schema.BlobResourceContents(uri="file:///elsewhere/a.txt", blob=base64.b64encode(b"blob-words").decode())
    text = schema.TextResourceContents(uri="file:///elsewhere/b.txt", text="embedded-words")
    blocks = [
        schema.ResourceContentBlock(type="resource_link", name="notes", uri=linked.as_uri()),
        *(schema.EmbeddedResourceContentBlock(type="resource", resource=resource) for resource in (blob, text)),
    ]
    model.script(say("Read."))

    async def main():
        async with editor_of(fq) as editor:
            await editor.agent.prompt(session_id=editor.session, prompt=blocks)

    asyncio.run(main())
    assert all(f"{kind}-words" in fq.sent() for kind in ("linked", "blob", "embedded"))
