"""A run's events, folded into the blocks that a page shows.

A block's id depends only on the events before it, so sending one twice replaces it and doubles nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from fq.protocol import events
from fq.protocol.overview import StoredTurn

Kind = Literal["text", "thinking", "call", "steered", "notice", "stage", "step", "progress", "answered", "end", "void"]


@dataclass
class Block:
    id: str
    kind: Kind
    seq: int = 0  # of the last event that changed it
    text: str = ""
    event: events.Event | None = None  # the call, the progress, the answer or the end
    result: events.ToolResultEvent | None = None
    steps: "BlockList | None" = None  # a sub-agent's, or those of a workflow's step


@dataclass
class BlockList:
    prefix: str
    items: list[Block] = field(default_factory=list)
    _reply: list[Block] = field(default_factory=list)  # the text of the model call that is under way
    _calls: dict[str, Block] = field(default_factory=dict)  # by the call's id
    _children: dict[str, Block] = field(default_factory=dict)  # by the end of a child's id
    _steps: dict[str, Block] = field(default_factory=dict)  # a workflow's that are running, by name

    def add(self, event: events.Event) -> None:
        for block in self._changed_by(event):
            block.seq = event.seq

    def _changed_by(self, event: events.Event) -> Sequence[Block]:
        match event:
            case events.TextEvent() | events.ThinkingEvent():
                return [self._extend("text" if isinstance(event, events.TextEvent) else "thinking", event.text)]
            case events.ReplyEvent():
                self._reply = []
            case events.RetryEvent():
                void, self._reply = self._reply, []
                for block in void:
                    block.kind = "void"
                return [*void, self._new("notice", event.reason)] if event.reason else void
            case events.ToolCallEvent() | events.ToolOutputEvent() | events.ToolResultEvent():
                return [self._call(event)]
            case events.ChildStepEvent():
                return [self._child_step(event)]
            case events.EndEvent():
                return self._end(event)
        return self._remark(event)

    def _remark(self, event: events.Event) -> Sequence[Block]:
        match event:
            case events.SteeredEvent():
                return [self._new("steered", event.text)]
            case events.NoticeEvent():
                return [self._new("notice", event.text)]
            case events.StageEvent():
                return [self._new("stage", event.text)]
            case events.StepEvent():
                return self._step(event)
            case events.AnsweredEvent():
                return [self._new("answered", event=event)]
            case events.ProgressEvent():
                last = next((block for block in self.items if block.kind == "progress"), None) or self._new("progress")
                last.event = event
                return [last]
            case events.ResumedEvent():
                ends = [block for block in self.items if block.kind == "end"]
                for block in ends:
                    block.kind, block.text = "notice", f"Resumed after: {getattr(block.event, 'error', '')}"
                return ends
        return []

    def _step(self, event: events.StepEvent) -> Sequence[Block]:
        """One block for each attempt."""
        if not (block := self._steps.pop(event.step, None)) and event.status == "pending":
            return []
        block = block or self._new("step")
        block.event = event
        if event.status == "running":
            self._steps[event.step] = block
        return [block]

    def _new(self, kind: Kind, text: str = "", event: events.Event | None = None) -> Block:
        self.items.append(Block(f"{self.prefix}-{len(self.items)}", kind, text=text, event=event))
        return self.items[-1]

    def _extend(self, kind: Kind, text: str) -> Block:
        if not self._reply or self._reply[-1].kind != kind:
            self._reply.append(self._new(kind))
        self._reply[-1].text += text
        return self._reply[-1]

    def _call(self, event: events.ToolCallEvent | events.ToolOutputEvent | events.ToolResultEvent) -> Block:
        if step := next(reversed(self._steps.values()), None):  # a workflow makes a call only for a `shell` step
            step.steps = step.steps or BlockList(step.id)
            step.steps.add(event)
            return step
        self._reply, block = [], self._calls.get(event.call)
        # Some providers use one id again and again.
        if not block or block.result:
            block = self._calls[event.call] = self._new("call")
        if isinstance(event, events.ToolCallEvent):
            block.event, self._children[str(event.slot)] = event, block
        elif isinstance(event, events.ToolOutputEvent):
            block.text = event.text
        else:
            block.result = event
        return block

    def _child_step(self, event: events.ChildStepEvent) -> Block:
        name = event.child.partition(".")[2]
        # A workflow's children are named for their step, with _ for -.
        steps = {step.replace("-", "_"): block for step, block in self._steps.items()}
        if not (block := steps.get(name.partition("-")[0]) or self._children.get(name)):
            block = self._children[name] = self._new("call", event=event)
        block.steps = block.steps or BlockList(block.id)
        call = getattr(event.step, "call", "")  # items share a block, and their calls may share ids
        block.steps.add(event.step.replace(call=f"{name} {call}") if call else event.step)
        return block

    def _end(self, event: events.EndEvent) -> Sequence[Block]:
        unanswered = [*(block for block in self._calls.values() if not block.result), *self._steps.values()]
        said = any(block.kind == "text" for block in self.items)
        answer = [self._new("text", event.answer)] if event.answer and not said else []
        return [*unanswered, *answer, self._new("end", event=event)]


class TurnView:
    def __init__(self, turn: StoredTurn) -> None:
        self.run, self.prompt, self.images = turn.run, turn.prompt, turn.images
        self.blocks, self.seq, self.ended = BlockList(f"b-{turn.run.id}"), 0, False
        self.delay = ""  # why no worker has taken it yet
        for event in turn.events:
            self.add(event)

    def add(self, event: events.Event) -> None:
        if isinstance(event, events.EndEvent) and self.run.kind == "analysis":
            event = event.replace(answer="")  # its page shows the report
        self.blocks.add(event)
        self.delay = ""
        self.seq, self.ended = event.seq, isinstance(event, events.EndEvent)
