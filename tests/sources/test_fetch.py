"""`init` and `fetch`, against a stand-in for the providers on loopback."""

import os
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from click.testing import CliRunner

from made_up_sea import DEPTH, argo_rows, sst, sst_field
from sspkeras.cli import main
from sspkeras.config import load_config
from sspkeras.sources import open_surface, read_profiles
from sspkeras.sources.fetch import download
from sspkeras.sources.fetch import fetcher as fetching

TODAY = np.datetime64("2023-06-20")
FLOATS = [
    ("1", np.datetime64("2023-01-31T23:00"), 11.2, 179.5),
    ("2", np.datetime64("2023-02-03T00:00"), 12.5, -179.5),
    ("3", np.datetime64("2023-02-03T00:00"), 40.0, -179.5),
]
NO_ROWS = b'Error {\n code=404;\n message="Not Found: Your query produced no matching results.";\n}'


def netcdf(dataset):
    return bytes(dataset.to_netcdf(engine="scipy"))


def day_number(day):
    return int((np.datetime64(day) - np.datetime64("2023-01-01")).astype(int))


class Provider(BaseHTTPRequestHandler):
    """Answers as the real servers are described to, after playing out any planned faults."""

    def do_GET(self):
        request = unquote(self.path)
        self.server.requests.append(request)
        status, body = self.answer(request)
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "silent":
            self.server.finished.wait(1)
            return
        if isinstance(fault, tuple):
            status, body = fault[:2]
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", fault[2])
        if fault != "cut, with no length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-300] if fault in ("cut", "cut, with no length") else body)

    def answer(self, request):
        for ending, path in self.server.samples.items():
            if request.endswith(ending):
                return 200, path.read_bytes()
        if "/griddap/" in request:
            (first, last), _, north, east = re.findall(r"\[\((.+?)\):1:\((.+?)\)\]", request)
            edges = [(float(low) - 0.125, float(high) + 0.125) for low, high in (north, east)]
            if not -180 <= edges[1][0] < edges[1][1] <= 180:
                return 404, NO_ROWS
            days = range(day_number(first[:10]), day_number(last[:10]) + 1)
            return 200, netcdf(sst_field(days, 0.25, *edges))
        if "/tabledap/" in request:
            columns = request.partition("?")[2].partition("&")[0].split(",")
            start, end, *box = re.findall(r"[<>]=?([^&Z]+)", request)
            south, north, west, east = map(float, box)
            inside = [
                (name, moment, latitude, longitude)
                for name, moment, latitude, longitude in FLOATS
                if np.datetime64(start) <= moment < np.datetime64(end)
                if south <= latitude <= north and west <= longitude <= east
            ]
            return (200, netcdf(argo_rows(inside)[columns])) if inside else (404, NO_ROWS)
        if daily := re.search(
            r"/(\d{4})(\d\d)/oisst-avhrr-v02r01\.\1\2(\d\d)(_prel.*)?\.nc", request
        ):
            day = np.datetime64("-".join(daily.groups()[:3]))
            age = (self.server.today - day).astype(int)
            if 2 <= age < 15 if daily[4] else age >= 15:
                return 200, netcdf(sst_field([day_number(day)], 1))
        return 404, b"<html>Not Found</html>"

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests, server.faults, server.samples, server.today = [], [], {}, TODAY
        server.finished = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SSPKERAS_SERVER", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
        monkeypatch.setattr(fetching, "now", lambda: server.today)
        monkeypatch.chdir(tmp_path)
        yield server
        server.finished.set()
        server.shutdown()


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def configure(years="2023-01-01, 2023-02-28", box="10,13,178,-178"):
    assert run("init", "--box", box, "--years", "2023", "--force").exit_code == 0
    path = Path("sspkeras.yaml")
    path.write_text(path.read_text().replace("2023, 2023", years))


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir() if path.suffix != ".absent")


def test_init_writes_a_config_whose_suggestions_are_valid_too():
    assert "sspkeras fetch sspkeras.yaml" in run("init", "--box", "-40,-30.5,170,-170").output
    config = load_config("sspkeras.yaml")
    assert (config.box, config.start_from) == ((-40, -30.5, 170, -170), "global")
    assert config.years[1] - config.years[0] == 4
    opened = re.sub(r"(?m)^# (?= *[a-z_]+:)", "", Path("sspkeras.yaml").read_text())
    Path("all.yaml").write_text(opened)
    assert load_config("all.yaml").cast_position == (-35.25, -180)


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

    server.requests.clear()
    assert "argo: 2 already there, 2 with no data" in run("fetch", "sspkeras.yaml").output
    assert not [request for request in server.requests if "erddap" in request]


def test_recent_months_come_as_daily_files_and_are_asked_for_again(server):
    configure("2023-06-01, 2023-12-31")
    assert "the server has nothing for this box" in run("fetch", "sspkeras.yaml").output
    assert ["preliminary" in name for name in names("sst")] == [False] * 5 + [True] * 13
    for record in Path("argo").iterdir():
        os.utime(record, (0, TODAY.astype("datetime64[s]").astype(int)))
    server.today += 3
    server.requests.clear()
    run("fetch", "sspkeras.yaml")
    assert ["preliminary" in name for name in names("sst")] == [False] * 8 + [True] * 13
    assert sum("ArgoFloats" in request for request in server.requests) == 2


def test_a_final_file_replaces_the_preliminary_one(server):
    assert "of 2023-06-18" in run("fetch", "--latest").output
    server.today += 14
    assert "1 made final" in run("fetch", "--latest").output
    assert names("sst") == [
        "oisst-avhrr-v02r01.20230618.nc",
        "oisst-avhrr-v02r01.20230702_preliminary.nc",
    ]


def fetch_a_day(server, *faults):
    server.faults += faults
    url = f"{os.environ['SSPKERAS_SERVER']}/202301/oisst-avhrr-v02r01.20230102.nc"
    return download.Downloader().download(url, Path("day.nc"))


FAULTS = {
    "sent a reply that was cut off": "cut",
    "not a whole NetCDF file 4 times": "cut, with no length",
    "not a whole NetCDF file": (200, b"<html>Down for maintenance</html>"),
    "sent an empty reply": (200, b""),
    "answered 503": (503, b""),
    "answered 429": (429, b"", "0"),
    "didn't answer in time": "silent",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_retried_a_few_times_and_never_saved(server, monkeypatch, message):
    if FAULTS[message] == "silent":
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", (5, 0.2))
    Path("day.nc").write_text("old")
    with pytest.raises(download.DownloadError, match=message):
        fetch_a_day(server, *[FAULTS[message]] * 4)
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


def test_a_failed_run_says_so_and_the_next_fetches_only_the_rest(server):
    configure()
    unknown = (
        404,
        b'Error { code=404; message="Not Found: Currently unknown datasetID=ArgoFloats"; }',
    )
    server.faults += [None, unknown, unknown, unknown]
    result = run("fetch", "sspkeras.yaml")
    assert result.exit_code == 1
    assert result.output.endswith("unknown datasetID=ArgoFloats; run fetch again to go on\n")
    Path("argo/.argo_10N14N180W177W_2023-02.1.partial.nc").touch()
    server.requests.clear()
    assert run("fetch", "sspkeras.yaml").exit_code == 0
    assert sum("erddap" in request for request in server.requests) == 3
    assert names("argo") == ["argo_10N14N178E180E_2023-01.nc", "argo_10N14N180W177W_2023-02.nc"]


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
