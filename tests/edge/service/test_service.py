import json
import os
import re
import runpy
import shlex
import socket
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from link_invariants import sentence
from link_samples import at_day, uniform_packet
from modem_emulator import ModemEmulator
from sspkeras_edge import times
from sspkeras_edge.cli import run
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.estimator import Estimator
from sspkeras_edge.inference.model import BUILT_IN
from sspkeras_edge.link.nmea import Fix
from sspkeras_edge.service import navigation
from sspkeras_edge.service.folder import WatchedFolder
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.store.inbox import MOST_PACKETS, Inbox
from sspkeras_edge.store.install import install_model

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


def test_a_dive_carries_the_time_on_and_ages_the_position(tmp_path, monkeypatch):
    onboard, later = started(tmp_path), navigation.uptime() + 4 * 86400
    monkeypatch.setattr(navigation, "uptime", lambda: later)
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
    os.mkfifo(tmp_path / "pipe.sbd")
    folder.scan()
    folder.scan()
    assert len(caplog.messages) == 2 and not inbox.headers()
    (tmp_path / "a.sbd").write_bytes(content)
    folder.scan()
    assert len(inbox.headers()) == 1
    assert sorted(path.name for path in tmp_path.glob("*.sbd")) == ["command.sbd", "pipe.sbd"]


@pytest.mark.slow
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
    assert memory[-1] - memory[74] < 100_000


def until(condition):
    for _ in range(1200):
        if result := condition():
            return result
        time.sleep(0.05)
    raise AssertionError("it never happened")


@pytest.mark.parametrize("nmea_by", ["udp", "serial"])
def test_the_service_from_modem_to_sonar(tmp_path, nmea_by):
    state, drop, log = tmp_path / "state", tmp_path / "drop", tmp_path / "log"
    drop.mkdir()
    modem = ModemEmulator(tmp_path / "modem", [uniform_packet(3, 25), b"surface now"])
    modem.unplug()
    gps, gps_port = os.openpty()
    client = socket.socket(type=socket.SOCK_DGRAM)
    client.settimeout(60)
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind(str(tmp_path / "n"))
    systemd.settimeout(60)
    options = ["--state", state, "--watch", drop, "--modem", modem.device, "--retry-every", "0.1"]
    options += ["--listen", "0", "--nmea", "udp:0" if nmea_by == "udp" else os.ttyname(gps_port)]
    with log.open("w") as errors:
        service = subprocess.Popen(
            [sys.executable, "-m", "sspkeras_edge", "run", *options],
            stderr=errors,
            env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "n")},
        )

    def address(purpose):
        return "127.0.0.1", int(
            re.findall(rf"{purpose} on UDP 127.0.0.1:(\d+)", log.read_text())[0]
        )

    def query(**request):
        client.sendto(json.dumps(request).encode(), address("queries"))
        return json.loads(client.recv(65536))

    def send_fix():
        return client.sendto(FIX, address("NMEA")) if nmea_by == "udp" else os.write(gps, FIX)

    try:
        assert [systemd.recv(64), systemd.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
        assert "no position yet" in query(depth=0)["error"]
        until(lambda: send_fix() and query(depth=0).get("status") == "climatology")
        modem.plug_in()
        until(lambda: query(depth=0)["sst_age"] == pytest.approx(1.5, abs=0.01))
        until(lambda: "modem: working" in log.read_text())
        assert [path.read_bytes() for path in state.glob("refused/*")] == [b"surface now"]
        assert modem.sessions == 2

        modem.queue.append(uniform_packet(4, 26))
        assert query(check_mailbox=True) == {"check_mailbox": "requested"}
        until(lambda: query(depth=0)["sst_age"] < 1)
        (drop / "new.sbd").write_bytes(uniform_packet(5, 27))
        until((state / "profile.json").exists)
        until(lambda: json.loads((state / "profile.json").read_text())["sst_age"] == 0)
        service.terminate()
        assert service.wait(60) == 0
        assert modem.sessions == 3 and "Traceback" not in log.read_text()
    finally:
        service.kill()
        modem.unplug()
        for descriptor in (gps, gps_port, client.detach(), systemd.detach()):
            os.close(descriptor)


def test_the_systemd_units_options_exist():
    unit = (ROOT / "edge/systemd/sspkeras-edge.service").read_text().replace("\\\n", "")
    _, name, *arguments = shlex.split(re.findall("^ExecStart=(.*)", unit, re.MULTILINE)[0])
    assert Settings(**run.command.make_context(name, arguments).params).listen.startswith("127.")
