import json
import os
import re
import runpy
import shlex
import socket
import sys
import tracemalloc
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from link_invariants import sentence
from link_samples import at_day, uniform_packet
from modem_emulator import SerialModemEmulator
from running_service import Service, until
from sspkeras_edge import times
from sspkeras_edge.cli import main, run
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.estimator import Estimator
from sspkeras_edge.inference.model import BUILT_IN
from sspkeras_edge.link.nmea import Fix
from sspkeras_edge.service.folder import WatchedFolder
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.store import clock
from sspkeras_edge.store.inbox import MOST_PACKETS, Inbox
from sspkeras_edge.store.install import install_model
from terminals import open_terminal

ROOT = Path(__file__).parents[3]
HERE = -20.5, 80.25
FIX = sentence("GPRMC,120000,A,2030.00,S,08015.00,E,1,90,060123,,,A")


def started(state, **settings):
    onboard = Onboard(Settings(state=state, **settings))
    onboard.navigation.update(Fix(HERE, at_day(5.5)))
    onboard.receive(uniform_packet(4, 26))
    return onboard


@pytest.fixture(scope="module")
def onboard(tmp_path_factory):
    return started(tmp_path_factory.mktemp("state"))


def ask(onboard, **query):
    return json.loads(onboard.answer(json.dumps(query).encode()))


def test_answers_are_the_librarys(onboard):
    reply = ask(onboard, id=7, depth=75, between=[0, 200], time="2023-01-06")
    sst, _ = onboard.inbox.surface_at(*HERE, at_day(5))
    profile = Estimator().estimate(*HERE, at_day(5), sst=sst)
    assert (reply["id"], reply["status"], reply["sst_age"]) == (7, "ok", 0)
    assert reply["speed_at_depth"] == pytest.approx(profile.speed_at(75), abs=1e-3)
    assert reply["harmonic_mean"] == pytest.approx(profile.harmonic_mean(0, 200), abs=1e-3)
    assert ask(onboard, step=1)["depth"][:3] == [0, 1, 2]


