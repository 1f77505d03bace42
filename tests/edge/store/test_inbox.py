import errno
import multiprocessing
import os
import random
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from link_samples import FIRST_DAY, KEY, at_day, uniform_packet
from sspkeras_edge import times
from sspkeras_edge.cli import main
from sspkeras_edge.errors import InputError
from sspkeras_edge.link.packet import Header, Packet, Period, encode
from sspkeras_edge.store import clock
from sspkeras_edge.store.inbox import MOST_PACKETS, Inbox

HERE = -20.3, 80.4


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.delenv("SSPKERAS_KEY", raising=False)
    return Inbox(tmp_path / "state")


def sst_at(inbox, day, position=HERE):
    """The position's own cell, to a tenth of a degree, and the day that the grid is dated."""
    grid, _ = inbox.surface_at(*position, at_day(day))
    return grid and (round(float(grid.values[0, 2, 2]), 1), (grid.start[0] - at_day(0)) / times.DAY)


def files(inbox):
    return {path.name: path.read_bytes() for path in inbox.state_dir.glob("packets/*")}


squares = st.tuples(st.integers(0, 9), st.integers(-3, 3), st.integers(-3, 3))


@given(st.lists(squares, min_size=1, max_size=6, unique_by=lambda s: s[0]), st.randoms())
def test_any_order_and_duplicates_end_with_each_cells_newest_data(squares, random):
    packets = [uniform_packet(d, d, south=-3 + y, west=177 + x, side=6) for d, y, x in squares]
    with tempfile.TemporaryDirectory() as folder:
        inbox = Inbox(folder)
        for packet in random.sample(packets * 2, 2 * len(packets)):
            inbox.receive(packet)
        grid, _ = inbox.surface_at(0.5, -179.5, at_day(10))
    for (row, column), value in np.ndenumerate(grid.values[0] if grid else np.empty((0, 0))):
        days = [d for d, y, x in squares if 0 <= row + 1 - y < 6 and 0 <= column + 1 - x < 6]
        newest = max(days, default=-1)
        if np.isfinite(value) or at_day(newest) >= grid.start[0]:
            assert value == pytest.approx(newest, abs=0.01)
            assert at_day(newest) >= grid.start[0]
    assert grid is not None


def test_old_cells_neither_pass_as_new_nor_make_new_ones_stale(inbox):
    inbox.receive(uniform_packet(0, 10, west=70, side=20))
    inbox.receive(uniform_packet(10, 20, west=80))
    grid, _ = inbox.surface_at(*HERE, at_day(11))
    assert np.isnan(grid.values[0, :, :2]).all() and grid.start[0] == at_day(10)
    assert sst_at(inbox, 11, (-20.3, 75)) == (10, 0)

    inbox.receive(uniform_packet(9, 19, west=70, side=20))
    grid, _ = inbox.surface_at(*HERE, at_day(11))
    assert grid.values[0, 2].round(1).tolist() == [19, 19, 20, 20, 20]
    assert grid.start[0] == at_day(9)
    assert sst_at(inbox, 13.5) == (20, 10)


def test_nothing_is_given_outside_the_square_before_it_or_long_after(inbox):
    assert inbox.surface_at(*HERE, at_day(5)) == (None, None)
    inbox.receive(uniform_packet(5, 20))
    assert sst_at(inbox, 5) == (20, 5)
    assert sst_at(inbox, 4.9) is sst_at(inbox, 200) is sst_at(inbox, 5, (-20, 86.1)) is None


def test_a_months_mean_beats_its_first_days_but_not_its_last(inbox):
    inbox.receive(uniform_packet(0, 15, days=31))
    inbox.receive(uniform_packet(2, 2))
    assert inbox.surface_at(*HERE, at_day(35))[0].end[0] == at_day(31)
    inbox.receive(uniform_packet(28, 28))
    assert sst_at(inbox, 35) == (28, 28)


def test_sea_level_outlives_packets_without_it(inbox):
    header = Header(-25, 75, 10, 16, (Period(FIRST_DAY + 3, 1), Period(FIRST_DAY + 1, 1)))
    inbox.receive(encode(Packet(header, np.ones((2, 10, 10)) * [[[20]], [[0.8]]])))
    inbox.receive(uniform_packet(6, 21))
    sst, sea_level = inbox.surface_at(*HERE, at_day(7))
    assert (sst.start[0], sea_level.start[0]) == (at_day(6), at_day(1))
    np.testing.assert_allclose(sea_level.values, 0.8, atol=1e-3)


