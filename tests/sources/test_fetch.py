"""`init` and `fetch`, against a stand-in for the providers on loopback."""

import os
import re
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from made_up_sea import DEPTH, sst
from sspkeras.cli import main
from sspkeras.config import load_config
from sspkeras.sources import open_surface, read_profiles
from sspkeras.sources.fetch import download
from sspkeras.sources.fetch import fetcher as fetching
from sspkeras.sources.fetch.providers import Request
from sspkeras_edge.inference import Model
from stand_in_providers import (
    NO_ROWS,
    RELOADING,
    TOO_MUCH,
    erddap_error,
    mean_topography,
    providers,
)

TODAY = np.datetime64("2023-06-20")
FLOATS = [
    ("1", np.datetime64("2023-01-31T23:00"), 11.2, 179.5),
    ("2", np.datetime64("2023-02-03T00:00"), 12.5, -179.5),
    ("3", np.datetime64("2023-02-03T00:00"), 40.0, -179.5),
]


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with providers(TODAY, FLOATS) as server:
        monkeypatch.setenv("SSPKERAS_SERVER", server.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
        monkeypatch.setattr(fetching, "now", lambda: server.today)
        monkeypatch.setattr(Model, "mean_topography", mean_topography)
        monkeypatch.chdir(tmp_path)
        yield server


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def configure(years="2023-01-01, 2023-02-28", box="10,13,178,-178"):
    assert run("init", "--box", box, "--years", "2023", "--force").exit_code == 0
    path = Path("sspkeras.yaml")
    path.write_text(path.read_text().replace("2023, 2023", years))


def names(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def a_week(box):
    configure("2023-01-29, 2023-02-04", box)
    return np.arange("2023-01-29", "2023-02-05", dtype="datetime64[D]")


def days_held(folder):
    """Before the latest day, which comes too."""
    return open_surface(folder, folder.replace("-", "_")).start[:-1].astype("M8[D]").tolist()


def asked(server, part):
    return sum(part in request for request in server.requests)


def test_init_writes_a_config_whose_suggestions_are_valid_too():
    assert "sspkeras fetch sspkeras.yaml" in run("init", "--box", "-40,-30.5,170,-170").output
    config = load_config("sspkeras.yaml")
    assert (config.box, config.start_from) == ((-40, -30.5, 170, -170), "global")
    assert config.sea_level == ["sea-level"]
    assert config.years[1] - config.years[0] == 4
    opened = re.sub(r"(?m)^# (?= *[a-z_]+:)", "", Path("sspkeras.yaml").read_text())
    Path("all.yaml").write_text(opened)
    assert load_config("all.yaml").cast_position == (-35.25, -180)
    for box, years in (("1,2,3,4", "2005,2010"), ("33,38,15,25", "2020")):
        run("init", "--box", box, "--years", years, "--force")
        assert not load_config("sspkeras.yaml").sea_level


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--box", "1,2,3,4"], "exists"),
        (["--box", "5,2,3,4", "--force"], "north of its north"),
        (["--box", "1,2,3,3", "--force"], "has no area"),
        (["--box", "1,2,3,4", "--years", "2024,2020", "--force"], "FIRST,LAST"),
    ],
)
def test_init_refuses_and_keeps_what_is_there(arguments, message):
    Path("sspkeras.yaml").write_text("mine")
    result = run("init", *arguments)
    assert result.exit_code == 1
    assert message in result.output
    assert Path("sspkeras.yaml").read_text() == "mine"


def test_what_is_fetched_across_the_date_line_reads_and_matches(server):
    configure()
    assert run("fetch", "sspkeras.yaml").exit_code == 0
    config = load_config("sspkeras.yaml")
    profiles = read_profiles(config.paths("profiles"), depth=DEPTH)
    assert sorted(profiles.platform.values) == ["1", "2"]
    archive = open_surface(config.paths("sst"), "sst")
    found = archive.stencils([11.2], [179.5], np.array(["2023-01-31T23"], "datetime64[s]"))
    expected = sst(np.arange(9.5, 14)[:, None], np.arange(177.5, 182), 30)
    np.testing.assert_allclose(found.values[0], expected, atol=1e-4)
    assert (len(archive.start), archive.start[-1]) == (60, TODAY - 2)
    assert len(days_held("sea-level")) == 59

    server.requests.clear()
    assert "argo: 2 already there, 2 with no data" in run("fetch", "sspkeras.yaml").output
    assert not asked(server, ".nc?")


