import pickle

import numpy as np
import pandas as pd
import pytest

from hohkit import read_abundance
from hohkit._data.taxonomy import lineage_text, lineages_of, parse_lineage, short_name
from shared_data import shared_path, shared_table

LINEAGES = ["k__B;f__F;g__G;s__G_a", "k__B;f__F;g__G;s__", "k__B;f__F;g__H;s__H_b"]
COUNTS = pd.DataFrame({"007": [6, 2, 2], "010": [0, 5, 15]}, index=LINEAGES)
GENERA = pd.DataFrame({"g__G": [0.8, 0.25], "g__H": [0.2, 0.75]}, pd.Index(["007", "010"], name="sample"))
QIIME = COUNTS.assign(taxonomy=LINEAGES).set_axis(["a", "b", "c"]).rename_axis("#OTU ID")
SAVED = {
    "rows": COUNTS.to_csv(),
    "columns": COUNTS.T.rename_axis("sample_id").to_csv(),
    "qiime": "# Constructed from biom file\n" + QIIME.to_csv(sep="\t"),
    "row numbers first": COUNTS.T.rename_axis("sample").reset_index().set_axis([1, 2]).to_csv(),
    "identifiers between": COUNTS.T.assign(name=COUNTS.columns)
    .iloc[:, [0, 3, 1, 2]]
    .rename(columns={"name": "run"})
    .to_csv(index=False),
    "numbered rows of taxa": COUNTS.rename_axis("name").reset_index().to_csv(),
    "through R": COUNTS.T.rename(columns=lambda name: name.replace(";", ".")).rename_axis("id").to_csv(),
    "totals": COUNTS.assign(Total=COUNTS.sum(axis=1)).to_csv() + "Total,10,20,30\n",
    "remarks": COUNTS.assign(Notes="seen", More=None).rename(columns={"More": "Notes"}).to_csv(),
    "only ranks": COUNTS.assign(Family="F", Genus=[*"GGH"]).iloc[:, [2, 3, 0, 1]].to_csv(index=False),
    "rank columns": COUNTS.assign(Family="F", Genus=["G", "G", "H"]).set_axis(["a", "b", "c"]).to_csv(),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="taxa.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.filterwarnings("ignore:Left out as no samples", "ignore:Skipped what")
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
    with pytest.raises(ValueError, match="decimal="):
        read_abundance(saved(SAVED["rows"]), metadata, columns="mass")
    with pytest.warns(UserWarning, match="'mass' is unclear"):
        assert read_abundance(saved(SAVED["rows"]), metadata).metadata["mass"].tolist() == ["1.200", "35"]
    table = read_abundance(saved(SAVED["rows"]), metadata, decimal=",", text="ward")
    assert table.metadata.loc["007"].tolist() == [1200, "01"]


@pytest.mark.parametrize(
    ("taxa", "metadata", "cause"),
    [
        (SAVED["rows"], "id,age\n007,1\n007,2\n010,3\n", "duplicate rows for the samples '007'"),
        (SAVED["rows"], "id,age\nx,1\ny,2\n", "No sample matches"),
        ("g__A,g__B\n1,2\n3,4\n", "age,sex\n50,f\n60,m\n", "same_order="),
        ("name,a,b\nx,1,2\ny,3,4\n", None, "taxa_in="),
        ("taxon,a,b\nx,1,ND\ny,3,4\n", None, "Column 'b'.*zero="),
        ("sample,g__A,g__B\nx,1,ND\ny,3,4\n", None, "Column 'g__B'.*zero="),
        ("taxon,a,b\nx,1,\ny,3,4\n", None, "'x' in sample 'b' is missing"),
        ("sample,Oak,Ash\nx,1,ND\ny,3,ND\n", None, "Column 'Ash'.*zero="),
        ("taxon,a,a\nx,1,2\ny,3,4\n", None, "duplicate"),
        ("taxon,1,2,3\nx,1,2,3\n", "cage,tag\n1,3\n2,1\n3,2\n", "'cage', 'tag'.*sample_column="),
        ("taxon,1,2\nx,1,2\n", ",sample_id\n1,B\n2,A\n", "'sample_id' holds 'B', 'A'"),
        ("label\tGroup\tnumOtus\tOtu1\n0.01\ta\t1\t3\n0.03\ta\t1\t3\n", None, "'0.01', '0.03'"),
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


@pytest.mark.parametrize(
    "spelling",
    [
        "d__Bacteria; p__Firm; c__Cl; o__Or; f__Fam; g__Gen; s__",
        "Bacteria;Firm;Cl;Or;Fam;Gen",
        "Root;Bacteria;Firm;Cl;Or;Fam;Gen;NA",
        "Bacteria|Firm|Cl|Or|Fam|Gen",
        '"Bacteria(100);"Firm"(100);Cl(98);Or(98);Fam(91);Gen(80);Gen_unclassified(80);"',
        "k__Bacteria(1.00);p__Firm(0.99);c__Cl;o__Or;f__Fam;g__Gen(0.8);__",
        "D_0__Bacteria;D_1__Firm;D_2__Cl;D_3__Or;D_4__Fam;D_5__Gen",
        "d:Bacteria(1.0000),p:Firm(0.9800),c:Cl(0.9),o:Or(0.9),f:Fam(0.9),g:Gen(0.81)",
        'Otu1;size=9;tax=d:Bacteria,p:"Firm",c:Cl,o:Or,f:Fam,g:Gen;',
        "k__Bacteria..p__Firm..c__Cl..o__Or..f__Fam..g__Gen.__",
        ["Bacteria", "Firm", "Cl", "Or", "Fam", "Gen", None],
        {
            "Genus": "g__Gen",
            "domain": "Bacteria",
            "phylum": "Firm",
            "class": "Cl",
            "order": "Or",
            "family": "Fam",
        },
        {f"Rank{n}": name for n, name in enumerate(["Bacteria", "Firm", "Cl", "Or", "Fam", "Gen", None], 1)},
    ],
)
def test_every_spelling_of_a_lineage(spelling):
    assert lineage_text(parse_lineage(spelling)) == "k__Bacteria|p__Firm|c__Cl|o__Or|f__Fam|g__Gen"


@pytest.mark.parametrize(
    "text",
    [
        "Feature ID\tTaxon\tConfidence\n1\tk__B; g__G\t0.9\n2\tk__B; g__H\t0.8\n",
        "1\tBacteria;P;C;O;F;G;\n2\tBacteria;P;C;O;F;H;\n",
        "1\td:Bacteria(1.0),g:G(0.9)\t+\td:Bacteria,g:G\n2\td:Bacteria(1.0),g:H(0.9),s:x(0.1)\t+\td:Bacteria,g:H\n",
        "Kingdom,Genus,Species,otu\nB,H,NA,2\nB,G,NA,1\n",
        ",name,Family,Genus\n2,1,F,G\n3,2,F,H\n",
    ],
)
def test_each_table_of_lineages(saved, text):
    taxa = saved("#OTU ID\ta\tb\n1\t1\t3\n2\t3\t1\n")
    table = read_abundance(taxa, taxonomy=saved(text, "lineages.txt"), ranks=["genus", "species"])
    assert table.loc["a"].to_dict() == {"g__G": 0.25, "g__H": 0.75}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("heading", ["sample_id", "tube"])
@pytest.mark.parametrize("counter", ["", "X", "No"])
def test_row_numbers_never_win_the_join(saved, heading, counter):
    taxa = saved(pd.DataFrame(1, ["g__A", "g__B"], range(1, 21)).to_csv())
    tubes = np.random.default_rng(0).permutation(np.arange(3, 23))
    samples = pd.DataFrame({counter: range(1, 21), "twice": tubes * 2, heading: tubes})
    metadata = saved(samples.to_csv(index=False), "samples.csv")
    assert read_abundance(taxa, metadata).metadata["twice"].to_dict() == {str(n): 2 * n for n in range(3, 21)}
    with pytest.raises(ValueError, match=f"same_order=True does not hold.*{heading}"):
        read_abundance(taxa, metadata, same_order=True)


def test_numbers_are_identifiers_in_any_column_that_the_metadata_repeats(saved):
    metadata = saved("age,tube\n5,2\n6,1\n7,3\n", "m.csv")
    table = read_abundance(saved("Oak,tube,Ash\n3,1,2\n1,2,4\n2,3,6\n"), metadata)
    assert (list(table), table.metadata["age"].to_dict()) == (["Oak", "Ash"], {"1": 6, "2": 5, "3": 7})


def test_same_order_holds_where_identifiers_agree_or_are_absent(saved):
    for metadata in ("id,age\n007,1\n010,2\n", "name,age\nAnn,1\nBo,2\n"):
        table = read_abundance(saved(SAVED["rows"]), saved(metadata, "m.csv"), same_order=True)
        assert table.metadata["age"].to_dict() == {"007": 1, "010": 2}


@pytest.mark.parametrize(
    ("values", "divided"),
    [
        ([[3, 1], [20, 0], [400, 400]], True),
        ([[750000.5, 249999.5], [1e6, 0], [5e5, 5e5]], True),
        ([[1, 1], [1, 0], [0, 1]], False),
        ([[75.5, 24.5], [99, 0], [50, 50]], False),
        ([[2.5e6, 1000.5], [3e5, 0], [7e4, 12]], None),
        ([[2.5e10, 1e9], [3e10, 0], [7e9, 2e8]], None),
    ],
)
def test_only_counts_become_shares_unasked(saved, values, divided):
    path = saved(pd.DataFrame(values, pd.Index([*"abc"], name="sample"), ["g__A", "g__B"]).to_csv())
    shares = values / np.sum(values, axis=1, keepdims=True)
    np.testing.assert_array_equal(read_abundance(path, relative=False), values)
    if divided is None:
        with pytest.raises(ValueError, match="relative=True"):
            read_abundance(path)
    table = read_abundance(path, relative=True if divided is None else None)
    np.testing.assert_allclose(table, values if divided is False else shares)
    assert any("divided" in note for note in table.notes) == (divided is not False)


@pytest.mark.parametrize("side", ["rows", "columns"])
@pytest.mark.parametrize("scale", ["counts", 1, 100])
@pytest.mark.parametrize("name", ["Age", "host_age (years)", "Score"])
def test_what_was_measured_on_the_host_is_no_taxon(saved, side, scale, name):
    random = np.random.default_rng(0)
    values = random.poisson(50, (30, 4)) if scale == "counts" else random.dirichlet([1] * 4, 30) * scale
    taxa = pd.DataFrame(
        values, [f"S{n}" for n in range(30)], ["Bacteroides", "Prevotella", "Blautia", "Dorea"]
    )
    measured = random.uniform(20, 110, 30).round(0 if name == "Age" else 2)
    whole = taxa.assign(**{name: measured})
    path = saved((whole if side == "columns" else whole.T).to_csv())
    with pytest.warns(UserWarning, match="not as taxa"):
        table = read_abundance(path, taxa_in=side, relative=False)
    np.testing.assert_allclose(table, taxa)
    np.testing.assert_allclose(table.metadata[name], measured)


@pytest.mark.filterwarnings("error")
def test_rare_and_dominant_taxa_stay_taxa(saved):
    random = np.random.default_rng(0)
    shares = random.dirichlet([30, 5, 0.05, 0.05, 0.05, 0.05, 0.05], 40)
    cover = random.choice([0, 0, 0.5, 1, 2, 5, 25], (40, 7))
    for values in (shares, (shares * 100).round(1), (shares * 1000).round(), cover):
        path = saved(pd.DataFrame(values, columns=[*"ABCDEFG"]).to_csv(index=False))
        assert list(read_abundance(path, taxa_in="columns")) == [*"ABCDEFG"]
