import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_selfheal.commands.context import CommandError
from scrapy_selfheal.commands.rows_file import column_key, read_rows, write_rows
from scrapy_selfheal.values.compare import same_value

SAVED = {
    "clean.csv": "url,name,price\nhttp://a/1,Crème,3.5\n",
    "excel.CSV": '\ufeffsep=;\r\nMy plants, spring\r\n\r\n URL ;Name;PRICE;\r\n;;;\r\nhttp://a/1;"Crème";3,50;\r\n',
    "tabs.tsv": "url\tname\tprice\rhttp://a/1\tCrème\t€ 3.50\r",
    "mac.csv": "url,name,price\nhttp://a/1,Cre\u0300me,3.50E+00\n",
    "pasted.csv": "```csv\nurl,name,price\n,,(EUR)\nhttp://a/1,Crème,３.５\nTotal,,3.5\n```\n",
    "table.txt": "| url | name | price |\n|---|---|---:|\n| http://a/1 | Crème | 3.5 |\n",
    "pasted.json": '```json\n[{"url": "http://a/1", "name": "Cre\u0300me", "price": 3.5}]\n```',
    "feed.json": '[\n{"url": "http://a/1", "name": "Crème", "price": 3.5}\n]',
    "feed.jsonl": '\n{"url": "http://a/1", "name": "Crème", "price": 3.5}\n\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_row(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name].encode())
    ((_, row),) = read_rows(tmp_path / name, True)
    row = {column_key(column): value for column, value in row.items()}
    assert same_value(row.pop("price"), 3.5)
    assert row == {"url": "http://a/1", "name": "Crème"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("url,name\nhttp://a/1,Crème".encode("cp1252"), "not UTF-8"),
        (b"url,price\nhttp://a/1,3,50", "line 2 has a value under no column name"),
        (b"url,ean\nhttp://a/1,4.00638E+12", "line 2: 4.00638E.12 has lost digits"),
        (b"name,price\nSage,3", "`url` column"),
        (b"url,price,Price\nhttp://a/1,3,4", "names a column twice"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "rows.csv").write_bytes(content)
    with pytest.raises(CommandError, match=cause):
        read_rows(tmp_path / "rows.csv", True)


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (["1,622.99", "1.622,99", "1\u00a0622,99", "1'622.99", "-1,622.99"], ["1622.99"] * 4 + ["-1622.99"]),
        (
            ["1,234,567", "12,5", "1,500", "0042", "12E3", "1.2.3"],
            ["1234567", "12.5", "1,500", "0042", "12E3", "1.2.3"],
        ),
        (["Dwarf\u00a0Sage", "5 m²"], ["Dwarf Sage", "5 m²"]),
        (["01/02/2024", "", "31/01/2024"], ["2024-02-01", "", "2024-01-31"]),
        (["1/2/2024", "1/31/2024"], ["2024-01-02", "2024-01-31"]),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"]),
        (["2024-01-31 10:30"], ["2024-01-31 10:30"]),
    ],
)
def test_a_cell_is_respelled_only_where_it_has_one_meaning(tmp_path, cells, read):
    (tmp_path / "rows.csv").write_text("url;value\n" + "".join(f"http://a/1;{cell}\n" for cell in cells), "utf-8")
    assert [row["value"] for _, row in read_rows(tmp_path / "rows.csv", True)] == read


def test_units_and_totals_are_no_rows_of_a_listing_but_a_row_without_a_number_is(tmp_path):
    path, notes = tmp_path / "rows.csv", []
    path.write_text("name,price\n,EUR\nSage,3\nTotal Eclipse,4\nTotal,7\n")
    assert [row["name"] for _, row in read_rows(path, False, notes.append)] == ["Sage", "Total Eclipse"]
    assert notes == ["Line 5 is a total, and is passed over.", "Line 2 gives units, and is passed over."]
    path.write_text("name,price\nMint,sold out\nSage,3\n")
    assert [row["name"] for _, row in read_rows(path, False)] == ["Mint", "Sage"]


def test_a_date_that_a_spreadsheet_respelled_is_the_same_value():
    assert same_value("31/01/2024", "2024-01-31")
    assert not same_value("30/01/2024", "2024-01-31")


@given(st.text(st.sampled_from("=+-@'\",;a1 \n"), min_size=1).filter(lambda text: text == text.strip()))
def test_exported_text_is_no_formula_and_reads_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "exported.csv"
    write_rows(path, [{"page": "http://a/1", "name": text}])
    assert list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))[1][1][0] not in "=+-@"
    assert [row["name"] for _, row in read_rows(path, True)] == [text]
