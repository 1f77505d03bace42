import gzip
import json
import sys
from contextlib import suppress

import numpy as np
import pytest
from click.testing import CliRunner

from ctd_trials import COLUMNS, replay
from running_service import Service, until
from sspkeras_edge import InputError, times
from sspkeras_edge.cli import main
from sspkeras_edge.service import folder, loop, measuring
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.store import clock, samples

LAUNCH = np.datetime64("2026-02-01T06:00:00")
PLACE = {"at": "-20.3,80.4", "time": str(LAUNCH)}
# Much colder than the model's water.
DIVE = [{"depth": depth, "sound_speed": 1530 - depth / 10} for depth in range(2, 100, 2)]
MEASURED = pytest.approx(1525, abs=0.15)  # at 50 m


def started(state, **settings):
    return Onboard(Settings(state=state, **PLACE | settings))


def ask(onboard, **query):
    return json.loads(onboard.answer(json.dumps(query).encode()))


def speed(onboard, depth=50, **query):
    return ask(onboard, depth=depth, **query)["speed_at_depth"]


def dive_file(heading="", cells=""):
    rows = (f"{row['depth']},{row['sound_speed']}{cells}\n" for row in DIVE)
    return f"depth,sound_speed{heading}\n{''.join(rows)}"


def test_a_querys_samples_count_at_once_and_after_a_restart(tmp_path):
    onboard = started(tmp_path)
    assert speed(onboard) > 1528
    reply = ask(onboard, samples=[*DIVE, {"depth": 100, "sound_speed": 15}])
    assert (reply["samples_taken"], reply["samples_dropped"]) == (49, {"out of range": 1})
    assert speed(onboard) == MEASURED and speed(onboard, time="2026-02-01T05:00") > 1528
    onboard.measuring.store.save()
    assert speed(started(tmp_path)) == MEASURED
    command = ["estimate", "--state", str(tmp_path), "--at", PLACE["at"], "--depth", "50"]
    printed = CliRunner().invoke(main, [*command, "--time", "2026-02-01T06:01"]).stdout
    assert float(printed.split()[0]) == MEASURED


def test_temperature_alone_and_a_question_in_the_same_query(tmp_path):
    rows = [{"depth": depth, "temperature": 22} for depth in range(40, 60)]
    reply = ask(started(tmp_path), samples=rows, depth=50, time="2026-01-31T23:00")
    assert reply["temperature_at_depth"] == pytest.approx(22, abs=0.1)
    assert (reply["samples_taken"], reply["last_sample"]) == (20, "2026-01-31T23:00:00Z")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (DIVE[0], "a list"),
        ([[5, 1500]], "a list"),
        ([{"depth": 5, "speed": 1500}], "unknown key 'speed'"),
        ([{"depth": 5}], "sound_speed or temperature"),
        ([{"sound_speed": 1500}], "depth or pressure"),
        ([DIVE[0], DIVE[1] | {"depth": "4"}], "depth must be a number"),
        ([DIVE[0] | {"latitude": 4}], "longitude must be a number"),
        ([DIVE[0], DIVE[1] | {"time": "2226-02-01"}], "yet to come"),
    ],
)
def test_bad_samples_get_their_cause_and_change_nothing(tmp_path, rows, cause):
    onboard = started(tmp_path)
    assert cause in ask(onboard, samples=rows)["error"]
    assert ask(onboard, depth=0)["casts_used"] == 0


def test_a_power_cut_at_any_byte_loses_only_the_last_batch(tmp_path):
    onboard, sizes = started(tmp_path), []
    store = onboard.measuring.store
    for number, row in enumerate(DIVE[:3]):
        ask(onboard, samples=[row], time=str(LAUNCH + number))
        store.save()
        sizes.append(store.path.stat().st_size)
    whole = store.path.read_bytes()
    for size in range(sizes[1], sizes[2], 7):
        for rest in (b"", bytes(200)):
            store.path.write_bytes(whole[:size] + rest)
            assert samples.SampleStore(tmp_path).last_time == LAUNCH + 1
    again = started(tmp_path)
    for number in (5, 6):  # these must not be stranded behind the torn record
        ask(again, samples=[DIVE[number]], time=str(LAUNCH + number))
        again.measuring.store.save()
    assert samples.SampleStore(tmp_path).last_time == LAUNCH + 6


def test_what_is_on_disk_is_never_ten_seconds_behind(tmp_path, monkeypatch):
    onboard = started(tmp_path, ctd="udp:0", ctd_columns="time,depth,sound_speed")
    for tick in range(50):
        monkeypatch.setattr(measuring, "monotonic", lambda seconds=tick / 2: seconds)
        onboard.measuring.take_line(f"{LAUNCH + tick // 2},{5 + tick},1530".encode())
        loop._keep_measurements(onboard, loop.Faults())
        if tick >= 20:
            assert LAUNCH + tick // 2 - samples.SampleStore(tmp_path).last_time < 9


