import gzip

import numpy as np
import pandas as pd
import pytest

from hohkit import read_table
from shared_data import shared_path

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = pd.DataFrame(
    {
        "site": ["Forêt de Bercé", "Große Aue", "dry, warm"],
        "day": pd.to_datetime(["2021-03-04", "2021-11-23", "2022-01-02"]),
        "mass": [1234.5, np.nan, -0.25],
        "count": [1200, 3, 42],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
SAVED = {
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("1200", "1.200"),
    "thousands commas": CSV.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "title": f"Survey of 2021\n\n{CSV}",
    "padded title": f"Survey;;;\n;;;\n{GERMAN}",
    "export details": f"Exported,2024\nBy,someone\n{CSV}",
    "group names": f"Place,,Catch,Size\n{CSV}",
    "sep line": f"sep=;\n{GERMAN}",
    "units": f"{HEADER}\n,,g,n\n{BODY}",
    "total": f"{CSV}Total,,1234.25,1245\n",
    "footnotes": f"{CSV}\nMasses are dry weights\nSource: Smith, 2020\n* estimated,,,\n",
    "total and note": f"{GERMAN}Total;;1234,25;1245\n;;;\nAll sites were visited;;;\n",
    "space after commas": CSV.replace(",", ", ").replace(",  warm", ", warm"),
    "empty rows": CSV.replace("\nGro", "\n,,,\n  \nGro") + ",,,\n",
    "spaces": CSV.replace(",2", " , 2").replace("mass", "mass ").replace("42", "42\xa0"),
    "trailing separator": CSV.replace("\n", ",\n"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%Y"),
    "month names": CLEAN.to_csv(index=False, date_format="%d %b %Y"),
    "minus sign": CSV.replace("-0.25", "−0.25"),
    **{word: CSV.replace(",,", f",{word},") for word in ["NA", "-", "n.d.", "#DIV/0!", "None"]},
}


@pytest.fixture
def read(tmp_path):
    def read_saved(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read_saved


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(read, way):
    pd.testing.assert_frame_equal(read(SAVED[way]), CLEAN)


def test_gzip_workbooks_and_parquet(read, tmp_path):
    pd.testing.assert_frame_equal(read(gzip.compress(CSV.encode()), "table.csv.gz"), CLEAN)
    CLEAN.to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    CLEAN.to_parquet(tmp_path / "table.parquet")
    for name in ["table.xlsx", "table.parquet"]:
        pd.testing.assert_frame_equal(read_table(tmp_path / name), CLEAN)


def test_parquet_takes_missing_and_text(tmp_path):
    CLEAN.to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet", missing=[-0.25, "Große Aue"], text="count")
    assert (table.count().tolist(), table["count"][1]) == ([2, 3, 1, 3], "3")


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="2021", index=False)
        CLEAN.head(2).to_excel(book, sheet_name="2022", index=False)
    with pytest.raises(ValueError, match=r"'2021', '2022'.*--sheet"):
        read_table(tmp_path / "book.xlsx")
    assert len(read_table(tmp_path / "book.xlsx", sheet="2022")) == 2


@pytest.mark.parametrize(
    ("text", "flag", "options", "first"),
    [
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "--date-order",
            {"date_order": "dmy"},
            pd.Timestamp(2024, 2, 1),
        ),
        ("a;b\n1.234;1\n5.678;2\n", "--decimal", {"decimal": ","}, 1234),
        ("a;b, dry, g\n1,5;2,5\n3,25;4,5\n", "--separator", {"separator": ";"}, 1.5),
        ("a\tb\n1.200\t1\n35\t2\n", "--decimal", {"decimal": ","}, 1200),
        ("a\tb\n1,234\t1\n5,678\t2\n", "--decimal", {"decimal": ","}, 1.234),
        ("a,b\n1.5,1\n2.5,2\nlost,3\n", "--missing", {"missing": "lost"}, 1.5),
        ("a,b\n01,1\n02,2\n3b,3\n", "--text", {"text": "a"}, "01"),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(read, text, flag, options, first):
    with pytest.raises(ValueError, match=flag):
        read(text)
    assert read(text, **options)["a"][0] == first


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "empty"),
        ("a,b\n", "t.csv", "no rows"),
        ("mass\n1,5\n2,25\n", "t.csv", "Row 2 holds numbers where column names should be"),
        ("a,a\n1,2\n", "t.csv", "duplicate column names: 'a'"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "t.csv", "Row 4 has more cells"),
        ('a,b\n1,2\n3,4\n5,"6\n8,9\n', "t.csv", "never closes"),
        (gzip.compress(CSV.encode())[:30], "t.csv.gz", "damaged"),
        ("a,b", "t.xlsx", "not a workbook"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, name, cause):
    with pytest.raises(ValueError, match=f"Cannot read {name}.*{cause}"):
        read(content, name)


def test_levels_that_look_missing_stay_among_words(read):
    table = read("dose,test\nNone,+\nHigh,-\n")
    assert table.to_numpy().tolist() == [["None", "+"], ["High", "-"]]


def test_na_is_a_place_only_among_the_codes_of_places(read):
    table = read("country,genotype\nDE,AA\nNA,NA\nZA,AG\n")
    assert table["country"].tolist() == ["DE", "NA", "ZA"]
    assert table["genotype"].isna().tolist() == [False, True, False]


def test_codes_keep_their_spelling(read):
    table = read("plot_id,well,month,barcode\n001,1E5,01,12345678901234567\n010,2E3,12,12345678901234569\n")
    assert table.iloc[1].tolist() == ["010", "2E3", 12, 12345678901234569]


@pytest.mark.parametrize("word", ["Peña", "Forêt", "µg", "Größe", "±1"])
def test_one_accented_letter_is_enough(read, word):
    assert read(f"a;b\n{word};1,5\nx;2\n".encode("cp1252"))["a"][0] == word


def test_a_word_far_below_numbers_is_found(read):
    text = "a,b\n" + "".join(f"{row}.5,NA\n" for row in range(2000)) + "-999.0,late\n"
    table = read(text, missing=["-999"])
    assert table["a"].dropna().tolist() == [row + 0.5 for row in range(2000)]
    assert table["b"].dropna().to_dict() == {2000: "late"}


@pytest.mark.parametrize("note", ["one line", "many\nshort\nlines\nin\nit"])
def test_a_file_of_many_pieces(read, note):
    table = pd.DataFrame({"n": np.arange(120_000), "x": np.arange(120_000) / 4, "note": note})
    table.loc[:99_999, "late"] = None
    table.loc[100_000:, "late"] = "word"
    text = table.to_csv(index=False, lineterminator="\n").replace("\n777", "\n\n,,\n777")
    pd.testing.assert_frame_equal(read(text).fillna(""), table.fillna(""), check_dtype=False)
    with pytest.raises(ValueError, match=f"Row {text.count(chr(10)) + 1} has more cells"):
        read(text + "1,2,3,4,5\n")


def test_numbers_come_back_to_the_bit(read):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal(size=(300, 3)) * 10.0 ** random.integers(-30, 30, (300, 3)), columns=[*"abc"]
    )
    table["short"] = (random.normal(size=300) * 1000).round(5)
    for style in [{}, {"sep": ";", "decimal": ","}]:
        pd.testing.assert_frame_equal(read(table.to_csv(index=False, **style)), table, check_exact=True)


def test_small_files_that_give_few_clues(read):
    assert list(read("species\nQuercus robur\nFagus sylvatica\n")) == ["species"]
    assert read("a b\nx 1\ny 2\n")["b"].tolist() == [1, 2]
    assert list(read("site,t °C\na,1\nb,2\n".encode("cp1252"))) == ["site", "t °C"]
    assert read("mass\n1,5\n2,25\n", separator=";")["mass"].tolist() == [1.5, 2.25]
    assert read("a\tb\nx\t1\t2\ny\t3\t4\n")["b"].tolist() == [2, 4]


@pytest.mark.parametrize("name", ["eel/train.csv", "gut/abundance.csv.gz", "methanogens/pathways.csv.gz"])
def test_clean_files_read_as_in_pandas(name):
    path = shared_path(f"data/{name}")
    pd.testing.assert_frame_equal(read_table(path), pd.read_csv(path))
