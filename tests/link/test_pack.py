import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

from link_samples import KEY, at_day, global_sst
from sspkeras.cli import main
from sspkeras.link import fit_packet, pack, send_rockblock
from sspkeras_edge.errors import InputError
from sspkeras_edge.link.packet import decode, read_message
from sspkeras_edge.store.inbox import Inbox
from sspkeras_edge.times import DAY

SST = global_sst(days=3)
IMEI = "300434065264590"


@pytest.mark.parametrize(
    "position", [(-20.3, 80.4), (0, 180), (10, -179.9), (5, 359.5), (90, 0), (-90, 12), (72, -40)]
)
def test_a_vehicle_sees_the_cells_that_the_shore_sees(tmp_path, position):
    packed = fit_packet(*position, at_day(1.5), sst=SST)
    assert len(packed.content) <= 50 and packed.errors[0] <= 0.1
    Inbox(tmp_path).receive(packed.content)
    grid, _ = Inbox(tmp_path).surface_at(*position, at_day(1.5))
    point = [np.array([value]) for value in (*position, at_day(1.5))]
    found, sent = grid.stencils(*point), SST.stencils(*point)
    np.testing.assert_allclose(found.values, sent.values, atol=packed.packet.header.step / 1999)
    assert (found.age, found.period) == (sent.age, sent.period)


@pytest.mark.parametrize("size", [50, 270])
def test_the_default_square_is_the_largest_within_the_target(size):
    side = fit_packet(-20, 80, at_day(0), sst=SST, size=size).packet.header.side
    assert fit_packet(-20, 80, at_day(0), sst=SST, size=size, cells=side + 1).errors[0] > 0.1


def test_the_reported_error_is_the_true_one_and_coasts_are_kept():
    values = SST.values.copy()
    values[:, 68:72, 261:] = np.nan
    packed = fit_packet(-20, 80, at_day(0), sst=replace(SST, values=values), cells=10)
    found, sent = decode(packed.content).values[0], values[0, 65:75, 255:265]
    np.testing.assert_array_equal(np.isnan(found), np.isnan(sent))
    assert packed.errors[0] == pytest.approx(np.sqrt(np.nanmean((found - sent) ** 2)))


def test_sea_level_keeps_its_own_period():
    month = {"start": np.array([at_day(-31)]), "end": np.array([at_day(0)])}
    sea_level = replace(SST, values=SST.values[:1] / 20, **month)
    packed = fit_packet(-20, 80, at_day(2), sst=SST, sea_level=sea_level)
    assert list(map(str, packed.packet.header.periods)) == [
        "2023-01-03",
        "2022-12-01 to 2022-12-31",
    ]
    assert packed.errors[0] <= 0.1 and packed.errors[1] < 0.015


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"time": at_day(-1)}, "has nothing for"),
        ({"time": at_day(200)}, "has nothing for"),
        ({"size": 12}, "do not fit 12 bytes"),
        ({"cells": 60}, "do not fit 50 bytes"),
        ({"cells": 129}, "1 to 128 cells"),
        ({"sst": replace(SST, values=SST.values * np.nan)}, "on land"),
        ({"sst": replace(SST, values=SST.values + 273)}, "not between"),
        ({"sst": replace(SST, end=SST.end + 90 * DAY)}, "at most 32 days"),
    ],
)
def test_what_cannot_be_packed_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        fit_packet(-20, 80, **{"time": at_day(0), "sst": SST, **change})


def test_real_daily_and_monthly_files(ocean):
    daily = pack(-20, 80, "2023-01-15", sst=ocean / "sst-daily-indian.nc", size=270, cells=26)
    assert daily.errors[0] <= 0.1
    files = {"sst": ocean / "sst-monthly.nc", "sea_level": ocean / "sea-level-monthly.nc"}
    monthly = pack(30, 179.5, "2012-02-20", **files)
    assert set(map(str, monthly.packet.header.periods)) == {"2012-02-01 to 2012-02-29"}
    assert np.isfinite(monthly.packet.values).all()


