"""`--latest`, against a stand-in for the providers on loopback."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from sspkeras.cli import main
from sspkeras.sources.fetch import download
from sspkeras_edge.inference import Model
from sspkeras_edge.link import decode
from sspkeras_edge.times import DAY, now
from stand_in_providers import RELOADING, SEA_LEVEL_ANOMALY, mean_topography, providers

HERE = "--at", "12.3,179.4"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    floats = [("1", now() - 3 * DAY, 12.5, 179.5), ("2", now() - 31 * DAY, 12.5, 179.5)]
    with providers(now().astype("datetime64[D]"), floats) as server:
        monkeypatch.setenv("SSPKERAS_SERVER", server.address)
        monkeypatch.setenv("SSPKERAS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
        monkeypatch.setattr(Model, "mean_topography", mean_topography)
        monkeypatch.chdir(tmp_path)
        yield server


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def predict(*arguments):
    result = run("predict", *HERE, "--out", "a.json", *arguments)
    assert result.exit_code == 0, result.output
    return json.loads(Path("a.json").read_text()), result.stderr


def let_two_hours_pass():
    for path in Path("cache").rglob("*"):
        os.utime(path, (0, time.time() - 7200))


def test_the_newest_inputs_are_used_and_kept_for_an_hour(server):
    predict()
    assert not server.requests
    estimate, said = predict("--latest")
    assert (estimate["casts_used"], 1 <= estimate["sst_age"] < 2) == (1, True)
    assert f"Latest SST: {server.today - 2}, 2 days old\n" in said
    assert f"Latest sea level: {server.today - 2}, 2 days old\n" in said
    assert f"Latest Argo: 1 profile within 300 km, the newest of {server.today - 3}," in said
    assert not [request for request in server.requests if "avhrr" in request][4:]

    server.requests.clear()
    line = "--from", "12.3,179.4", "--to", "12.6,179.6"
    assert "1 profile within" in run("section", *line, "--latest", "--out", "a.nc").stderr
    packed = run("pack", *HERE, "--latest", "--out", "a.sbd")
    assert (packed.exit_code, server.requests) == (0, [])
    packet = decode(Path("a.sbd").read_bytes())
    assert [period.start for period in packet.header.periods] == [server.today - 2] * 2
    assert np.nanmean(packet.values[1]) == pytest.approx(1.1 + SEA_LEVEL_ANOMALY, abs=0.01)

    north, east = map(float, HERE[1].split(","))
    line = "--from", HERE[1], "--to", f"{north + 0.05},{east}", "--bottom-depth", "900"
    section = run("section", *line, "--latest", "--out", "a.in").stderr
    assert "SST field used" in section and "casts used" in section

    let_two_hours_pass()
    server.down = {"/": (503, b"")}
    later, said = predict("--latest")
    assert said.count("since 127.0.0.1 answered 503") == 3
    np.testing.assert_allclose(later["sound_speed"], estimate["sound_speed"], atol=0.02)


def test_what_is_down_is_done_without_and_a_refusal_is_respected(server):
    server.down = {"Oisst": RELOADING, "/access/": (503, b""), "ArgoFloats": (403, b"")}
    estimate, said = predict("--latest")
    assert (estimate["casts_used"], 1 <= estimate["sst_age"] < 2) == (0, True)
    assert "Latest Argo: none for this place, since 127.0.0.1 answered 403" in said
    server.requests.clear()
    predict("--latest")
    assert not server.requests


def test_with_nothing_to_be_had_predict_answers_and_pack_refuses(server):
    server.down = {"/": (500, b"")}
    estimate, said = predict("--latest")
    assert (estimate["status"], said.count("none for this place")) == ("climatology", 3)
    assert "no SST" in run("pack", *HERE, "--latest").stderr.splitlines()[-1]
    assert "--sst, --casts or --latest" in run("pack", *HERE).stderr


def test_a_given_sst_is_kept_and_a_long_span_refused(server):
    assert predict("--latest", "--sst", "28")[0]["sst_age"] == 0
    assert not [request for request in server.requests if "isst" in request]
    span = "--time", "2020-01-01", "--until", "2021-01-01"
    assert "up to 92 days" in run("predict", "--box", "1,2,3,4", *span, "--latest").stderr
