import json
from datetime import date, datetime

import pytest

from fq.core.errors import UsageError

RECORDS = [{"id": 1, "day": "2024-01-31", "x": 1.234}, {"id": 2, "day": "2024-02-01", "x": None}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize("name", ["t.json", "t"])
@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"page": 1, "data": RECORDS}),
        json.dumps({"result": {"items": RECORDS}}, indent=2),
        "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
        LINES,
    ],
)
def test_rows_are_found_however_they_are_wrapped(read, saved, name):
    assert read(saved, name).rows == [(1, date(2024, 1, 31), 1.234), (2, date(2024, 2, 1), None)]


def test_a_key_and_a_fraction_that_come_late_are_kept(read):
    loaded = read('{"n": 1}\n' * 21_000 + '{"n": 1.6, "late": "x"}\n', "t.jsonl")
    assert (loaded.rows[0], loaded.rows[-1]) == ((1, None), (1.6, "x"))


def test_long_ids_odd_keys_and_nested_values_stay_exact(read):
    big = 123456789012345678901
    record = {
        "id": big,
        "zip": "01234",
        "a/b": 1,
        "A/B": 2,
        "": 3,
        "u": {"n": [1, 2]},
        "v": {"id": big},
        "e": {},
    }
    loaded = read(json.dumps([record]), "t.json")
    assert loaded.rows == [(str(big), "01234", 1, 2, 3, {"n": [1, 2]}, f'{{"id":{big}}}', "{}")]


def test_lines_that_are_not_json_are_reported(read):
    loaded = read(LINES + '\n{"id": 3, "da\n' + LINES, "t.jsonl")
    assert (loaded.lines, loaded.skipped_lines) == ([1, 2, 5, 6], [3, 4])


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```\n", "// exported today\n{}"])
def test_a_wrapped_document_is_not_read_as_lines_of_text(read, wrapping):
    with pytest.raises(UsageError, match=r"not valid JSON .*line 1"):
        read(wrapping.format(json.dumps(RECORDS, indent=2)), "stdin")


def test_a_broken_document_is_refused_with_the_line(read):
    with pytest.raises(UsageError, match=r"t\.json: it is not valid JSON.*line 3"):
        read('[\n{"a": 1},\n{"a": oops}\n]', "t.json")


def test_a_json_log_keeps_its_other_lines(read):
    def entry(second, level, message):
        return json.dumps({"time": f"2024-01-31T10:00:0{second}+01:00", "level": level, "msg": message, "ms": 5})

    lines = [
        "Starting server...",
        entry(1, "info", "served 1 in time"),
        entry(2, "info", "served 2 in time"),
        entry(3, "info", "cut")[:40],
        entry(4, "error", "crashed"),
        "Traceback (most recent call last):",
        '  File "app.py", line 3',
    ]
    loaded = read("\n".join(lines), "app.log")
    assert (loaded.table.format, loaded.table.kind) == ("jsonl", "log")
    assert loaded.column("raw") == [*lines[:4], "\n".join(lines[4:])]
    assert loaded.column("level") == [None, "INFO", "INFO", None, "ERROR"]
    assert (loaded.column("ts")[1], loaded.column("ms")[1]) == (datetime(2024, 1, 31, 9, 0, 1), 5)
    templates = loaded.column("template_id")
    assert templates[1] == templates[2] != templates[4]
    assert "take that of the line above: 2" in loaded.notes


@pytest.mark.parametrize("since_1970", [1706695200, 1706695200.0, 1706695200000, 1706695200000000000])
def test_a_json_log_may_count_time_and_levels_in_numbers(read, since_1970):
    loaded = read(json.dumps({"ts": since_1970, "level": 50, "msg": "x"}), "t.jsonl")
    assert (loaded.column("ts"), loaded.column("level")) == ([datetime(2024, 1, 31, 10)], ["ERROR"])


def test_a_metrics_servers_answer_has_a_row_for_each_sample(read):
    series = [{"metric": {"job": job}, "values": [[1706695200, "1.5"], [1706695215.5, "NaN"]]} for job in "ab"]
    loaded = read(json.dumps({"status": "success", "data": {"result": series}}), "t.json")
    first, second = datetime(2024, 1, 31, 10), datetime(2024, 1, 31, 10, 0, 15, 500_000)
    assert loaded.rows == [(first, 1.5, "a"), (second, None, "a"), (first, 1.5, "b"), (second, None, "b")]


def test_a_line_that_holds_a_list_of_samples_stays_one_row(read):
    order = json.dumps({"id": 1, "prices": [[1706695200, 5], [1706695300, 6]]})
    assert read(f"{order}\n{order}", "t.jsonl").column("id") == [1, 1]
