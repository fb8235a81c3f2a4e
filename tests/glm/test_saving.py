"""Saved species models and results hold no sites, and still work."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import hohkit as hk
from hohkit import sdm
from hohkit._cli import main

X, y = hk.datasets.make_occurrences(53, 464)
PLACES = pd.DataFrame(np.random.default_rng(0).uniform(0, 9, (len(X), 2)), columns=["lon", "lat"])


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def again(saved, **options):
    hk.save(saved, "saved.hohkit", **options)
    return hk.load("saved.hohkit")


def holds(n_rows, coordinates):
    """Whether the saved file has an array with one entry a row, or any of these numbers."""
    with zipfile.ZipFile("saved.hohkit") as archive:
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[:-1]]
        manifest = archive.read("manifest.json").decode()
    numbers = np.ravel(coordinates)
    in_arrays = any(n_rows in array.shape or np.isin(numbers, array).any() for array in arrays)
    return in_arrays or any(repr(number) in manifest for number in numbers.tolist())


def test_a_glm_needs_its_rows_only_for_a_draw():
    glm = hk.BaggedGLM(9).fit(X, y)
    bare = again(glm)
    assert not holds(len(X), PLACES)
    np.testing.assert_array_equal(bare.predict_at_prevalence(X), glm.predict_at_prevalence(X))
    pd.testing.assert_frame_equal(bare.response_curves(), glm.response_curves())
    with pytest.raises(ValueError, match="with_data=True"):
        bare.draw(0)
    np.testing.assert_array_equal(again(glm, with_data=True).draw(0), glm.draw(0))
    models = sdm.fit_species(X, pd.DataFrame({"oak": y}), n_models=9)
    pd.testing.assert_frame_equal(again(models).predict(X), models.predict(X))
    assert not holds(len(X), PLACES)


def test_an_evaluation_keeps_its_report_but_for_the_sites():
    result = sdm.evaluate(X.join(PLACES), y, groups=np.arange(len(X)) // 2, n_models=9)
    bare = again(result)
    assert not holds(len(X), PLACES)
    assert repr(bare) == repr(result)
    assert "ROC curves" in bare.to_html()
    for call in (bare.plot_sites, lambda: bare.predictions, lambda: bare.coordinates):
        with pytest.raises(ValueError, match="with_data=True"):
            call()
    pd.testing.assert_frame_equal(again(result, with_data=True).predictions, result.predictions)
    assert holds(len(X), PLACES)


def test_a_table_of_sites_says_that_it_loses_them(landscape):
    sites = sdm.site_table(landscape.records, landscape.folder, n_background=311)
    with pytest.warns(UserWarning, match="with_data=True"):
        assert repr(again(sites)) == repr(sites)
    assert not holds(len(sites.X), sites.coordinates)
    pd.testing.assert_frame_equal(again(sites, with_data=True).X, sites.X)


@pytest.mark.parametrize("model", ["best", "glm", "forest"])
def test_the_command_saves_the_model_that_it_mapped(landscape, model):
    import rasterio

    pd.concat([landscape.records, landscape.records[:3]]).to_csv("records.csv", index=False)
    line = "sdm records.csv --layers layers --models 9 --n-background 311 --map a.tif --save saved.hohkit"
    assert CliRunner().invoke(main, [*line.split(), "--map-model", model]).exit_code == 0
    sites = sdm.site_table(landscape.records, "layers", n_background=311)
    assert not holds(len(sites.X), pd.concat([landscape.records, sites.coordinates[sites.y == 1]]))
    loaded = hk.load("saved.hohkit")
    sdm.predict_map(loaded.model, "layers", "b.tif")
    with rasterio.open("a.tif") as first, rasterio.open("b.tif") as second:
        np.testing.assert_array_equal(first.read(), second.read())
        mapped = [cell[0] for cell in first.sample(sites.coordinates.to_numpy())]
    np.testing.assert_allclose(loaded.model.predict_proba(sites.X)[:, 1], mapped, rtol=1e-6)
    assert "Suitability" in loaded.to_html()
