"""The tables that profilers write, in miniature."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from hohkit import read_abundance
from shared_data import shared_path

CLADES = [
    ("k__B", 100, 100),
    ("k__B|g__G", 70.5, 100),
    ("k__B|g__G|s__G_a", 70.5, 100),
    ("k__B|g__H", 29.5, 0),
]
STRAINS = [*CLADES, ("k__B|g__G|s__G_a|t__SGB1", 70.5, 100)]
READS = [("d__B; g__G; s__a", 600, 9), ("d__B; g__G", 105, 1), ("d__B; g__H", 295, 0)]


def lines(pattern, rows):
    return "".join(pattern.format(*row, n=n) + "\n" for n, row in enumerate(rows))


MERGED = {
    "metaphlan 2": "ID\t1\t02\n#SampleID\tMetaphlan2_Analysis\tMetaphlan2_Analysis\n"
    + lines("{}\t{}\t{}", CLADES),
    "metaphlan 3": "#mpa_v30\nclade_name\tNCBI_tax_id\t1\t02\n" + lines("{}\t2|{n}\t{}\t{}", CLADES),
    "metaphlan 4": "#mpa_vJan21\nclade_name\t1\t02\nUNCLASSIFIED\t0\t0\n" + lines("{}\t{}\t{}", STRAINS),
    "metaphlan 3 with full tax ids": "clade_name\tNCBI_tax_id\t1\t02\n"
    + lines("{}\t2|3|4|5|6|{n}\t{}\t{}", CLADES),
    "metaphlan in gtdb names": "#mpa_vJan21\nclade_name\t1\t02\n"
    + lines("{}\t{}\t{}", [(c.replace("k__", "d__").replace("|", ";"), *v) for c, *v in CLADES])
    + "d__B;g__H;s__\t29.5\t0\n",
    "metaphlan without upper ranks": "Sample\t1\t02\n" + lines("{}\t{}\t{}", CLADES[1:]),
    "qiime 1": "# Constructed from biom file\n#OTU ID\t1\t02\ttaxonomy\n"
    + lines("{n}\t{1}.0\t{2}.0\t{0}", READS),
    "qiime 2 levels": "index,d__B;g__G,d__B;g__H,site\n1,705,295,gut\n02,10,0,skin\n",
    "lineages in csv": "taxon,1,02\n" + lines("{},{},{}", READS),
    "names last": "1,02,taxon,remark\n" + lines("{1},{2},{0},seen", READS),
    "identifiers last": "g__G,g__H,sample\n705,295,1\n10,0,02\n",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("way", MERGED)
def test_each_gives_the_same_shares(tmp_path, way):
    (tmp_path / "taxa.txt").write_text(MERGED[way])
    table = read_abundance(tmp_path / "taxa.txt", ranks="genus") / (100 if "metaphlan" in way else 1)
    assert table.to_dict() == {"g__G": {"1": 0.705, "02": 1}, "g__H": {"1": 0.295, "02": 0}}


def test_a_single_metaphlan_profile(tmp_path):
    head = "#mpa_v30\n#metaphlan a.fastq -o a.txt\n#SampleID\tMetaphlan_Analysis\n"
    names = "#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species\n"
    (tmp_path / "a.txt").write_text(head + names + lines("{}\t2|{n}\t{}\t", CLADES))
    assert read_abundance(tmp_path / "a.txt", ranks="genus").to_numpy().tolist() == [[70.5, 29.5]]


def test_each_taxon_includes_its_descendants_or_not(tmp_path):
    random = np.random.default_rng(0)
    a, b, c, d, rest = random.poisson([[400], [300], [200], [100], [9]], (5, 20))
    rows = {"g__A": a + b, "g__A;s__x": a, "g__A;s__": b, "g__C": rest, "g__C;s__y": c}
    table = pd.DataFrame(rows | {"g__D": d + rest, "g__D;s__z": d}).add_prefix("k__B;")
    table.T.add_prefix("S").to_csv(tmp_path / "t.csv")
    genera = read_abundance(tmp_path / "t.csv", ranks="genus", relative=False)
    np.testing.assert_array_equal(genera.T, [a + b, c + rest, d + rest])
    np.testing.assert_allclose(read_abundance(tmp_path / "t.csv", ranks="genus").sum(axis=1), 1)
    assert "nested=False" in genera.notes[0]
    flat = read_abundance(tmp_path / "t.csv", ranks="genus", relative=False, nested=False)
    np.testing.assert_array_equal(flat["g__A"], 2 * (a + b))


def test_reads_that_stop_at_a_genus_are_no_total_though_they_outnumber_its_species(tmp_path):
    counts = np.random.default_rng(0).poisson([[900], [10], [50]], (3, 20))
    pd.DataFrame(counts, ["k__B;g__A", "k__B;g__A;s__x", "k__B;g__C"]).add_prefix("S").to_csv(
        tmp_path / "t.csv"
    )
    genera = read_abundance(tmp_path / "t.csv", ranks="genus", relative=False)
    np.testing.assert_array_equal(genera["g__A"], counts[0] + counts[1])


def test_ranks_side_by_side_are_counted_once(tmp_path):
    (tmp_path / "t.csv").write_text("sample,f__F,g__A,g__B,s__A_x\na,100,75,25,70\nb,10,5,4,5\n")
    assert read_abundance(tmp_path / "t.csv")["g__A"].tolist() == [0.75, 0.5]


@pytest.mark.parametrize("corner", ["# Pathway", "Sample"])
def test_humann_totals_are_counted_once(tmp_path, corner):
    rows = [
        ("UNMAPPED", 50.5),
        ("P1: a|b", 0),
        ("P2: x", 151.5),
        ("P2: x|g__A.s__A_b", 100),
        ("P2: x|unclassified", 9),
    ]
    text = f"{corner}\tS1_Abundance-RPKs\tS2_Abundance-RPKs\n" + lines("{0}\t{1}\t{1}", rows)
    (tmp_path / "t.tsv").write_text(text)
    assert read_abundance(tmp_path / "t.tsv").loc["S2"].to_dict() == {
        "UNMAPPED": 0.25,
        "P1: a|b": 0,
        "P2: x": 0.75,
    }
    assert read_abundance(tmp_path / "t.tsv", ranks="none").loc["S1", "P2: x|unclassified"] == 9 / 202


KRAKEN = [
    (10, 10, "U", "unclassified"),
    (90, 10, "R", "root"),
    (80, 0, "D", "  B"),
    (60, 5, "F", "    F"),
    (55, 5, "F1", "      Sub"),
    (50, 10, "G", "        G"),
    (40, 30, "S", "          G a"),
    (10, 10, "S1", "            G a K12"),
    (20, 0, "D1", "    unplaced"),
    (20, 20, "S", "      loose sp."),
]
BRACKEN = "name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction\n"
REPORTS = {
    ".kraken2.report.txt": (
        lines(" 1.00\t{}\t{}\t{}\t{n}\t{}", KRAKEN),
        "100.00\t7\t7\tU\t0\tunclassified\n",
    ),
    "_L001.k2report": (
        lines("1.0\t{}\t{}\t9\t9\t{}\t{n}\t{}", KRAKEN),
        "100.0\t7\t7\t0\t0\tU\t0\tunclassified",
    ),
    ".bracken": (
        BRACKEN + "G a\t1\tS\t1\t39\t40\t0.4\nH b\t2\tS\t1\t59\t60\t0.6\n",
        BRACKEN + "H b\t2\tS\t1\t1\t2\t1\n",
    ),
    "_profile.txt": (
        "#SampleID\tMetaphlan2_Analysis\nk__B\t1\nk__B|g__G\t0.4\nk__B|g__G|s__G a\t0.4\n",
        "#mpa_v30\n#clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species\nUNKNOWN\t-1\t1.0\t\n",
    ),
    ".mpa": ("d__B\t100\nd__B|g__G\t50\nd__B|g__G|s__G a\t40\n", "d__B\t3\n"),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("ending", REPORTS)
def test_a_folder_of_reports_is_one_table(tmp_path, ending):
    (tmp_path / f"S1{ending}").write_text(REPORTS[ending][0])
    (tmp_path / f"S10{ending}.gz").write_bytes(gzip.compress(REPORTS[ending][1].encode()))
    (tmp_path / "samples.csv").write_text("name,age\nS10,5\nS1,6\n")
    table = read_abundance(tmp_path, tmp_path / "samples.csv", ranks="species")
    assert table["s__G a"].to_dict() == {"S1": 0.4, "S10": 0}
    assert table.metadata["age"].to_dict() == {"S1": 6, "S10": 5}


def test_kraken_clades_follow_the_indentation(tmp_path):
    (tmp_path / "a.txt").write_text(REPORTS[".kraken2.report.txt"][0])
    table = read_abundance(tmp_path / "a.txt", ranks="auto", relative=False)
    assert table.loc["a"].to_dict() == {"f__F": 60, "g__G": 50, "s__G a": 40, "s__loose sp.": 20}
    assert table.taxonomy["s__loose sp."] == "k__B|s__loose sp."


def test_a_folder_of_mixed_or_damaged_reports_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text(REPORTS[".kraken2.report.txt"][0][:-20])
    with pytest.raises(ValueError, match=r"a.txt.*cut short"):
        read_abundance(tmp_path)
    (tmp_path / "a.bracken").write_text(REPORTS[".bracken"][0])
    with pytest.raises(ValueError, match="Bracken and Kraken"):
        read_abundance(tmp_path)


def test_brackens_combined_table_gives_each_sample_once(tmp_path):
    head = "name\ttaxonomy_id\ttaxonomy_lvl\ta.bracken_num\ta.bracken_frac\tb_num\tb_frac\n"
    (tmp_path / "t.tsv").write_text(head + "G a\t1\tS\t3\t0.75\t0\t0\nH b\t2\tS\t1\t0.25\t9\t1\n")
    assert read_abundance(tmp_path / "t.tsv")["G a"].to_dict() == {"a": 0.75, "b": 0}


def test_mothur(tmp_path):
    (tmp_path / "t.shared").write_text(
        "label\tGroup\tnumOtus\tOtu1\tOtu2\t\n0.03\t01\t2\t3\t1\t\n0.03\t02\t2\t0\t1\t\n"
    )
    rows = [
        "OTU\tSize\tTaxonomy",
        "Otu1\t3\tBacteria(100);P(99);",
        "Otu2\t2\tBacteria(100);unclassified(100);",
    ]
    (tmp_path / "t.cons.taxonomy").write_text("\n".join(rows))
    table = read_abundance(tmp_path / "t.shared", taxonomy=tmp_path / "t.cons.taxonomy", ranks="phylum")
    assert table.to_dict() == {"p__P": {"01": 0.75, "02": 0}}


def biom_table(values=((3, 0), (1, 1))):
    import biom

    lineages = [{"taxonomy": ["Bacteria", "", "C"]}, {"taxonomy": ["Bacteria", "P", ""]}]
    samples = [{"age": "31", "cage_id": "007"}, {"age": "NA", "cage_id": "7"}]
    return biom.Table(np.array(values, float), ["x", "y"], ["a", "b"], lineages, samples)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["json.biom", "json.biom.gz", "hdf5.biom", "hdf5.biom.gz", "hdf5.qza"])
def test_biom_in_each_wrapping(tmp_path, name):
    import h5py

    with h5py.File(tmp_path / "plain", "w") as file:
        biom_table().to_hdf5(file, "test")
    text = biom_table().to_json("test").replace('"", "C"', 'null, "C"')
    raw = (tmp_path / "plain").read_bytes() if "hdf5" in name else text.encode()
    (tmp_path / name).write_bytes(gzip.compress(raw) if name.endswith("gz") else raw)
    if name.endswith("qza"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member in ("VERSION", "provenance/action/barcodes.tsv", "data/feature-table.biom"):
                archive.writestr(f"uuid/{member}", raw)
    table = read_abundance(tmp_path / name, ranks="class")
    assert table.to_dict() == {"c__C": {"a": 0.75, "b": 0}}
    assert table.metadata.fillna(0).to_dict("list") == {"age": [31, 0], "cage_id": ["007", "7"]}


@pytest.mark.parametrize(("value", "shown"), [(-2, "-2"), (float("nan"), "missing"), (None, "missing")])
def test_biom_values_are_checked(tmp_path, value, shown):
    content = json.loads(biom_table().to_json("test"))
    content["data"][1][2] = value
    (tmp_path / "t.biom").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"'y' in sample 'a' is {shown}"):
        read_abundance(tmp_path / "t.biom")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["merged_abundance_table.txt", "metaphlan_taxonomic_profiles.tsv.gz"])
def test_real_genera_are_the_files_own(name):
    path = shared_path(f"data/profilers/{name}")
    raw = pd.read_csv(path, sep="\t", comment="#", index_col=0).select_dtypes("number")
    listed = raw[raw.index.str.contains(r"g__[^|]*$")].rename(index=lambda lineage: lineage.split("|")[-1])
    genera = read_abundance(path, ranks="genus")
    np.testing.assert_array_equal(genera[listed.index], listed.T)
    assert genera.sum(axis=1).max() < 100.01
