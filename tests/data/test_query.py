import json

import pytest

from fq.data.database import connect
from fq.data.query import QueryError, QueryResult, run_query

ENDLESS = "SELECT sum(hash(i)) FROM range(1000000000000) AS t(i)"


@pytest.fixture
def connection(tmp_path):
    with connect(tmp_path / "tables.duckdb") as connection:
        connection.execute("CREATE TABLE t AS SELECT * FROM range(5) AS t(n)")
        yield connection


def run(connection, sql, max_rows=10, seconds=60):
    return run_query(connection, sql, max_rows=max_rows, seconds=seconds)


def test_rows_past_the_limit_are_cut_and_that_is_said(connection):
    assert run(connection, "FROM t ORDER BY n DESC; -- newest", 2) == QueryResult(["n"], [[4], [3]], truncated=True)
    assert not run(connection, "FROM t", 5).truncated


def test_a_result_is_also_cut_by_its_size(connection):
    result = run(connection, "SELECT repeat('x', 8000000) FROM t")
    assert (len(result.rows), result.truncated) == (2, True)


def test_values_are_safe_as_json(connection):
    values = {
        "TIMESTAMPTZ '2024-01-31 10:00:00+01'": "2024-01-31 09:00:00+00",
        "DATE '2024-01-31'": "2024-01-31",
        "INTERVAL 2 DAY": "2 days",
        "1.50": 1.5,
        "0.1::FLOAT": 0.1,
        "'nan'::DOUBLE": "nan",
        "12345678901234567890123::HUGEINT": 12345678901234567890123,
        "{a: [DATE '2024-01-31'], b: 'inf'::DOUBLE}": {"a": ["2024-01-31"], "b": "inf"},
        "'\\xFF'::BLOB": "\\xFF",
        "NULL": None,
    }
    [row] = run(connection, f"SELECT {', '.join(values)}").rows
    assert json.loads(json.dumps(row, allow_nan=False)) == list(values.values())


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM t",
        "SELECT 1; DROP TABLE t",
        "WITH gone AS (DELETE FROM t RETURNING n) FROM gone",
        "COPY t TO '{folder}/out.csv'",
        "WITH saved AS (COPY t TO '{folder}/out.csv') SELECT 1",
        "FROM '{folder}/other.csv'",
        "FROM read_text('{folder}/other.csv')",
        "SELECT (SELECT count(*) FROM glob('{folder}/*'))",
        "ATTACH '{folder}/out.duckdb'",
        "SET enable_external_access = true",
        "FROM enable_logging()",
        "FROM query('FROM enable_' || 'logging()')",
        "",
    ],
)
def test_a_query_cannot_write_or_read_other_files(connection, tmp_path, sql):
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(QueryError):
        run(connection, sql.format(folder=tmp_path))
    assert run(connection, "SELECT count(*) FROM t").rows == [[5]]
    assert not list(tmp_path.glob("out.*"))


def test_a_mistake_is_explained_so_that_it_can_be_repaired(connection):
    with pytest.raises(QueryError, match=r'(?s)"m" not found.*"n"'):
        run(connection, "SELECT m FROM t")


def test_a_slow_query_is_ended_and_the_connection_goes_on(connection):
    with pytest.raises(QueryError, match="took longer than"):
        run(connection, ENDLESS, seconds=0.05)
    assert run(connection, "SELECT 1").rows == [[1]]


def test_a_query_that_needs_too_much_memory_is_ended(connection):
    connection.execute("SET memory_limit = '20MB'")
    with pytest.raises(QueryError, match="too much memory"):
        run(connection, "SELECT len(list(i)) FROM range(1000000000) AS t(i)")
