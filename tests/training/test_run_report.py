import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from scored_samples import samples_of
from sspkeras.config import Config, load_config
from sspkeras.dataset.loading import read_split
from sspkeras.evaluation.cases import METHODS, Cases
from sspkeras.evaluation.report.page import render
from sspkeras.history.atlas import LATITUDES, LONGITUDES, built_in_atlas
from sspkeras.models.graph import assemble, build_core, stages
from sspkeras.models.memory import check_memory
from sspkeras.models.paper import parameter_count
from sspkeras.models.storage import load_keras
from sspkeras.training.report import write_run_report
from sspkeras.training.trained import Fitted, Trained
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.model import BUILT_IN, Model


def log(attention):
    losses = [9, 5, 4, 3, 2, 1, 2, 2, 2, 2, 2]
    same = {"loss": 1.0, "seconds": 2.0, "attention": attention}
    return [
        {"epoch": epoch, "validation_loss": loss, "validation_rmse": loss / 2} | same
        for epoch, loss in enumerate(losses)
    ]


@pytest.fixture(scope="module")
def trained():
    """The built-in model and an untrained twin, as if just fitted to a small simulated ocean."""
    config = Config(
        name="<script>alert(1)</script>",
        simulate=True,
        box=(22, 27, 160, 165),
        years=(2019, 2020),
        training={"validation_from": "2020-01-01"},
        report={"locations": [(24.5, 162.5), (23.2, 161.9), (0, 0)]},
    )
    model, atlas = load_keras(), built_in_atlas()
    fusion, _, decoder = stages(model)
    twin = Fitted(assemble(fusion, build_core(fusion, False), decoder), log(None))
    network = Fitted(model, log([1 / 16] * 16))
    return Trained(config, atlas, read_split(config, atlas), network, twin, "CPU", "float32")


def report(trained, folder):
    write_run_report(trained, folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    return json.loads((folder / "metrics.json").read_text()), page


@pytest.fixture(scope="module")
def written(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return report(trained, folder)


def test_a_grid_gets_every_rival_with_an_interval(written):
    methods = written[0]["methods"]
    assert set(methods) == set(METHODS) - {"network_without_sea_level", "start"}
    in_water = {name for name, method in methods.items() if method["needs_in_water_data"]}
    assert in_water == {"sitp_same_month", "mean_same_month"}
    assert methods["sitp_same_month"]["rmse"]["whole"] < methods["sitp"]["rmse"]["whole"]
    for name in set(methods) - {"network"}:
        excess = methods[name]["minus_network"]["0-200"]
        expected = methods[name]["rmse"]["0-200"] - methods["network"]["rmse"]["0-200"]
        assert excess["mean"] == pytest.approx(expected, abs=2e-4)
        assert excess["interval_95"][0] < excess["mean"] < excess["interval_95"][1]


def test_the_chosen_cells_are_tabulated_even_if_empty(written):
    table = written[0]["locations"]
    places = [(row["latitude"], row["longitude"], row["profiles"]) for row in table["rows"]]
    assert places == [(24.5, 162.5, 12), (23.5, 161.5, 12), (0.5, 0.5, 0)]
    errors = [row["rmse"]["atlas"]["whole"] for row in table["rows"][:2]]
    assert table["mean"]["atlas"]["whole"] == pytest.approx(np.mean(errors), abs=1e-4)


def test_training_is_recorded(written):
    training = written[0]["training"]
    assert training["attention"]["epoch"] == [1, 5, 10]
    assert len(training["attention"]["depth"]) == len(training["attention"]["share"][0])
    network, cnn = training["fits"]["network"], training["fits"]["cnn"]
    assert (network["best_epoch"], network["seconds"]) == (5, 22)
    assert cnn["parameters"] < network["parameters"]


def test_the_page_stands_alone_and_is_honest(written):
    metrics, page = written
    assert len(re.findall(r'src="data:image/png', page)) == 6
    assert not re.search(r'<script|<link|href=|src="(?!data:)|url\(', page)
    assert "&lt;script&gt;" in page
    assert metrics["verdict"]["headline"].startswith("On a simulated ocean")
    assert "also chose the epoch and calibrated the spread" in page


def test_the_page_can_be_drawn_from_the_metrics_file_alone(written):
    assert render(written[0]) == written[1]


def test_the_model_file_is_scored_when_there_is_one(trained, written, tmp_path):
    shutil.copy(BUILT_IN, tmp_path / "model.tflite")
    metrics, _ = report(replace(trained, without_attention=None), tmp_path)
    assert metrics["model"]["graph_crc32"] == Model().description["graph_crc32"]
    ours, in_keras = (m["methods"]["network"]["rmse"]["whole"] for m in (metrics, written[0]))
    assert ours == pytest.approx(in_keras, rel=0.03)


def test_the_seasonal_history_is_exactly_the_models_own_in_every_sea(trained):
    atlas, model = trained.atlas, Model()
    row, column = (index[::7] for index in np.nonzero(atlas.sea))
    time = np.datetime64("2020-01-01") + np.arange(len(row)) % 366
    speed = np.zeros((len(row), 1))
    cases = Cases.of(samples_of(speed, [0], LATITUDES[row], LONGITUDES[column], time))
    found = model.history(cases.matchups.inputs())
    _, prior = stages(trained.network.model)[0].call(cases.matchups.inputs())
    at_sea = np.isfinite(found[:, 0])
    assert at_sea.sum() > 5000
    np.testing.assert_allclose(found[at_sea], prior["history"][at_sea], atol=0.01)


def test_the_papers_config_is_refused_on_a_laptop_with_a_step_that_fits():
    config, laptop = load_config("paper"), 16 * 2**30
    assert len(config.depth.levels) == 1976
    assert parameter_count(1976) == pytest.approx(1e9, rel=0.01)
    with pytest.raises(InputError, match="would fit") as refusal:
        check_memory(config, laptop, None)
    step = int(re.search(r"step: (\d+)", str(refusal.value))[1])
    depth = config.depth.model_copy(update={"step": step})
    check_memory(config.model_copy(update={"depth": depth}), laptop, None)


def test_the_simulated_protocol_is_the_papers():
    paper, simulated = load_config("paper"), load_config("paper-simulated")
    for setting in ("box", "years", "network", "report"):
        assert getattr(simulated, setting) == getattr(paper, setting)
    first, end = (limit.astype("datetime64[M]") for limit in paper.period)
    assert (int(end - first), len(paper.report.locations)) == (66, 9)
