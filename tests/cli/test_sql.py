import csv
import io
import json

import pytest
from click.testing import CliRunner

from fq.cli.commands.sql import sql
from fq.core.errors import FqError, UsageError


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text("shop,day,amount\n東京,01/02/2024,0.1\nBo,02/03/2024,10.2\nTotal,,10.3\n")
    (tmp_path / "old sales.csv").write_text("shop,amount\nCy,5\n")
    return lambda *args, stdin=None: CliRunner().invoke(sql, args, input=stdin, catch_exceptions=False)


def test_the_result_goes_to_stdout_and_what_was_skipped_to_stderr(run):
    result = run("SELECT shop, amount * 3 AS tripled FROM sales", "sales.csv")
    assert result.stdout == "shop  tripled\n----  -------\n東京      0.3\nBo       30.6\n"
    assert "sales: skipped line 4: a total" in result.stderr


def test_json_is_a_list_of_row_objects(run):
    query = "SELECT shop, shop, 1234567890123456789.01 AS exact FROM sales WHERE amount > 1"
    rows = json.loads(run(query, "sales.csv", "--format", "json").stdout, parse_float=str)
    assert rows == [{"shop": "Bo", "shop_2": "Bo", "exact": "1234567890123456789.01"}]
    assert json.loads(run("FROM sales LIMIT 0", "sales.csv", "--format", "json").stdout) == []


def test_standard_input_is_the_table_stdin(run):
    assert run("SELECT sum(a) AS s FROM stdin", "-", "--format", "csv", stdin='{"a":1}\n{"a":2}\n').stdout == "s\n3\n"


def test_several_files_can_be_queried_apart_or_together(run):
    query = 'SELECT (SELECT count(*) FROM "old sales" JOIN old_sales USING (shop)) AS a, count(*) AS b FROM all_files'
    assert run(query, "*.csv", "--format", "csv").stdout == "a,b\n1,3\n"


def test_a_query_on_an_ambiguous_column_is_refused_until_a_flag_settles_it(run):
    args = ("SELECT max(day) AS last FROM sales", "sales.csv", "--format", "csv")
    with pytest.raises(UsageError, match="--date-order dmy or --date-order mdy"):
        run(*args)
    assert run(*args, "--date-order", "dmy").stdout == "last\n2024-03-02\n"


def test_a_wrong_table_name_lists_the_right_ones(run):
    with pytest.raises(FqError, match='Loaded tables: "sales"'):
        run("FROM sale", "sales.csv")


def test_a_query_cannot_overwrite_its_input(run, tmp_path):
    with pytest.raises(FqError, match="only the loaded tables"):
        run("COPY (SELECT 1) TO 'sales.csv'", "sales.csv")
    assert "Bo" in (tmp_path / "sales.csv").read_text()


def test_cell_text_stays_text(run):
    cells = ["=1+1", "\x1b[2J\x9b", "a\r=2"]
    stdin = json.dumps([{"text": cell, "n": -1} for cell in cells])
    table, as_csv, as_json = (run("FROM stdin", "-", "--format", f, stdin=stdin) for f in ("table", "csv", "json"))
    assert not {"\x1b", "\x9b", "\r"} & set(table.stdout + as_json.stdout)
    assert [row["text"] for row in json.loads(as_json.stdout)] == cells
    rows = list(csv.reader(io.StringIO(as_csv.stdout, newline="")))
    assert (rows[1], rows[3]) == (["'=1+1", "-1"], ["a\r=2", "-1"])


def test_an_ascii_locale_loses_no_character(fq):
    fq.write("t.csv", "city,n\nZürich,1\n")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert fq.run("sql", "SELECT city FROM t", "t.csv", "--format", "csv", **ascii_only).stdout == "city\nZürich\n"


def test_infinity_is_not_shown_as_no_value(fq):
    fq.write("t.csv", "id,x\n1,2.5\n2,Infinity\n")
    shown = fq.run("sql", "SELECT max(x) AS x, [max(x)] AS xs FROM t", "t.csv", "--format", "json").stdout
    assert json.loads(shown) == [{"x": "inf", "xs": ["inf"]}]
