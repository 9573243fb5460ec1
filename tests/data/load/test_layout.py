"""Files as people save them give the clean file's rows, and account for every other line."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fq.core.errors import UsageError
from fq.data.load.tabular.dialect import Dialect

HEADER = "item,shop,qty,price\n"
BODY = 'tea,North,2,3.5\njam,"Mill, The",10,4.25\negg,South,6,0.5\n'
CLEAN = HEADER + BODY
ROWS = [("tea", "North", 2, 3.5), ("jam", "Mill, The", 10, 4.25), ("egg", "South", 6, 0.5)]


def separated_by(delimiter):
    return "".join(delimiter.join(row) + "\n" for row in csv.reader(io.StringIO(CLEAN)))


SAVED = {
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "title as wide as the table": "Sales, by shop, in March\n" + CLEAN,
    "metadata": "Exported,2024-03-01\nBy,Ann\nRows,3\n" + CLEAN,
    "comments": "# one, two, three, four, five\n# more\n" + HEADER + "# between\n" + BODY,
    "group names": "What,,How much,\n" + CLEAN,
    "units": HEADER + ",,pcs,EUR\n" + BODY,
    "total": CLEAN + "Total,,18,8.25\n",
    "total on top": HEADER + "Total,All,18,8.25\n" + BODY,
    "total with no label": CLEAN + ",,18,8.25\n",
    "subtotal": CLEAN.replace("egg", "Subtotal,,12,7.75\negg") + "Grand total,,18,8.25\n",
    "footer": CLEAN + "\nSource: the till\n",
    "padded footer": CLEAN + "Figures are provisional and may be revised later,,,\n",
    "footer with a value": CLEAN + ",,,\nGenerated,2024-03-01,,\n",
    "header again": CLEAN.replace("egg", "\nPage 2,,,\n" + HEADER + "egg"),
    "another table": CLEAN + "\nStaff,,,\nname,role,age,pay\nAnn,clerk,30,10\n",
    "blank rows": CLEAN.replace("egg", "\n,,,\n  \negg") + "\n\n",
    "cut short": CLEAN + "oil,West,1",
    "a field too many": CLEAN + "oil,West,1,2,50\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "left margin": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "semicolons": separated_by(";"),
    "declared separator": "sep=;\n" + separated_by(";"),
    "decimal commas": separated_by(";").replace(".", ","),
    "tabs": separated_by("\t"),
    "bars": separated_by("|"),
    "single quotes": "'" + separated_by("','").replace("\n", "'\n'")[:-1],
    "spaces after commas": CLEAN.replace(",", ", ").replace(",  ", ", "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_saved_file_gives_the_clean_rows_and_accounts_for_the_rest(read, saved):
    loaded = read(saved)
    assert list(loaded.types) == ["item", "shop", "qty", "price"]
    assert loaded.rows == ROWS
    lines = saved.splitlines()
    assert all(row[0] in lines[line - 1] for row, line in zip(ROWS, loaded.lines, strict=True))
    assert 1 + len(ROWS) + sum(entry.count for entry in loaded.table.skipped) == len(lines)


NARROW = {
    "metadata": ("Site,Leeds\nDate,2024-03-01\n\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
    "title with a comma": ("Run 4, second try\n\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
    "words only": ("name,town\nAnn,Leeds\nBo,\nCy,York\nDi,\n", ["name", "town"], 4),
    "a word among numbers": ("name,score\nBob,absent\nAnn,3\nCy,4\n", ["name", "score"], 3),
    "a firm called Total": ("firm,sales\nShell,380\nBP,240\nTotal,260\n", ["firm", "sales"], 3),
    "a last row with a gap": ("id,a,b,c\n1,2,3,4\n5,6,7,8\n9,,,\n", ["id", "a", "b", "c"], 3),
    "years as names": ("land,2019,2020\nUK,5,6\nFR,7,8\n", ["land", "2019", "2020"], 2),
    "dates as names": ("land,2020-01-01,2020-01-02\nUK,5,6\n", ["land", "2020-01-01", "2020-01-02"], 1),
    "unnamed index": (",v\n0,1.5\n1,2.5\n", ["column1", "v"], 2),
    "no header": ("1,tea,2.5\n2,jam,3.5\n", ["column1", "column2", "column3"], 2),
    "same name twice": ("a,A,rowid\n1,2,3\n", ["a", "A_2", "rowid_2"], 1),
    "two header rows": (
        "Men,,Women,\nn,pct,n,pct\n1,2,3,4\n",
        ["Men n", "Men pct", "Women n", "Women pct"],
        1,
    ),
    "one column": ("name\nAnn\nSmith, Jo\nBo\n", ["name"], 3),
    "one column of decimal commas": ("kg\n1,5\n2,25\n3\n", ["kg"], 3),
    "aligned with spaces": ("x   y\n1   2.5\n30  4.5\n", ["x", "y"], 2),
    "header only": ("a,b\n", ["a", "b"], 0),
}


@pytest.mark.parametrize(("saved", "names", "rows"), NARROW.values(), ids=NARROW)
def test_the_header_is_found_and_data_is_not_taken_for_clutter(read, saved, names, rows):
    loaded = read(saved)
    assert (list(loaded.types), len(loaded.rows)) == (names, rows)


def test_the_user_can_name_the_header_row_and_the_delimiter(read):
    assert read(SAVED["another table"], header_row=7).rows == [("Ann", "clerk", 30, 10)]
    assert read("a:b\nc:d\n", header_row=0, delimiter=":").rows == [("a", "b"), ("c", "d")]
    with pytest.raises(UsageError, match="no row starts on line 9"):
        read(CLEAN, header_row=9)


def test_a_quote_that_never_closes_swallows_no_rows(read):
    loaded = read('id,note\n1,"5 inch\n2,"two\nlines"\n3,"Al" said so\n4,ok\n')
    assert loaded.column("note") == ['"5 inch', "two\nlines", '"Al" said so', "ok"]
    assert loaded.lines == [2, 3, 5, 6]


def test_latin_1_with_semicolons_decimal_commas_and_a_footer(read):
    saved = "Stadt;Umsatz\nKöln;1.234,50\nMünchen;99,9\nGießen;2.000\n\nStand: März 2024\n"
    loaded = read(saved.encode("latin-1"))
    assert loaded.rows == [("Köln", 1234.5), ("München", 99.9), ("Gießen", 2000)]
    assert loaded.skipped_lines == [5, 6]


LATE = {
    "a fraction": ("7,x,1.6\n", (7, "x", 1.6)),
    "a quoted comma": ('7,"x, y",1\n', (7, "x, y", 1)),
    "a padded quote": ('7, "x",1\n', (7, "x", 1)),
    "a line break": ('7,"x\ny",1\n', (7, "x\ny", 1)),
    "a stray quote": ('7,"x,1\n', (7, '"x', 1)),
    "a leading zero": ("007,x,1\n", ("007", "x", 1)),
    "a missing field": ("7,x\n", (7, "x", None)),
    "a blank line": ("\n7,x,1\n", (7, "x", 1)),
    "a field too many": ("6,x,1,5\n7,x,1\n", (7, "x", 1)),
}


@pytest.mark.parametrize(("late", "row"), LATE.values(), ids=LATE)
def test_a_surprise_deep_in_a_large_file_is_kept(read, late, row):
    before, after = "1,abc,2\n" * 21_000, "1,abc,2\n" * 5_000
    saved = f"Title\n\nid,name,n\n{before}{late}{after}\nEnd of report\n"
    loaded = read(saved)
    assert (len(loaded.rows), loaded.rows[21_000]) == (26_001, row)
    assert (loaded.lines[0], loaded.lines[-1]) == (4, saved.count("\n") - 2)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text('a,"\n ', max_size=6).map(lambda text: text.replace("\n", "") + "\n"), max_size=6))
def test_every_line_belongs_to_exactly_one_record(lines):
    next_line = 1
    for line, cells in Dialect(",").records(lines):
        assert line == next_line
        next_line += 1 + "".join(cells).count("\n")
    assert next_line == len(lines) + 1


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    st.lists(st.text("ab,;|\t\"'\\\n é", max_size=8).map("x{}x".format), min_size=2, max_size=6),
    st.sampled_from(",;\t|"),
)
def test_what_a_csv_writer_wrote_comes_back(read, texts, delimiter):
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert read(saved.getvalue()).rows == list(enumerate(texts))


def test_rows_between_two_stray_quotes_are_not_one_cell(read):
    loaded = read('id,item,price\n1,Lamp,5\n2,"Big sale,6\n3,Mug,7\n4,TV 32",8\n5,"two\nlines",9\n')
    assert loaded.column("item") == ["Lamp", '"Big sale', "Mug", 'TV 32"', "two\nlines"]


def test_a_first_row_of_words_that_recur_below_it_is_data(read):
    loaded = read("".join(f"u{n}@x.org,{('london', 'paris')[n % 2]},admin\n" for n in range(8)))
    assert len(loaded.rows) == 8 and "no header found" in loaded.notes


def test_a_last_row_that_adds_up_under_another_name_is_pointed_out(read):
    loaded = read("region,people\nNorth,10\nSouth,25\nEast,7\nWales,3\nEngland and Wales,45\n")
    assert len(loaded.rows) == 5 and "line 6 is loaded as data, but may be a total" in loaded.notes


@pytest.mark.timeout(10)
def test_a_long_run_of_quotes_in_a_damaged_row_is_read_at_once():
    cell = '"' * 80 + "x"
    assert list(Dialect(";").records([f"{cell};1\n"])) == [(1, [cell, "1"])]