def test_a_damaged_store_is_passed_over_and_a_newer_one_refused(tmp_path, caplog):
    onboard = started(tmp_path)
    ask(onboard, samples=DIVE)
    (store := onboard.measuring.store).save()
    whole = store.path.read_bytes()
    store.path.write_bytes(whole[:-9])
    assert speed(started(tmp_path)) > 1528 and "is damaged" in caplog.text
    store.path.write_bytes(whole.replace(b"samples\1", b"samples\2", 1))
    with pytest.raises(InputError, match="needs a newer sspkeras"):
        started(tmp_path)


def test_the_store_is_bounded_and_outlasts_a_full_disk(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(samples, "MOST_APPENDED_BYTES", 1000)
    onboard, appended = started(tmp_path), []
    store = onboard.measuring.store
    for number, row in enumerate(DIVE):
        ask(onboard, samples=[row], time=str(LAUNCH - 49 + number))
        with monkeypatch.context() as disk, suppress(OSError):
            if 20 < number < 30:
                disk.setattr("os.fsync", full)
            store.save()
        appended.append(store.path.read_bytes().count(b"query\0"))
    assert 5 < max(appended) < 16
    when = {"time": str(LAUNCH)}
    assert speed(started(tmp_path), **when) == speed(onboard, **when) == MEASURED


def test_a_lost_clock_is_not_guessed_to_be_before_the_last_sample(tmp_path, monkeypatch):
    onboard = started(tmp_path)
    onboard.navigation.save()
    ask(onboard, samples=DIVE, time=str(LAUNCH + 500))
    onboard.measuring.store.save()
    monkeypatch.setattr(times, "now", lambda: np.datetime64(0, "s"))
    monkeypatch.setattr(clock, "_boot", lambda: "another")
    monkeypatch.setattr(clock, "uptime", lambda: 20)
    reply = ask(started(tmp_path), depth=50)
    assert reply["time_guessed"] and reply["speed_at_depth"] == MEASURED


def test_cast_files_are_read_once_whole_and_left_in_place(tmp_path, monkeypatch, caplog):
    def scanned():
        for _ in range(2):
            onboard.scan_folders()
        return speed(onboard)

    monkeypatch.setattr(folder, "REREAD_SECONDS", 0)
    (tmp_path / "old.csv").write_text(dive_file())  # from who knows where
    onboard = started(tmp_path / "state", watch=tmp_path, out=(tmp_path / "now.vel",))
    onboard.write_profiles()
    assert scanned() > 1528 and ask(onboard, depth=0)["casts_used"] == 0
    assert "old.csv: no position; only" in caplog.text
    (tmp_path / "new.CSV").write_text(dive_file()[:5])
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(10**8)
    assert scanned() > 1528 and "huge.csv is too large" in caplog.text
    (tmp_path / "new.CSV").write_text(dive_file())
    assert scanned() == MEASURED and onboard.news.is_set()
    (tmp_path / "new.CSV").unlink()
    onboard.measuring.store.save()
    assert speed(started(tmp_path / "state")) == MEASURED
    (tmp_path / "now.vel").unlink()
    (tmp_path / "placed.csv").write_text(dive_file(",lat,lon,time", f",-20.3,80.4,{LAUNCH}"))
    onboard = started(tmp_path / "another", watch=tmp_path)
    assert scanned() == MEASURED


def test_a_ctd_on_udp_and_a_clean_stop(tmp_path):
    state = tmp_path / "state"
    options = "--at", PLACE["at"], "--time", LAUNCH, "--ctd", "udp:0", "--ctd-columns", "depth,sv"
    with Service(state, *options) as service:
        for line in ["S>", *("{depth} {sound_speed}".format(**row) for row in DIVE)]:
            service.send("CTD", line.encode())
        until(lambda: service.ask(depth=50)["speed_at_depth"] == MEASURED)
        assert service.stop() == 0
        assert "'S>' has fewer" in service.log and "CTD: took 49 samples; dropped 1" in service.log
    assert speed(started(state), 98) == pytest.approx(1520.2, abs=0.15)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the trial reads /proc")
def test_a_noisy_replay_with_a_kill_gives_the_files_answers(tmp_path):
    """The mission is made up: six dives to 150 m through a heaving thermocline."""
    scan = np.arange(1800)
    depth = 152 - abs(scan % 300 - 150)
    temperature = 24 - 3 * np.tanh((depth - 70 - 10 * np.sin(scan / 400)) / 20)
    rows = zip(LAUNCH + 5 * scan, 80.4 + scan / 1e5, depth, temperature, strict=True)
    lines = [COLUMNS, *("{}Z,-20.3,{:.5f},{},{:.3f},35.1".format(*row) for row in rows)]
    (mission := tmp_path / "mission.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    stops = replay(mission, tmp_path / "state", stops=2, kills=1, noise=0.03)
    misses = [miss for *_, miss in stops]
    assert len(misses) == 2 and max(misses) < 0.05
