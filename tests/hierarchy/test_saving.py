"""Hierarchies, their comparison and maps, saved without their rows."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import hohkit as hk


def again(result, path, table):
    """Nothing in the file names an article, or has an entry for each row."""
    hk.save(result, path)
    with zipfile.ZipFile(path) as archive:
        assert b"synthetic_article" not in archive.read("manifest.json")
        shapes = [np.load(io.BytesIO(archive.read(name))).shape for name in archive.namelist()[:-1]]
    assert all(max(shape, default=0) < len(table) / 4 for shape in shapes)
    return hk.load(path)


@pytest.mark.parametrize("kind", ["evidence", "effects"])
def test_all_but_the_rows_is_kept(request, kind, tmp_path):
    table, path = request.getfixturevalue(kind), tmp_path / "saved.hohkit"
    expert = hk.expert_hoh(table, levels=[{"attribute": "Year", "bins": 2}, "Taxon"])
    machine = hk.machine_hoh(table, n_permutations=499)
    for hoh in expert, machine:
        loaded = again(hoh, path, table)
        assert (str(loaded), loaded.methods(), loaded.notes) == (str(hoh), hoh.methods(), hoh.notes)
        for name in "nodes", "contrasts", "split_tests", "runner_ups":
            pd.testing.assert_frame_equal(getattr(loaded, name), getattr(hoh, name))
        pd.testing.assert_frame_equal(loaded.predict(table), hoh.predict(table))
        pd.testing.assert_frame_equal(loaded.gaps(), hoh.gaps())
        assert "<svg" in loaded.to_html()
        for call in loaded.studies, loaded.stability, lambda: loaded.gaps("Taxon"):  # noqa: B023
            with pytest.raises(ValueError, match="with_data=True"):
                call()
    hk.save(machine, path, with_data=True)
    assert hk.load(path).to_json() == machine.to_json()
    pd.testing.assert_frame_equal(hk.load(path).studies(1), machine.studies(1))
    comparison = hk.compare_hierarchies(expert, machine, folds=2, repeats=1)
    for result in machine.stability(5), hk.evidence_map(table, "Taxon", "Year"), comparison:
        loaded = again(result, path, table)
        assert str(loaded) == str(result)
        assert "<svg" in loaded.to_html()
        hk.save(result, path, with_data=True)
        assert hk.load(path).to_html() == result.to_html()
    assert loaded.agreement == comparison.agreement


def test_the_command_saves_what_it_found(hohkit_command, evidence, tmp_path):
    evidence.to_csv(tmp_path / "tests.csv", index=False)
    for options, kind in (
        ("--stability 5", hk.Hierarchy),
        ("--levels Taxon --compare", hk.HierarchyComparison),
    ):
        words = f"hoh tests.csv --permutations 199 --save model.hohkit {options}"
        assert hohkit_command(*words.split()).exit_code == 0
        loaded = hk.load(tmp_path / "model.hohkit")
        assert isinstance(loaded, kind)
        found = loaded.predict(evidence.set_axis(evidence.index + 7))
        assert found.index[0] == 7
        assert found.filter(like="_share").sum(axis=1).tolist() == pytest.approx([1] * len(evidence))
