import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest

from hohkit import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def read(tmp_path):
    def read_rows(rows, merged=(), **options):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        lists = book.create_sheet("lists")
        lists.sheet_state = "hidden"
        for row in rows:
            lists.append(row)
        book.save(tmp_path / "book.xlsx")
        return read_table(tmp_path / "book.xlsx", **options)

    return read_rows


def test_merged_cells_hold_their_value_in_each_row(read):
    rows = [
        ["A review of tests", None, None, None],
        ["Article", "Design", None, "Verdict"],
        [None, "Habitat", "Method", None],
        ["Ali", "bog", "field", "S"],
        [None, "unknown", None, "Q"],
        [None, None, None, "Q"],
        ["Bo", None, "lab", "S"],
        ["Source: our own search", None, None, None],
    ]
    table = read(rows, ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A6", "B5:C6", "A8:D8"])
    assert table.fillna("").to_dict("list") == {
        "Article": ["Ali", "Ali", "Ali", "Bo"],
        "Habitat": ["bog", "unknown", "unknown", ""],
        "Method": ["field", "unknown", "unknown", "lab"],
        "Verdict": [*"SQQS"],
    }


def test_a_tall_title_and_a_tall_footnote_are_no_rows(read):
    rows = [["A review"], [], ["a", "b", "c"], ["x", 1, 2], ["y", 3, 4], ["Note: all were checked"], []]
    assert read(rows, ["A1:C2", "A6:C7"]).to_numpy().tolist() == [["x", 1, 2], ["y", 3, 4]]


def test_cells_keep_their_types(read):
    day = datetime.datetime(2024, 2, 1)
    rows = [
        ["mixed", "plain", "label", "day", "wet", "took"],
        [1.234, 1.2, "007", day, True, datetime.timedelta(hours=30)],
        ["2,5", 1200, "010", "13/02/2024", False, datetime.timedelta(hours=2)],
        ["n/a", -999, "7", None, True, None],
    ]
    table = read(rows, missing="-999")
    assert table.iloc[0].tolist() == rows[1]
    assert table.iloc[1, :4].tolist() == [2.5, 1200, "010", pd.Timestamp(2024, 2, 13)]
    assert table.count().tolist() == [2, 2, 3, 2, 3, 2]
    assert read(rows, text="plain")["plain"].tolist() == ["1.2", "1200", "-999"]


def test_merged_cells_of_an_open_document(tmp_path):
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    covered, tall = "<table:covered-table-cell/>", 'table:number-rows-spanned="2"'
    rows = [cell("a") + cell("b"), cell("x") + cell("Ali", tall), cell("y") + covered, cell("z") + cell("Bo")]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(tmp_path / "t.ods")["b"].tolist() == ["Ali", "Ali", "Bo"]