def test_recent_months_come_as_daily_files_and_are_asked_for_again(server):
    configure("2023-06-01, 2023-12-31")
    assert "the server has nothing for this box" in run("fetch", "sspkeras.yaml").output
    assert ["preliminary" in name for name in names("sst")] == [True] * 13 + [False] * 2
    for record in Path("argo").iterdir():
        os.utime(record, (0, TODAY.astype("datetime64[s]").astype(int)))
    server.today += 3
    server.requests.clear()
    run("fetch", "sspkeras.yaml")
    preliminary = [name[-19:-15] for name in names("sst") if "preliminary" in name]
    assert preliminary == [f"06{day:02}" for day in range(9, 22)]
    assert asked(server, "ArgoFloats") == 2


def test_a_final_file_replaces_the_preliminary_one(server):
    assert "of 2023-06-18" in run("fetch", "--latest").output
    server.today += 14
    assert "1 made final" in run("fetch", "--latest").output
    assert names("sst") == [
        "oisst-avhrr-v02r01.20230618.nc",
        "oisst-avhrr-v02r01.20230702_preliminary.nc",
    ]
    assert names("sea-level")[-1] == "sla_90S90N180W180E_2023-07_daily_02-02.nc"


def fetch_a_day(server, *faults, timeout=5):
    server.faults += faults
    url = f"{os.environ['SSPKERAS_SERVER']}/202301/oisst-avhrr-v02r01.20230102.nc"
    downloader = download.Downloader(download.PATIENT._replace(timeout=(5, timeout)))
    return downloader.download(Request("oisst-files", url), Path("day.nc"))