def test_status_fades_with_age_and_distance(onboard):
    assert ask(onboard, time="2023-01-16")["status"] == "stale"
    assert ask(onboard, time="2023-07-01")["status"] == "climatology"
    assert ask(onboard, latitude=-20, longitude=95)["status"] == "climatology"
    assert "error" in ask(onboard, latitude=23, longitude=10)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (b"", "JSON object"),
        (b"[" * 60000, "JSON object"),
        (b'{"lat": 3}', "unknown key 'lat'"),
        (b'{"latitude": 3}', "longitude must be a number"),
        (b'{"depth": NaN}', "depth must be a number"),
        (b'{"depth": -5}', "outside the profile"),
        (b'{"between": [1]}', "two depths"),
        (b'{"step": 1e-6}', "at least 1 m"),
        (b'{"time": "noon"}', "not a time"),
        (b'{"check_mailbox": true}', "without --modem"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_query_gets_its_cause(onboard, query, cause):
    assert cause in json.loads(onboard.answer(query))["error"]


keys = st.sampled_from(["id", "latitude", "longitude", "time", "depth", "between", "step"])
scalars = st.none() | st.floats() | st.integers() | st.text() | st.datetimes().map(str)


@given(st.dictionaries(keys, scalars | st.lists(scalars, max_size=2), max_size=3))
def test_any_query_gets_an_answer(onboard, query):
    assert ask(onboard, **query).keys() & {"error", "status"}


def test_after_a_power_cut_it_answers_but_not_as_ok(tmp_path, monkeypatch):
    started(tmp_path).navigation.save()
    monkeypatch.setattr(times, "now", lambda: at_day(-19358))
    monkeypatch.setattr("sspkeras_edge.store.clock._boot", lambda: "another")
    monkeypatch.setattr("sspkeras_edge.store.clock.uptime", lambda: 60)
    reply = ask(Onboard(Settings(state=tmp_path)), depth=0)
    assert (reply["latitude"], reply["longitude"], reply["time"][:10]) == (*HERE, "2023-01-06")
    assert (reply["status"], reply["time_guessed"], reply["position_age"]) == ("stale", True, None)
    assert {"time guessed", "position guessed"} < set(reply["reasons"])


def test_a_dive_carries_the_time_on_and_ages_the_position(tmp_path, monkeypatch):
    onboard, later = started(tmp_path), clock.uptime() + 4 * 86400
    monkeypatch.setattr(clock, "uptime", lambda: later)
    onboard.receive(uniform_packet(8, 26))
    reply = ask(onboard, depth=0)
    assert (reply["time"][:10], reply["status"]) == ("2023-01-10", "stale")
    assert reply["position_age"] >= 4 * 86400


def test_other_programs_messages_are_kept_within_a_bound(tmp_path):
    onboard = started(tmp_path)
    for day in range(100, 100 + 2 * MOST_PACKETS):
        onboard.receive_or_keep(uniform_packet(day, 20))
    onboard.receive_or_keep(b"surface now")
    kept = [path.read_bytes() for path in (tmp_path / "refused").iterdir()]
    assert b"surface now" in kept and len(kept) == MOST_PACKETS


def test_a_profile_file_that_someone_else_has_changed_is_left_alone(tmp_path):
    out = tmp_path / "now.vel"
    onboard = started(tmp_path / "state", out=(out,))
    onboard.write_profiles()
    onboard.write_profiles()
    out.write_text("a measured cast")
    with pytest.raises(InputError, match="exists"):
        onboard.write_profiles()
    assert out.read_text() == "a measured cast"


def test_an_installed_model_is_taken_up(tmp_path, caplog):
    onboard = started(tmp_path)
    current = install_model(BUILT_IN, tmp_path)
    with caplog.at_level("INFO"):
        onboard.load_model()
        onboard.load_model()
    assert caplog.messages == [f"using the model {current}"]


def test_the_watched_folder_waits_for_whole_packets_and_leaves_other_files(tmp_path, caplog):
    inbox, content = Inbox(tmp_path / "state"), uniform_packet(4, 26)
    folder = WatchedFolder(tmp_path, inbox.receive)
    (tmp_path / "a.sbd").write_bytes(content[:9])
    (tmp_path / "command.sbd").write_bytes(b"surface now")
    getattr(os, "mkfifo", Path.mkdir)(tmp_path / "pipe.sbd")
    folder.scan()
    folder.scan()
    assert len(caplog.messages) == 2 and not inbox.headers()
    (tmp_path / "a.sbd").write_bytes(content)
    folder.scan()
    assert len(inbox.headers()) == 1
    assert sorted(path.name for path in tmp_path.glob("*.sbd")) == ["command.sbd", "pipe.sbd"]


@pytest.mark.parametrize("by_modem", [False, True])
def test_a_packet_refused_by_a_wrong_clock_is_taken_once_it_is_right(tmp_path, by_modem):
    onboard = Onboard(Settings(state=tmp_path / "state", watch=tmp_path))
    onboard.navigation.update(Fix(HERE, at_day(-400)))
    if by_modem:
        onboard.receive_or_keep(uniform_packet(4, 26))
    else:
        (tmp_path / "a.sbd").write_bytes(uniform_packet(4, 26))
    onboard.scan_folders()
    assert not onboard.inbox.headers()
    onboard.navigation.update(Fix(HERE, at_day(5.5)))
    onboard.scan_folders()
    assert ask(onboard, depth=0)["status"] == "ok" and not list(tmp_path.rglob("*.sbd"))


@pytest.mark.parametrize("restarted", [False, True])
def test_where_there_is_no_estimate_no_file_offers_one(tmp_path, restarted):
    out = [tmp_path / name for name in ("now.json", "now.asvp", "now.csv", "theirs.svp")]
    onboard = started(tmp_path / "state", out=out, overwrite=True)
    onboard.write_profiles()
    out[-1].write_text("a measured cast")
    if restarted:
        onboard = started(tmp_path / "state", out=out, overwrite=True)
    onboard.navigation.update(Fix((23, 10), None))
    with pytest.raises(InputError, match="23,10 is"):
        onboard.write_profiles()
    notice = json.loads(out[0].read_text())
    assert notice["status"] == "unavailable" and "sound_speed" not in notice
    assert [path.exists() for path in out] == [True, False, False, True]
    out[-1].unlink()
    started(tmp_path / "state", out=out).write_profiles()
    assert json.loads(out[0].read_text())["status"] == "ok" and out[1].exists()


def test_a_local_sst_outranks_the_packet_and_outlasts_a_restart(tmp_path, monkeypatch):
    onboard = started(tmp_path)
    assert ask(onboard, depth=0, sst=28)["temperature_at_depth"] == pytest.approx(28, abs=0.3)
    assert "kelvin" in ask(onboard, sst=301)["error"]
    onboard.take_water_temperature(27)
    later = clock.uptime() + 60
    monkeypatch.setattr(clock, "uptime", lambda: later)
    onboard.take_water_temperature(12)  # a minute into a dive
    onboard.sst.save()
    reply = ask(started(tmp_path), depth=0)
    assert reply["temperature_at_depth"] == pytest.approx(27, abs=0.3)
    assert "SST reading used" in reply["reasons"]
    far = ask(onboard, depth=0, latitude=HERE[0] + 1, longitude=HERE[1])
    assert far["temperature_at_depth"] == pytest.approx(26, abs=0.3)
    command = ["estimate", "--state", str(tmp_path), "--at", "-20.5,80.25", "--depth", "0"]
    speed, _ = CliRunner().invoke(main, [*command, "--time", reply["time"]]).stdout.split()
    assert float(speed) == pytest.approx(reply["speed_at_depth"], abs=0.01)
    typed = CliRunner().invoke(main, [*command, "--time", reply["time"], "--sst", "28"]).stdout
    assert float(typed.split()[0]) > float(speed) + 1


def test_a_kept_estimate_serves_only_the_same_place_time_and_terms(tmp_path):
    onboard, here = started(tmp_path), {"latitude": HERE[0], "longitude": HERE[1]}
    last = {"time": "2023-01-07T06:00:00", **here}
    changes = [
        {},
        {"time": "2023-01-07T06:00:01", "latitude": HERE[0] + 1e-5},
        {"samples": [{"depth": 50, "sound_speed": 1530, "time": "2023-01-07T06:00:02"}]},
        {"time": "2023-01-07T06:00:02"},
        {"time": "2023-01-07T06:00:01"},
        {"sst": 27},
        {"bottom_depth": 60},
        {"latitude": HERE[0] + 0.5},
    ]
    for change in changes:
        reply = ask(onboard, depth=50, **last | change)
        last |= {key: change[key] for key in change.keys() - {"samples", "sst"}}
        onboard.estimating.forget()
        afresh = ask(onboard, depth=50, **last)
        for key in ("time", "latitude", "speed_at_depth", "usable_angle", "reasons"):
            assert reply[key] == pytest.approx(afresh[key], abs=0.002), change


def test_a_brief_reply_agrees_with_the_whole_one(onboard):
    brief, whole = (ask(onboard, time="2023-01-07", **keys) for keys in ({"depth": 100}, {}))
    level = whole["depth"].index(100)
    for key in ("temperature", "salinity"):
        assert brief[f"{key}_at_depth"] == pytest.approx(whole[key][level], abs=0.005)
    shared_keys = brief.keys() & whole.keys() - {"position_age"}
    assert len(shared_keys) > 7 and all(brief[key] == whole[key] for key in shared_keys)


def test_a_gauge_a_little_above_the_surface_is_at_it(onboard):
    when = "2023-01-06"
    afloat = ask(onboard, depth=-0.2, between=[-0.4, 50], time=when)
    at_zero = ask(onboard, depth=0, between=[0, 50], time=when)
    assert afloat | {"position_age": 0} == at_zero | {"position_age": 0}
    command = ["estimate", "--at", "-20,80", "--time", when, "--depth"]
    afloat, at_zero = (
        CliRunner().invoke(main, [*command, depth, "--between", f"{depth},50"])
        for depth in ("-0.2", "0")
    )
    assert afloat.stdout == at_zero.stdout and afloat.exit_code == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_a_simulated_90_day_mission_is_flat(tmp_path, monkeypatch):
    monkeypatch.setattr("logging.Logger.isEnabledFor", lambda *_: False)  # pytest keeps each record
    mission = runpy.run_path(str(ROOT / "benchmarks/onboard_mission.py"))["mission"]
    disk, memory = [], []
    try:
        for day in mission(Settings(state=tmp_path / "state"), 90, hours=6):
            if day.number == 70:
                tracemalloc.start()
            disk.append(day.disk_bytes)
            memory.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert max(disk[45:]) < 1.05 * disk[45]
    # Less its largest day, on which Python may have moved its table of interned strings.
    growth = sorted(after - before for before, after in pairwise(memory[74:]))
    assert sum(growth[:-1]) < 100_000


def test_the_service_from_modem_to_query(tmp_path):
    state, notices = tmp_path / "state", str(tmp_path / "n")
    modem = SerialModemEmulator(tmp_path / "modem", [uniform_packet(3, 25), b"surface now"])
    modem.unplug()
    gps, gps_port = open_terminal()
    options = "--modem", modem.device, "--retry-every", 0.1, "--nmea", os.ttyname(gps_port)
    with ExitStack() as stack:
        stack.callback(modem.unplug)
        for descriptor in (gps, gps_port):
            stack.callback(os.close, descriptor)
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind(notices)
        systemd.settimeout(60)
        service = stack.enter_context(Service(state, *options, NOTIFY_SOCKET=notices))
        assert [systemd.recv(64), systemd.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
        assert "no position yet" in service.ask(depth=0)["error"]
        until(lambda: os.write(gps, FIX) and service.ask(depth=0).get("status") == "climatology")
        modem.plug_in()
        until(lambda: service.ask(depth=0)["sst_age"] == pytest.approx(1.5, abs=0.01))
        until(lambda: "modem: working" in service.log)
        assert [path.read_bytes() for path in state.glob("refused/*")] == [b"surface now"]
        assert modem.sessions == 2

        modem.queue.append(uniform_packet(4, 26))
        assert service.ask(check_mailbox=True) == {"check_mailbox": "requested"}
        until(lambda: service.ask(depth=0)["sst_age"] < 1)
        assert service.stop() == 0 and modem.sessions == 3


def test_the_service_from_folder_to_file_and_through_a_restart(tmp_path):
    state, profile = tmp_path / "state", tmp_path / "state" / "profile.json"
    options = "--watch", tmp_path, "--nmea", "udp:0", "--at", "-35,70", "--time", "2022-12-01"
    with Service(state, *options) as service:
        with socket.socket(type=socket.SOCK_DGRAM) as impatient:  # gone before its answer
            impatient.sendto(b"{}", service.address("queries"))
        (tmp_path / "new.sbd").write_bytes(uniform_packet(5, 27))
        until(lambda: "the packet is dated" in service.log)
        service.send("NMEA", FIX)
        until(lambda: profile.exists() and json.loads(profile.read_text())["sst_age"] == 0)
        service.send("NMEA", FIX + sentence("YXMTW,28.5,C"))
        until(lambda: "SST reading used" in service.ask(depth=0)["reasons"])
    with Service(state, *options) as service:
        reply = service.ask(depth=0)
        assert (reply["latitude"], reply["longitude"], reply["time"][:10]) == (*HERE, "2023-01-06")
        assert reply["status"] == "ok" and service.stop() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a broadcast within loopback")
def test_the_systemd_unit_hears_broadcasts_but_answers_only_on_loopback(tmp_path):
    unit = (ROOT / "edge/systemd/sspkeras-edge.service").read_text().replace("\\\n", "")
    _, name, *arguments = shlex.split(re.findall("^ExecStart=(.*)", unit, re.MULTILINE)[0])
    settings = run.command.make_context(name, arguments).params
    assert settings["listen"].startswith("127.")
    with Service(tmp_path / "state", "--nmea", settings["nmea"].replace("10110", "0")) as service:
        service.client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        service.client.sendto(FIX, ("127.255.255.255", service.address("NMEA")[1]))
        until(lambda: service.ask(depth=0).get("latitude") == HERE[0])
