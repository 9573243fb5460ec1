from datetime import date, datetime

import pytest


def column_of(*cells, delimiter="\t"):
    return "".join(f"{key}{delimiter}{cell}\n" for key, cell in [("k", "v"), *zip("abcdef", cells, strict=False)])


DAY = date(2024, 1, 31)
READ = [
    (["1,234.50", "-2", "(3.5)", "4-", "−5"], [1234.5, -2, -3.5, -4, -5]),
    (["1.234,5", "1 000", "1\u00a0000,25"], [1234.5, 1000, 1000.25]),
    (["1'234.5", "12,34,567"], [1234.5, 1234567]),
    (["$1,200.00", "-$3", "$(4.50)", "7"], [1200, -3, -4.5, 7]),
    (["12,5 €", "3 €"], [12.5, 3]),
    (["12%", "0.5%"], [12, 0.5]),
    (["1,5E-3", "2"], [0.0015, 2]),
    (["1", "N/A", "-", "#DIV/0!", "9007199254740993"], [1, None, None, None, 9007199254740993]),
    (["TRUE", "false"], [True, False]),
    (["31/01/2024", "01/02/2024"], [DAY, date(2024, 2, 1)]),
    (["1/31/2024", "1/2/2024"], [DAY, date(2024, 1, 2)]),
    (["01.02.2024"], [date(2024, 2, 1)]),
    (["31/01/24"], [DAY]),
    (["31 Jan 2024", "January 31, 2024", "31-JAN-24", "2024/1/31", "2024-01-31"], [DAY] * 5),
    (["1/31/2024 1:05 PM", "1/31/2024"], [datetime(2024, 1, 31, 13, 5), datetime(2024, 1, 31)]),
    (
        ["2024-01-31T10:00:00.5+02:00", "2024-01-31T08:00:00.500Z"],
        [datetime(2024, 1, 31, 8, 0, 0, 500000)] * 2,
    ),
]
KEPT = [
    ["12345678901234567890", "12345678901234567891"],
    ["9999999999999999999", "1"],
    ["9007199254740993", "1.5"],
    ["01234", "98765"],
    ["+4915112345678", "+12025550123"],
    ["NO", "NA", "SE"],
    ["192.168.100.200", "10.100.100.100"],
    ["1.2.10", "1.3.11"],
    ["$5", "€5"],
    ["5 kg", "5 g"],
    ["12A", "14A"],
    ["31/01/2024", "01/31/2024"],
    ["2024-01-31", "2024-02-30"],
]


@pytest.mark.parametrize(("cells", "values"), READ, ids=[cells[0] for cells, _ in READ])
def test_numbers_and_dates_are_read_in_their_usual_spellings(read, cells, values):
    assert read(column_of(*cells)).column("v") == values


@pytest.mark.parametrize("cells", KEPT, ids=[cells[0] for cells in KEPT])
def test_what_a_type_would_change_stays_exact_text(read, cells):
    assert read(column_of(*cells)).column("v") == cells


def test_the_value_that_keeps_a_column_text_is_named(read):
    assert "line 4 has 'about 3'" in read(column_of("1", "2", "about 3")).notes


@pytest.mark.parametrize(
    ("cell", "flag", "option", "value"),
    [
        ("01/02/2024", "--date-order mdy", {"date_order": "mdy"}, date(2024, 1, 2)),
        ("01/02/03", "--date-order dmy", {"date_order": "ymd"}, date(2001, 2, 3)),
        ("1.234", "--decimal-mark ,", {"decimal_mark": ","}, 1234),
        ("1,234", "--decimal-mark .", {"decimal_mark": ","}, 1.234),
    ],
)
def test_an_ambiguous_column_stays_text_until_a_flag_settles_it(read, cell, flag, option, value):
    saved = column_of(cell, cell, delimiter=";")
    loaded = read(saved)
    assert loaded.column("v") == [cell, cell]
    assert flag in loaded.table.unsettled["v"] and f"{cell} (line 2)" in loaded.notes
    assert read(saved, **option).column("v") == [value, value]


def test_another_column_settles_what_one_leaves_open(read):
    loaded = read("from;to;net;tax\n01/02/2024;28/02/2024;1.234;2,5\n")
    assert loaded.rows == [(date(2024, 2, 1), date(2024, 2, 28), 1234, 2.5)]


def test_a_late_value_settles_the_order_of_dates(read):
    loaded = read("k,day\n" + "a,01/02/2024\n" * 500 + "b,01/13/2024\n")
    assert loaded.rows[0] == ("a", date(2024, 1, 2))


def test_versions_ids_and_long_amounts_are_not_rounded_together(read):
    loaded = read("version,gene,amount,conversion\n1.1,2310009E13,12345678901234567.89,0.10\n1.10,1E5,2.5,1.5E3\n")
    assert loaded.rows == [("1.1", "2310009E13", "12345678901234567.89", 0.1), ("1.10", "1E5", "2.5", 1500.0)]


def test_a_count_since_1970_is_a_time_only_under_a_name_for_one(read):
    loaded = read("timestamp,created_at,id\n1706695200,1706695200500,1706695200\n")
    assert loaded.rows == [(datetime(2024, 1, 31, 10), datetime(2024, 1, 31, 10, 0, 0, 500_000), 1706695200)]


def test_withheld_values_in_the_first_rows_are_data(read):
    loaded = read("town,staff,share\nAsh,**,**\nElm,**,**\nFir,40,1.5\nOak,90,0.5\nYew,10,2.5\n")
    assert loaded.column("staff") == [None, None, 40, 90, 10]


def test_mixed_units_become_one_but_seats_and_decades_stay_text(read):
    loaded = read("wait,heap,seat,era\n80 ms,512 MiB,12B,80s\n2.4 s,1.5GiB,14B,90s\n")
    assert loaded.rows == [(80, 512 << 20, "12B", "80s"), (2400, 1536 << 20, "14B", "90s")]
