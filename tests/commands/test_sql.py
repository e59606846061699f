import csv
import io

import pytest

QUERY = "-- São Paulo\r\nSELECT count(*) AS n FROM sessions;\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_query_comes_from_a_file_or_stdin_however_it_was_saved(sample, tmp_path, encoding):
    (tmp_path / "query.sql").write_bytes(saved := QUERY.encode(encoding))
    assert (
        sample.json("sql", "--file", tmp_path / "query.sql") == sample.json("sql", stdin=saved) == [{"n": 3}]
    )


def test_a_table_aligns_numbers_and_shows_nulls(sample):
    shown = sample.gaia("sql", "FROM (VALUES ('日本', 1.5), (NULL, 100)) t(name, usd)")
    assert shown.splitlines() == ["name    usd", "日本    1.5", "NULL  100.0"]


def test_csv_cells_cannot_become_formulas_and_numbers_stay_numbers(sample):
    query = """SELECT '=1+1' AS "=h", '+a', '-b', '@c', ' =d', chr(9) || 'e', 'f,"g"' || chr(10), -5, NULL"""
    header, row = csv.reader(io.StringIO(sample.gaia("sql", query, "--csv")))
    assert header[0] == "'=h"
    assert row == ["'=1+1", "'+a", "'-b", "'@c", "' =d", "'\te", 'f,"g"\n', "-5", ""]


@pytest.mark.parametrize(
    ("query", "code", "cause"),
    [
        ("SELEC 1", 1, "syntax error"),
        ("SELECT nothing FROM usage", 1, "gaia sql --schema"),
        ("SELECT 1; SELECT 2", 1, "one at a time"),
        ("DELETE FROM usage", 1, "gaia export"),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, 1, "Error"),
        (" ", 2, "empty"),
    ],
    ids=range(6),
)
def test_bad_sql_gets_a_short_message(sample, query, code, cause):
    assert cause in sample.fails("sql", query, code=code)


def test_a_query_that_duckdb_will_not_stop_is_ended_all_the_same(sample):
    stubborn = "SELECT levenshtein(repeat('ab', 400000), repeat('ba', 400000))"
    assert "stopped after 0.2 seconds" in sample.fails("sql", stubborn, "--timeout", "0.2")


def test_the_schema_describes_every_column(sample):
    views = sample.json("sql", "--schema")
    assert all(column["type"] and column["description"] for view in views for column in view["columns"])
    assert "cost_usd" in sample.gaia("sql", "--schema")