def test_a_damaged_or_unkeyed_packet_changes_nothing(inbox):
    inbox.receive(uniform_packet(0, 20))
    before = files(inbox)
    (inbox.state_dir / "key").write_bytes(KEY + b"\n")
    for content in (uniform_packet(1, 5), uniform_packet(1, 5, key=KEY)[:-1]):
        with pytest.raises(InputError):
            inbox.receive(content)
    assert files(inbox) == before
    inbox.receive(uniform_packet(1, 21, key=KEY))
    assert sst_at(inbox, 2) == (21, 1)


def test_a_packet_from_a_known_future_is_refused(inbox):
    with pytest.raises(InputError, match="dated 2023-01-11"):
        inbox.receive(uniform_packet(10, 20), at_day(5))
    assert not inbox.headers()


@pytest.mark.parametrize("wrong_day", [-5000, 20000])
def test_a_flood_of_wrong_dates_displaces_nothing(inbox, wrong_day):
    inbox.receive(uniform_packet(0, 20))
    for day in range(wrong_day, wrong_day + 2 * MOST_PACKETS):
        inbox.receive(uniform_packet(day, 5))
    inbox.receive(uniform_packet(1, 21))
    assert (sst_at(inbox, 0.5), sst_at(inbox, 2)) == ((20, 0), (21, 1))
    assert len(inbox.headers()) <= MOST_PACKETS + 2


@pytest.mark.parametrize("wall", ["1970-01-01", "2023-02-01", "2090-01-01"])
def test_the_store_is_bounded_and_keeps_each_areas_newest_whatever_the_clock(
    inbox, monkeypatch, wall
):
    monkeypatch.setattr(times, "now", lambda: np.datetime64(wall, "s"))
    inbox.receive(uniform_packet(40, 4, south=40))
    for day in random.Random(0).sample(range(150), 150):
        inbox.receive(uniform_packet(day, day / 10))
    assert len(inbox.headers()) <= 2 * MOST_PACKETS < 150
    assert (sst_at(inbox, 150), sst_at(inbox, 150, (45, 80))) == ((14.9, 149), (4, 40))


def test_a_file_damaged_on_disk_is_passed_over_until_it_comes_again(inbox):
    inbox.receive(uniform_packet(0, 20))
    inbox.receive(uniform_packet(1, 21))
    newest = max(inbox.state_dir.glob("packets/*"))
    newest.write_bytes(newest.read_bytes().replace(b"A", b"B"))
    (newest.parent / "notes.txt").touch()
    assert sst_at(inbox, 2) == (20, 0)
    inbox.receive(uniform_packet(1, 21))
    assert sst_at(inbox, 2) == (21, 1)


def test_a_full_disk_loses_nothing(inbox, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    for day in range(MOST_PACKETS):
        inbox.receive(uniform_packet(day, 20))
    before = files(inbox)
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match="No space"):
        inbox.receive(uniform_packet(70, 21), at_day(71))
    inbox.receive(uniform_packet(5, 20), at_day(71))
    assert files(inbox) == before


def receive_forever(inbox, day, accepted):
    while True:
        inbox.receive(uniform_packet(day, day % 30), at_day(day + 1))
        os.write(accepted, day.to_bytes(2))
        day += 1


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="200 fresh processes would take minutes")
@pytest.mark.slow
def test_200_kills_lose_no_accepted_packet(inbox):
    pytest.importorskip("fcntl", reason="needs a lock that the kernel frees", exc_type=ImportError)
    moments, day = random.Random(0), 0
    for _ in range(200):
        reading, writing = os.pipe()
        child = multiprocessing.get_context("fork").Process(
            target=receive_forever, args=(inbox, day, writing)
        )
        child.start()
        os.close(writing)
        with os.fdopen(reading, "rb") as pipe:
            accepted = pipe.read(2)
            time.sleep(moments.uniform(0, 0.01))
            child.kill()
            child.join()
            day = int.from_bytes((accepted + pipe.read())[-2:]) + 1
        assert child.exitcode == -signal.SIGKILL
        stored = {header.periods[0].first_day - FIRST_DAY for header in inbox.headers()}
        assert stored >= set(range(max(day - MOST_PACKETS + 1, 0), day))
        for recent in range(max(day - 3, 0), day):
            assert sst_at(inbox, recent) == (recent % 30, recent)
        assert inbox.now().time >= at_day(day)
        assert len(list(inbox.state_dir.rglob("*"))) <= MOST_PACKETS + 8


