"""Hierarchies that 0.1.0 saved keep their own reading of spellings, ticks and blank articles."""

import gzip
import pickle
from pathlib import Path

import pandas as pd

import hohkit as hk


def test_hierarchies_of_the_first_release_open_and_work():
    path = Path(__file__).with_name("saved-0.1.0.pickle.gz")
    table, hierarchies, leaves, nodes = pickle.loads(gzip.decompress(path.read_bytes()))
    for hoh, reached, expected in zip(hierarchies, leaves, nodes, strict=True):
        pd.testing.assert_frame_equal(hoh.nodes, pd.DataFrame(expected), check_dtype=False)
        assert hoh.apply(table).tolist() == pickle.loads(pickle.dumps(hoh)).apply(table).tolist() == reached
        assert f"{len(table)} tests" in hoh.report(hoh.stability(5)).findings[0]
    expert, machine, start, _ = hierarchies
    assert "North-America" in machine.nodes["label"][1]
    assert len(expert.gaps())
    assert len(hk.machine_hoh(table, start=start, n_permutations=199).nodes) > 3
    assert "Region" in str(hk.compare_hierarchies(start, machine, folds=2, repeats=1))
