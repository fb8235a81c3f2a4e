"""The metadata stays with its samples, whatever is done to the frame."""

import pickle

import numpy as np
import pandas as pd
import pytest

from hohkit import read_abundance


def in_place(method, *args, **options):
    def change(taxa):
        getattr(taxa, method)(*args, inplace=True, **options)
        return taxa

    return change


CHANGES = {
    "mask": lambda taxa: taxa[taxa.metadata["person"] != "p1"],
    "columns": lambda taxa: taxa[["g__A"]].iloc[::-1],
    "renumbered": lambda taxa: taxa.iloc[[4, 2, 0]].reset_index(drop=True).iloc[1:],
    "bootstrap": lambda taxa: taxa.sample(20, replace=True, random_state=0).iloc[3:9],
    "shuffled": lambda taxa: taxa.sample(frac=1, random_state=0, ignore_index=True),
    "sorted": lambda taxa: taxa.sort_values("g__B", ignore_index=True),
    "sorted in place": in_place("sort_values", "g__B", ignore_index=True),
    "queried in place": in_place("query", "g__A > 2"),
    "transformed": lambda taxa: np.abs(taxa * 1.0).drop(columns="g__B").copy(),
    "stacked": lambda taxa: pd.concat([taxa[3:], taxa[:3]], ignore_index=True),
    "widened": lambda taxa: pd.concat([taxa, taxa.metadata["person"]], axis=1)[2:],
    "joined": lambda taxa: taxa.join(taxa.metadata["person"]),
    "one group": lambda taxa: [*taxa.groupby(taxa.metadata["person"])][1][1],
    "pickled": lambda taxa: pickle.loads(pickle.dumps(taxa[1:4])),
}


@pytest.fixture(params=["named", "numbered"])
def taxa(request, tmp_path):
    table = pd.DataFrame({"g__A": np.arange(6), "g__B": 9 - np.arange(6), "sample": [*"uvwxyz"]})
    table.iloc[:, : 3 if request.param == "named" else 2].to_csv(tmp_path / "t.csv", index=False)
    metadata = pd.DataFrame({"person": [f"p{n // 2}" for n in range(6)], "visit": range(6)})
    return read_abundance(tmp_path / "t.csv", metadata, same_order=True, relative=False)


@pytest.mark.parametrize("change", CHANGES)
def test_metadata_follows_the_rows(taxa, change):
    changed = CHANGES[change](taxa)
    assert changed.metadata.index.equals(changed.index)
    assert changed.metadata["visit"].dtype.kind == "i"
    assert changed.metadata["visit"].tolist() == changed["g__A"].tolist()
    assert list(changed.taxonomy.index) == [name for name in changed if name.startswith("g__")]


def test_rows_that_are_no_samples_have_no_metadata(taxa):
    merged = taxa.merge(pd.DataFrame({"g__A": [5.0, 4.0]}), how="right")
    for other in (taxa.groupby(np.arange(6) % 2).mean(), taxa.T, taxa.describe(), merged, taxa.melt()):
        assert getattr(other, "metadata", pd.DataFrame()).columns.empty


def test_metadata_can_be_added_to(taxa):
    taxa.metadata["late"] = taxa.metadata["visit"] > 3
    assert taxa[3:].metadata["late"].tolist() == [False, True, True]