@pytest.fixture
def gateway(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            server.requests.append((self.path, dict(parse_qsl(body))))
            if server.status:
                self.send_response(server.status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(server.reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.reply = [], 200, b"OK,4114651"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("ROCKBLOCK_URL", f"http://127.0.0.1:{server.server_port}/MT")
        monkeypatch.setenv("ROCKBLOCK_USERNAME", "ana")
        monkeypatch.setenv("ROCKBLOCK_PASSWORD", "se&cr et")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (200, b"FAILED,13,Your account has insufficient credit", "too little credit"),
        (200, b"", "did not answer as RockBLOCK"),
        (307, b"", "HTTP 307"),
        (500, b"<html>se&cr et", "HTTP 500"),
        (None, b"", "before sending again"),
    ],
)
def test_a_failed_sending_is_explained_and_never_repeated(gateway, status, reply, cause):
    gateway.status, gateway.reply = status, reply
    with pytest.raises(InputError, match=cause) as error:
        send_rockblock(b"packet", IMEI)
    assert len(gateway.requests) == 1 and "se&cr" not in str(error.value)


def test_nothing_is_sent_that_is_sure_to_fail(gateway, monkeypatch):
    for content, imei, cause in [(b"x", "123", "15 digits"), (bytes(271), IMEI, "270 bytes")]:
        with pytest.raises(InputError, match=cause):
            send_rockblock(content, imei)
    monkeypatch.delenv("ROCKBLOCK_PASSWORD")
    with pytest.raises(InputError, match="set ROCKBLOCK_USERNAME"):
        send_rockblock(b"x", IMEI)
    assert not gateway.requests


def save_sst(path, values):
    coordinates = {
        "time": SST.start + DAY / 2,
        "lat": ("lat", np.arange(-89.5, 90), {"units": "degrees_north"}),
        "lon": ("lon", np.arange(-179.5, 180), {"units": "degrees_east"}),
    }
    field = (("time", "lat", "lon"), values, {"units": "degC"})
    xr.Dataset({"sst": field}, coordinates).to_netcdf(path)
    return path


def test_under_cloud_the_last_clear_day_is_sent(tmp_path):
    values = SST.values.copy()
    values[2, 60:80, 250:270] = np.nan
    packed = pack(-20, 80, at_day(2.5), sst=save_sst(tmp_path / "sst.nc", values))
    assert packed.content == fit_packet(-20, 80, at_day(1), sst=SST).content


def test_the_command_writes_prints_and_sends_the_same_packet(tmp_path, gateway, monkeypatch):
    save_sst(tmp_path / "sst.nc", SST.values)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SSPKERAS_KEY", KEY.decode())
    command = ["pack", "--sst", "sst.nc", "--at", "-20,180", "--time", "2023-01-02T06:00Z"]
    content = fit_packet(-20, 180, at_day(1), sst=SST, key=KEY).content

    assert CliRunner().invoke(main, command).stdout == content.hex() + "\n"
    for name in ("a.sbd", "a.hex"):
        assert "RMS error" in CliRunner().invoke(main, [*command, "--out", name]).stdout
        assert read_message(name) == content
    assert CliRunner().invoke(main, [*command, "--out", "sst.nc"]).exit_code == 1
    assert CliRunner().invoke(main, [*command, "--out", "a.sbd"]).exit_code == 0
    (tmp_path / "b.sbd").write_bytes(b"another program's message")
    assert "--overwrite" in CliRunner().invoke(main, [*command, "--out", "b.sbd"]).stderr
    assert read_message("b.sbd") == b"another program's message"
    assert CliRunner().invoke(main, [*command, "--out", "b.sbd", "--overwrite"]).exit_code == 0
    assert "4114651" in CliRunner().invoke(main, [*command, "--rockblock", IMEI]).stdout
    form = {"imei": IMEI, "username": "ana", "password": "se&cr et", "data": content.hex()}
    assert gateway.requests == [("/MT", form)]
