import gzip
import subprocess
import sys
import zipfile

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
    "padded rows": CSV.replace("42\n", "42,,\n").replace("1200\n", "1200,\n"),
    "comment": f"# made by hand, in 2021, for a survey, by us\n{CSV}",
    "two-digit years": CLEAN.to_csv(index=False, date_format="%d-%b-%y"),
    "minus sign": CSV.replace("-0.25", "−0.25"),
    **{word: CSV.replace(",,", f",{word},") for word in ["NA", "-", "not reported", "#DIV/0!"]},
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
    with pytest.raises(ValueError, match=r"'2021', '2022'.*sheet="):
        read_table(tmp_path / "book.xlsx")
    assert len(read_table(tmp_path / "book.xlsx", sheet="2022")) == 2


@pytest.mark.parametrize(
    ("text", "flag", "options", "first"),
    [
        (
            "a,b\n01/02/2024,1\n03/04/2024,2\n",
            "date_order=",
            {"date_order": "dmy"},
            pd.Timestamp(2024, 2, 1),
        ),
        ("a;b\n1.234;1\n5.678;2\n", "decimal=", {"decimal": ","}, 1234),
        ("a;b, dry, g\n1,5;2,5\n3,25;4,5\n", "separator=", {"separator": ";"}, 1.5),
        ("a\tb\n1.200\t1\n35\t2\n", "decimal=", {"decimal": ","}, 1200),
        ("a\tb\n1,234\t1\n5,678\t2\n", "decimal=", {"decimal": ","}, 1.234),
        ("a,b\n1.5,1\n2.5,2\nlost,3\n", "missing=", {"missing": "lost"}, 1.5),
        ("a,b\nND,1\n2.5,2\nND,3\n", "zero=", {"zero": "ND"}, 0),
        ("a,b\n1,1\nnone,2\n" + "2,1\n" * 20, "missing=", {"missing": "none"}, 1),
        ("a,b\n1,1\n(12),2\n3,3\n", "text=", {"text": "a"}, "1"),
        ("a,b\n1,1\n12-,2\n3,3\n", "text=", {"text": "a"}, "1"),
        ("a;b\n" + "35;1\n" * 200 + "1.200;2\n", "decimal=", {"decimal": ","}, 35),
        ("a,b\n01,1\n02,2\n3b,3\n", "text=", {"text": "a"}, "01"),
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
        ('a,b\n1,2\n3,4\n5,"6\n8,9\n', "t.csv", "but also '\"6'"),
        ("a,b\n1,2,3\n4,5\n", "t.csv", "Row 2 has more cells"),
        ("a,b", "t.zip", "damaged"),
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
def test_a_long_file_with_gaps(read, note):
    table = pd.DataFrame({"n": np.arange(120_000), "x": np.arange(120_000) / 4, "note": note})
    table.loc[:99_999, "late"] = None
    table.loc[100_000:, "late"] = "word"
    text = table.to_csv(index=False, lineterminator="\n").replace("\n777", "\n\n,,\n777")
    pd.testing.assert_frame_equal(read(text).fillna(""), table.fillna(""), check_dtype=False)
    with pytest.raises(ValueError, match=r"Row 120\d\d\d has more cells"):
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


@pytest.mark.parametrize("separator", ["\t", ",", ";", ", "])
@pytest.mark.parametrize(
    "odd",
    [
        {10: '"Old mill creek', 70: 'near the 5" pipe'},
        {10: '"Old mill creek', 70: 'pipe of 5"'},
        {0: '"Old mill creek', 1: 'pipe of 5"'},
        {3: '"', 4: '"', 5: '"'},
        {119: '"Old mill creek'},
        {10: 'a 5" pipe', 11: '"Big" creek', 90: '"Little creek'},
    ],
)
def test_no_row_is_lost_to_a_stray_quotation_mark(read, separator, odd):
    places = [odd.get(row, "river bank") for row in range(120)]
    rows = [["record", "place", "depth"], *([str(n), place, f"{n}.5"] for n, place in enumerate(places))]
    table = read("".join(separator.join(row) + "\n" for row in rows))
    assert table.to_dict("list") == {
        "record": [*range(120)],
        "place": places,
        "depth": [*np.arange(120) + 0.5],
    }


def test_two_stray_marks_in_one_row_join_no_cells(read):
    assert read('a\tb\tc\nx\ty\t1\n"Old mill\tpipe 5"\t2\n').iloc[1].tolist() == ['"Old mill', 'pipe 5"', 2]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_true_quotations_stay_whole(read, separator):
    random = np.random.default_rng(0)
    words = [
        "plain",
        "wet, cold",
        'a 5" pipe',
        '"so" called',
        "two\nlines",
        "a; b",
        "one, two\nthree, four",
        "x\ty",
    ]
    table = pd.DataFrame(random.choice(words, (300, 3)), columns=[*"abc"]).assign(n=range(300))
    for quoting in (0, 1):
        pd.testing.assert_frame_equal(read(table.to_csv(index=False, sep=separator, quoting=quoting)), table)


def test_one_message_names_every_unclear_column(read):
    text = "a,b,c,note,note\n1,1,01/02/2024,x,y\n2,ND,03/04/2024,x,y\nlost,3,03/04/2024,x,y\n"
    with pytest.raises(ValueError, match=r"(?s)'a'.*'lost'.*'b'.*'ND'.*'c'.*date_order=.*duplicate"):
        read(text)
    with pytest.warns(UserWarning, match="is unclear"):
        table = read(text, strict=False)
    assert list(table) == ["a", "b", "c", "note", "note (2)"]
    assert table["a"].tolist() == ["1", "2", "lost"]


def test_two_digit_years_are_of_the_past_in_every_spelling(read):
    for year in (20, 45, 68, 99):
        days = [f"14/07/{year}", f"14-Jul-{year}", f"14.07.{year}", f'"July 14, {year}"']
        found = {read(f"born,n\n{day},1\n{day},2\n")["born"][0] for day in days}
        assert found == {pd.Timestamp(year + (2000 if year == 20 else 1900), 7, 14)}


@pytest.mark.parametrize("other", ["", "NA", "7", "99999999999999999999999", "-"])
def test_long_whole_numbers_stay_distinct(read, other):
    table = read(f"key,n\n9007199254740992,1\n9007199254740993,2\n{other},3\n")
    assert [*map(str, table["key"][:2])] == ["9007199254740992", "9007199254740993"]


def test_a_code_or_a_gap_far_down_a_column_is_found(read):
    rows = [f"{n},Asia,x{n}" for n in range(100, 5000)]
    rows[2001], rows[2002] = "007,NA,NA ", "8,Asia, x1\u200b"
    table = read("\n".join(["plot,region,name", *rows]))
    assert (table["plot"][2001], table["name"][2002]) == ("007", "x1")
    assert table.isna().sum().tolist() == [0, 1, 1]


def test_sizes_beside_named_kinds_are_categories(read):
    pots = [*np.arange(1, 13) / 4, "GRND", "HYDRO"] * 4
    assert read("pot,n\n" + "".join(f"{pot},1\n" for pot in pots))["pot"].tolist() == [*map(str, pots)]


@pytest.mark.parametrize(
    "members",
    [
        {"0012345-2401.csv": CLEAN.to_csv(index=False, sep="\t")},
        {"data/": "", "data/t.csv": CSV, "__MACOSX/data/._t.csv": "x", "README.txt": "About"},
        {
            "meta.xml": "",
            "verbatim.txt": "a\n1",
            "occurrence.txt": CSV,
            "multimedia.txt": "a",
            "rights.txt": "",
        },
    ],
)
def test_a_zip_with_one_table_is_that_table(tmp_path, members):
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.zip"), CLEAN)


def test_a_zip_with_two_tables_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("b.csv", CSV)
    with pytest.raises(ValueError, match=r"'a.csv', 'b.csv'"):
        read_table(tmp_path / "t.zip")


def test_qiime_directives_and_comments(read):
    table = read(
        "# about\tthis\tfile\tand\tmore\nid\tcage\tph\tdiet\tland\n"
        "#q2:missing\t\tINSDC:missing\tINSDC:missing\tno-missing\n"
        "#q2:types\tCategorical\tnumeric\t\tcategorical\n# a comment\n"
        "01\t1\t7.5\tmeat\tNA\n#02\t2\t6\tfish\tEU\n# left out\t1\n"
        "03\t10\trestricted access\tnot collected\tEU\n"
    )
    assert table.fillna(0).to_numpy().tolist() == [["01", "1", 7.5, "meat", "NA"], ["03", "10", 0, 0, "EU"]]


def test_a_plain_file_loads_no_detector(tmp_path):
    (tmp_path / "t.csv").write_text(CSV, encoding="utf-8")
    code = f"import hohkit, sys; hohkit.read_table({str(tmp_path / 't.csv')!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"pandas", "chardet", "clevercsv", "scipy"}.intersection(loaded.split()) == {"pandas"}


def test_a_first_row_with_words_among_numbers_is_no_row_of_units(read):
    assert len(read("site,a,b\nbog,lost,lost\nbog,1,2\nfen,3,4\n", strict=False)) == 3


def test_very_long_cells_and_very_large_numbers(read):
    table = read(f'shape,mass\n"{"x" * 200_000}",100000000000000000000\ny,3.5\n')
    assert (len(table["shape"][0]), table["mass"].tolist()) == (200_000, [1e20, 3.5])
