import pickle

import numpy as np
import pandas as pd
import pytest

from hohkit import read_abundance
from hohkit._taxonomy import lineages_of, parse_lineage, short_name
from shared_data import shared_path, shared_table

LINEAGES = ["k__B;f__F;g__G;s__G_a", "k__B;f__F;g__G;s__", "k__B;f__F;g__H;s__H_b"]
COUNTS = pd.DataFrame({"007": [6, 2, 2], "010": [0, 5, 15]}, index=LINEAGES)
GENERA = pd.DataFrame({"g__G": [0.8, 0.25], "g__H": [0.2, 0.75]}, pd.Index(["007", "010"], name="sample"))
QIIME = COUNTS.assign(taxonomy=LINEAGES).set_axis(["a", "b", "c"]).rename_axis("#OTU ID")
SAVED = {
    "rows": COUNTS.to_csv(),
    "columns": COUNTS.T.rename_axis("sample_id").to_csv(),
    "qiime": "# Constructed from biom file\n" + QIIME.to_csv(sep="\t"),
    "rank columns": COUNTS.assign(Family="F", Genus=["G", "G", "H"]).set_axis(["a", "b", "c"]).to_csv(),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="taxa.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize("way", SAVED)
def test_each_layout_gives_the_same_genera(saved, way):
    table = read_abundance(saved(SAVED[way]), ranks="genus")
    pd.testing.assert_frame_equal(pd.DataFrame(table), GENERA)
    assert pickle.loads(pickle.dumps(table)).taxonomy["g__H"].endswith("f__F|g__H")


def test_biom(saved):
    import biom

    lineages = [{"taxonomy": lineage.split(";")} for lineage in LINEAGES]
    text = biom.Table(COUNTS.to_numpy(), list("abc"), list(COUNTS), lineages).to_json("test")
    table = read_abundance(saved(text, "taxa.biom"), ranks="genus")
    pd.testing.assert_frame_equal(pd.DataFrame(table), GENERA)


def test_metaphlan_ancestors_are_not_counted_twice(saved):
    path = saved(
        "#mpa_v30\nclade_name\tNCBI_tax_id\tA\tB\nk__B\t2\t100.0\t100.0\nk__B|g__G\t2|5\t70.5\t100.0\n"
        "k__B|g__G|s__G_a\t2|5|7\t60.5\t100.0\nk__B|g__H\t2|6\t29.5\t0.0\n"
    )
    table = read_abundance(path, ranks=["genus", "species"])
    assert table.loc["A"].to_dict() == {"g__G": 70.5, "g__H": 29.5, "s__G_a": 60.5}
    assert list(read_abundance(path, ranks="genus", min_prevalence=0.6)) == ["g__G"]


def test_metadata_joins_by_identifier_and_only_named_columns_are_predictors(saved):
    metadata = saved("age,id,status\n30,010,ill\n50,011,ill\n40,007,well\n", "samples.csv")
    with pytest.warns(UserWarning, match="without abundances: '011'"):
        table = read_abundance(saved(SAVED["rows"]), metadata, columns="age", ranks="genus")
    assert list(table) == ["age", "g__G", "g__H"]
    assert table.metadata["status"].to_dict() == {"007": "well", "010": "ill"}
    with pytest.warns(UserWarning, match="without metadata: '007'"):
        table = read_abundance(saved(SAVED["rows"]), pd.DataFrame({"id": ["010"], "age": [3]}), ranks="genus")
    assert table.to_numpy().tolist() == [[0.25, 0.75]]


def test_the_options_that_a_message_names_reach_the_metadata(saved):
    metadata = saved("id;mass;ward\n007;1.200;01\n010;35;02\n", "samples.csv")
    with pytest.raises(ValueError, match="--decimal"):
        read_abundance(saved(SAVED["rows"]), metadata)
    table = read_abundance(saved(SAVED["rows"]), metadata, decimal=",", text="ward")
    assert table.metadata.loc["007"].tolist() == [1200, "01"]


@pytest.mark.parametrize(
    ("taxa", "metadata", "cause"),
    [
        (SAVED["rows"], "id,age\n007,1\n007,2\n010,3\n", "duplicate rows for the samples '007'"),
        (SAVED["rows"], "id,age\nx,1\ny,2\n", "No sample matches"),
        ("g__A,g__B\n1,2\n3,4\n", "age,sex\n50,f\n60,m\n", "--same-order"),
        ("name,a,b\nx,1,2\ny,3,4\n", None, "--taxa-in"),
        ("taxon,a,b\nx,1,-2\ny,3,4\n", None, "'x' in sample 'b' is -2"),
    ],
)
def test_what_cannot_be_settled_is_named(saved, taxa, metadata, cause):
    with pytest.raises(ValueError, match=cause):
        read_abundance(saved(taxa), metadata and saved(metadata, "samples.csv"))


def test_raw_cirrhosis_files_give_the_families_of_a_plain_sum():
    folder = shared_path("data/cirrhosis")
    table = read_abundance(folder / "raw_taxatable.txt.gz", folder / "raw_mapping.txt", ranks="family")
    raw = pd.read_csv(folder / "raw_taxatable.txt.gz", sep="\t", index_col=0)
    family = raw[raw.index.str.contains("f__Veillonellaceae", na=False)]
    np.testing.assert_allclose(table["f__Veillonellaceae"], family.sum() / raw.sum())


def test_gut_families_are_not_added_to_their_own_genera():
    folder = shared_path("data/gut")
    table = read_abundance(folder / "abundance.csv.gz", taxonomy=folder / "taxonomy.csv", ranks="family")
    np.testing.assert_allclose(
        table["f__Bacteroidaceae"], shared_table("gut/abundance.csv.gz")["f__Bacteroidaceae"]
    )
    assert list(table.metadata) == ["methanogens"]


def test_short_names_and_taxonomy_frames():
    names = ["s__Veillonella_parvula", "k__B; g__Blautia; s__", "k__B;g__Blautia;s__obeum", "s_phase", 3]
    assert [short_name(name) for name in names] == [
        "Veillonella parvula",
        "Blautia (genus)",
        "Blautia obeum",
        "s_phase",
        "3",
    ]
    frame = pd.DataFrame({"feature": ["x"], "lineage": [LINEAGES[0]]})
    assert lineages_of(frame) == {"x": parse_lineage(LINEAGES[0])}