@pytest.fixture
def computer(monkeypatch):
    def show(wall, *, boot="first", uptime=100):
        monkeypatch.setattr(times, "now", lambda: np.datetime64(wall, "s"))
        monkeypatch.setattr(clock, "_boot", lambda: boot)
        monkeypatch.setattr(clock, "uptime", lambda: uptime)

    return show


@pytest.mark.parametrize("wall", ["1970-01-01", "2090-01-01"])
def test_a_fixs_time_is_preferred_to_the_wall_clock(inbox, computer, wall):
    computer(wall)
    inbox.set_time(at_day(5))
    inbox.receive(uniform_packet(3, 20), at_day(5))
    computer(wall, uptime=100 + 86400)
    assert inbox.now() == (at_day(6), False)


def test_a_replayed_time_does_not_make_old_sst_look_fresh(inbox, computer):
    computer(at_day(400))
    inbox.receive(uniform_packet(3, 20), at_day(5))
    assert inbox.now() == (at_day(400), False)


def test_a_lost_clock_gives_a_marked_guess(inbox, computer):
    computer("1970-01-01")
    with pytest.raises(InputError, match="give the time"):
        inbox.now()
    for day in (3, 4, 9000):
        inbox.receive(uniform_packet(day, 20))
    assert inbox.now() == (at_day(4), True)
    inbox.set_time(at_day(8))
    computer(at_day(7), boot="second", uptime=86400)
    assert inbox.now() == (at_day(9), True)
    computer(at_day(20), boot="second")
    assert inbox.now() == (at_day(20), False)


def test_a_guessed_time_advances(inbox, computer):
    computer("1970-01-01")
    inbox.receive(uniform_packet(3, 20))
    os.utime(next(inbox.state_dir.glob("packets/*")), (0, 0))
    computer("1970-01-11", uptime=11 * 86400)
    assert inbox.now() == (at_day(13), True)


def test_one_wrong_date_does_not_move_a_good_clock(inbox, computer):
    computer(at_day(5))
    inbox.receive(uniform_packet(9000, 20))
    assert inbox.now() == (at_day(5), False)


def test_receive_takes_the_good_files_and_names_each_bad_one(inbox, tmp_path):
    (tmp_path / "cut.sbd").write_bytes(uniform_packet(0, 20)[:-1])
    (tmp_path / "good.hex").write_text(uniform_packet(1, 21).hex())
    names = [str(tmp_path / name) for name in ("cut.sbd", "absent.sbd", "good.hex")]
    result = CliRunner().invoke(main, ["receive", *names, "--state", str(inbox.state_dir)])
    assert result.exit_code == 1
    assert result.stderr.splitlines() == [
        f"Error: {names[0]}: not a packet, or damaged (its checksum is wrong)",
        f"Error: {names[1]}: No such file or directory",
    ]
    assert sst_at(inbox, 2) == (21, 1)


@pytest.mark.parametrize("fault", ["read-only", "a file", "a short key"])
def test_receive_does_not_blame_the_packet_for_the_state(inbox, tmp_path, monkeypatch, fault):
    def refuse(path, content):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    packet = tmp_path / "good.sbd"
    packet.write_bytes(uniform_packet(1, 21))
    if fault == "read-only":
        monkeypatch.setattr(Path, "write_bytes", refuse)
    elif fault == "a file":
        inbox.state_dir.touch()
    else:
        inbox.state_dir.mkdir()
        (inbox.state_dir / "key").write_text("short")
    result = CliRunner().invoke(main, ["receive", str(packet), "--state", str(inbox.state_dir)])
    assert result.exit_code == 1 and result.stderr.startswith(f"Error: {inbox.state_dir}")
    assert "good.sbd" not in result.stderr and "partial" not in result.stderr
