import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from fq.protocol.events import DoneEvent, TokenUsage
from fq.protocol.frames import Frame
from fq.protocol.records import _TAGS, _fields, from_json, to_json, to_plain
from fq.protocol.runs import Ask
from fq.protocol.wire import is_id, new_id

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


@given(st.text(), st.binary(), st.dictionaries(st.text(), st.binary(), max_size=3))
def test_a_request_reads_back_the_same_from_one_line(prompt, piped, attachments):
    request = Ask(prompt=prompt, piped=piped, attachments=attachments)
    assert "\n" not in to_json(request)
    assert from_json(Ask, json.loads(to_json(request))) == request != request.replace(prompt=prompt + "x")


@given(st.data())
def test_any_json_is_either_a_whole_frame_or_refused(data):
    tag = data.draw(st.sampled_from(sorted(_TAGS)))
    fields = data.draw(st.dictionaries(st.sampled_from([*_fields(_TAGS[tag]), "other"]), JSON))
    with suppress(ValueError):
        frame = from_json(Frame, {"type": tag, **fields})
        assert all(hasattr(frame, name) for name in _fields(type(frame)))
        assert to_plain(frame) == {"type": tag, **fields}


def test_an_event_keeps_the_form_that_it_was_stored_in():
    stored = {"seq": 3, "type": "done", "run": "r", "at": 1.5, "answer": "hi", "usage": {}, "cost": None, "undid": "x"}
    event = from_json(Frame, stored)
    assert isinstance(event, DoneEvent) and (event.verification, event.usage) == ("", TokenUsage())
    assert to_plain(event) == stored


def test_ids_made_at_once_differ_and_sort_in_order():
    ids = [new_id() for _ in range(5000)]
    assert ids == sorted(set(ids)) and all(map(is_id, ids))