FAULTS = {
    "sent a reply that was cut off": "cut",
    "not a whole NetCDF file 4 times": "cut, with no length",
    "not a whole NetCDF file": (200, b"<html>Down for maintenance</html>"),
    "sent an empty reply": (200, b""),
    "answered 408 Another request": erddap_error(408, "Another request is running"),
    "answered 503": (503, b""),
    "answered 429": (429, b"", "0"),
    "didn't answer in time": "silent",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_retried_a_few_times_and_never_saved(server, message):
    Path("day.nc").write_text("old")
    with pytest.raises(download.DownloadError, match=message):
        fetch_a_day(
            server, *[FAULTS[message]] * 4, timeout=0.1 if FAULTS[message] == "silent" else 5
        )
    assert (names("."), Path("day.nc").read_text(), len(server.requests)) == (["day.nc"], "old", 4)
    assert fetch_a_day(server, FAULTS[message])
    assert open_surface("day.nc", "sst").start[0] == np.datetime64("2023-01-02")


def test_a_busy_server_gets_the_pause_it_asks_for(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    assert fetch_a_day(server, (429, b"", "7"))
    assert max(pauses) == 7
    with pytest.raises(download.DownloadError, match="come back in 60 minutes"):
        fetch_a_day(server, (429, b"", "3600"))


def test_a_dataset_that_is_reloading_is_waited_for(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 2)
    monkeypatch.setattr(time, "sleep", pauses.append)
    assert fetch_a_day(server, *[RELOADING] * 6)
    assert sum(pauses) > 120


@pytest.mark.parametrize("reply", [TOO_MUCH, (502, b"Proxy Error")])
def test_a_request_that_is_too_large_is_halved_and_not_repeated(server, reply):
    a_week(box="10,13,170,179.9")
    server.most_days, server.most_degrees, server.too_much = 20, 6, reply
    assert run("fetch", "sspkeras.yaml").exit_code == 0
    assert read_profiles("argo", depth=DEPTH).platform.values.tolist() == ["1"]
    server.requests.clear()
    assert run("fetch", "sspkeras.yaml").exit_code == 0
    assert not asked(server, ".nc?")

    server.most_days, week = 2, a_week(box="20,21,20,21")
    Path("sspkeras.yaml").write_text(Path("sspkeras.yaml").read_text().replace(": sst", ": b"))
    server.down = {"Argo": NO_ROWS}
    run("fetch", "sspkeras.yaml")
    assert len(names("b")) == 5
    assert open_surface("b", "sst").start[:-1].astype("M8[D]").tolist() == week.tolist()


def test_a_gap_is_filled_from_elsewhere_or_fails_until_it_closes(server):
    week = a_week(box="10,13,172,179.9")
    server.gaps = {"Oisst21": week[2:6], "/access/": week[3:5], "/data/v2.1": week[4:5]}
    server.gaps |= {"BLENDED": week[1:3], "nesdis": week[2:3]}
    result = run("fetch", "sspkeras.yaml")
    assert result.exit_code == 1
    assert "OISST days: days are missing, from 2023-02-02: no server has them" in result.output
    assert days_held("sst") == np.delete(week, 4).tolist()
    assert "sea-level: 6 downloaded, 1 with no data" in result.output
    server.gaps.clear()
    server.requests.clear()
    assert run("fetch", "sspkeras.yaml").exit_code == 0
    assert days_held("sst") == days_held("sea-level") == week.tolist()
    assert asked(server, "?sst") == asked(server, "?sla") == 2  # either side of the date line


def test_servers_that_refuse_us_are_left_alone_for_daily_files(server):
    week = a_week(box="10,13,172,179.9")
    server.down = {"/erddap/": (403, b"blacklisted"), "/access/": (503, b"")}
    result = run("fetch", "sspkeras.yaml")
    assert asked(server, "/erddap/") == 3
    assert days_held("sst") == week.tolist()
    assert len(read_profiles("argo", depth=DEPTH).profile) == 3
    assert result.exit_code == 1
    assert (
        "Sea level days: days are missing, from 2023-01-29: 127.0.0.1 answered 403" in result.output
    )


def test_a_damaged_file_is_replaced_and_the_users_sea_level_left_alone(server):
    week = a_week(box="10,13,172,179.9")
    Path("sea-level").mkdir()
    Path("sea-level/duacs.nc").touch()
    Path("sst").mkdir()
    Path("sst/oisst_7N17N169E180E_2023-02.nc").write_text("cut")
    assert "files of your own" in run("fetch", "sspkeras.yaml").output
    assert (days_held("sst"), names("sea-level")) == (week.tolist(), ["duacs.nc"])


def test_the_globe_comes_as_daily_files(server):
    configure("2023-01-31, 2023-01-31", "-90,90,-180,180")
    Path("sspkeras.yaml").write_text(Path("sspkeras.yaml").read_text().replace("\nsea_l", "\n#"))
    assert run("fetch", "sspkeras.yaml").exit_code == 0
    assert (asked(server, "/erddap/"), len(names("argo")), len(names("sst"))) == (0, 3, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("sst: sst", "sst: sst/*.nc"), "must name a folder"),
        (("years: [", "# ["), "needs a config with `box` and `years`"),
        (("2023-01-01, 2023-02-28", "1950, 1960"), "OISST runs from 1981-09-01"),
    ],
)
def test_a_config_that_cannot_be_fetched_is_refused_first(server, change, message):
    configure()
    Path("sspkeras.yaml").write_text(Path("sspkeras.yaml").read_text().replace(*change))
    result = run("fetch", "sspkeras.yaml")
    assert (result.exit_code, server.requests) == (1, [])
    assert message in result.output


def test_whole_real_files_are_fetched_and_match(server, formats):
    for day in ("20230102", "20230103"):
        server.samples[f"indian_ocean/2023/01/{day}_prof.nc"] = formats / f"argo/{day}_prof.nc"
        server.samples[f"{day}.nc"] = formats / f"oisst/oisst-avhrr-v02r01.{day}.nc"
    configure("2023-01-02, 2023-01-03", box="-40,0,50,90")
    assert run("fetch", "sspkeras.yaml", "--whole-files").exit_code == 0
    assert names("argo") == ["indian_20230102_prof.nc", "indian_20230103_prof.nc"]
    profiles = read_profiles("argo", depth=DEPTH)
    found = open_surface("sst", "sst").stencils(
        profiles.latitude, profiles.longitude, profiles.time
    )
    assert found.usable.all()
    assert (found.age < 0).all()
