import bz2
import gzip
import io
import lzma
from datetime import date, datetime, timedelta

import pytest
import xlsxwriter

from fq.core.errors import UsageError
from fq.data.load.files import expand, load


def workbook(**sheets):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 1, row)
    return saved.getvalue()


def test_names_and_patterns_expand_to_each_file_once(tmp_path):
    (tmp_path / "old").mkdir()
    for name in ("b.csv", "a[1].csv", "old/c.csv"):
        (tmp_path / name).touch()
    found = expand(["a[1].csv", "**/*.csv"], tmp_path)
    assert found == [tmp_path / "a[1].csv", tmp_path / "b.csv", tmp_path / "old/c.csv"]
    with pytest.raises(UsageError, match=r"No file matches \*\.tsv"):
        expand(["*.tsv"], tmp_path)
    with pytest.raises(UsageError, match="old is a folder"):
        expand(["old"], tmp_path)


def test_tables_are_named_after_their_files(connection, tmp_path):
    paths = [tmp_path / name for name in ("sales.csv", "Sales.tsv", 'it\'s "q[1]".csv', "kept.csv")]
    for number, path in enumerate(paths):
        path.write_text(f"n\n{number}\n")
    tables = load(connection, paths, keep=["kept"])
    assert [table.name for table in tables] == ["sales", "Sales_2", 'it\'s "q[1]"', "kept_2"]
    assert connection.execute("FROM sales_2").fetchall() == [(1,)]


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_packed_files_are_unpacked(read, suffix, packer):
    loaded = read(packer.compress(b"a,b\n1,2\n"), f"t.csv.{suffix}")
    assert (loaded.table.name, loaded.rows) == ("t", [(1, 2)])


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-16", ["Zoë", "東京"]),
        ("cp1252", ["café", "5 €", "20 °C", "Größe"]),
        ("cp1252", ["Zoë Müller", "Bo"]),
        ("cp1252", ["£5 off", "it’s"]),
        ("cp1252", ["São Paulo", "Genève", "España", "Århus"]),
    ],
)
def test_unicode_and_western_text_need_no_option(read, encoding, names):
    saved = "id,name\n" + "".join(f"{index},{name}\n" for index, name in enumerate(names))
    assert read(saved.encode(encoding)).column("name") == names


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-16-le", ["Zoë", "Bo"]),
        ("cp1251", ["Москва", "Санкт-Петербург", "Нижний Новгород"]),
        ("cp932", ["東京都の売上", "大阪府のデータ", "ありがとう"]),
        ("gb18030", ["北京市的销售数据", "上海市", "中华人民共和国"]),
    ],
)
def test_other_alphabets_are_not_guessed_at(read, encoding, names):
    saved = "id,name\n" + "".join(f"{index},{name}\n" for index, name in enumerate(names))
    with pytest.raises(UsageError, match="--encoding"):
        read(saved.encode(encoding))
    assert read(saved.encode(encoding), encoding=encoding).column("name") == names


def test_one_bad_byte_does_not_garble_the_rest_of_a_utf_8_file(read):
    loaded = read("id,name\n1,Zoë\n2,Köln\n3,Genève\n".encode() + b"4,caf\xe9\n")
    assert loaded.column("name") == ["Zoë", "Köln", "Genève", "café"]
    assert "--encoding" in loaded.notes


def test_the_user_can_name_the_encoding(read):
    assert read("id,name\n1,Ψ\n".encode("cp1253"), encoding="cp1253").rows == [(1, "Ψ")]


@pytest.mark.parametrize(
    ("content", "name", "options", "cause"),
    [
        (b"", "t.csv", {}, "it is empty"),
        (b"\n\n", "t.csv", {}, "no rows"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "t.csv.gz", {}, "ended before"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "t.png", {}, "neither text"),
        (b"PK\x03\x04 cut", "t.xlsx", {}, "not a workbook"),
        (b"PAR1\x15 cut", "t.parquet", {}, "Parquet"),
        (b"a\n\xff\n", "t.csv", {"encoding": "utf-8"}, "not utf-8 text"),
        (b"a\n1\n", "t.csv", {"encoding": "klingon"}, "not known"),
        (b"a," * 6000 + b"a\n", "t.csv", {}, "the limit is 5,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(read, content, name, options, cause):
    with pytest.raises(UsageError, match=f"Cannot load {name}: .*{cause}"):
        read(content, name, **options)


def test_parquet_keeps_its_types(connection, read, tmp_path):
    connection.execute(f"COPY (SELECT '007' AS id, [1, 2] AS list) TO '{tmp_path}/t.parquet'")
    assert read((tmp_path / "t.parquet").read_bytes(), "t.parquet").rows == [("007", [1, 2])]


def test_a_text_log_is_recognised_without_a_telling_name(read):
    lines = [f"2024-01-31 10:00:0{n},123 INFO served page {n}, in time" for n in range(5)]
    assert read("\n".join(lines), "out.txt").column("raw") == lines


def test_a_sheet_is_cleaned_like_a_csv_file(read):
    rows = [
        [],
        ["Sales"],
        [],
        ["id", "day", "at", "kg", "paid"],
        ["007", date(2024, 1, 31), datetime(2024, 1, 31, 13, 5), 1.234, True],
        ["008", date(2024, 2, 1), datetime(2024, 2, 1), 2.0, False],
        ["Total", None, None, 3.234],
    ]
    loaded = read(workbook(Data=rows), "t.xlsx")
    assert loaded.rows == [
        ("007", date(2024, 1, 31), datetime(2024, 1, 31, 13, 5), 1.234, True),
        ("008", date(2024, 2, 1), datetime(2024, 2, 1), 2, False),
    ]
    assert (loaded.lines, loaded.skipped_lines) == ([5, 6], [1, 2, 3, 7])


def test_a_sheets_durations_are_hours(read):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["who", "worked"])
        for row, hours in enumerate([30.5, 7.125, 49], 1):
            sheet.write_row(row, 0, ["ann", timedelta(hours=hours)], book.add_format({"num_format": "[h]:mm"}))
    assert read(saved.getvalue(), "t.xlsx").column("worked") == [30.5, 7.125, 49]


def test_each_sheet_is_a_table(connection, read, tmp_path):
    saved = workbook(Notes=[["Read me"]], Q1=[["a", "b"], [1, 2]], Empty=[], Q2=[["a", "b"], [3, 4]])
    (tmp_path / "book.xlsx").write_bytes(saved)
    assert [table.name for table in load(connection, [tmp_path / "book.xlsx"])] == [
        "book",
        "book_Notes",
        "book_Q2",
    ]
    assert connection.execute("FROM book UNION ALL FROM book_q2").fetchall() == [(1, 2), (3, 4)]
    assert read(saved, "t.xlsx", sheet="q2").rows == [(3, 4)]
    with pytest.raises(UsageError, match="Its sheets: Notes, Q1, Empty, Q2"):
        read(saved, "t.xlsx", sheet="Q3")


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate([["region", "sales"], [None, 1], [None, 2], [None, 3], [None, 4]], 2):
            sheet.write_row(index, 1, row)
        sheet.merge_range(3, 1, 5, 1, "North")
    assert read(saved.getvalue(), "t.xlsx").rows == [("North", 1), ("North", 2), ("North", 3), (None, 4)]
