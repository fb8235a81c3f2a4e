"""The tables that profilers write, in miniature."""

import pytest

from hohkit import read_abundance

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
