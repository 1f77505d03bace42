from types import SimpleNamespace

import numpy as np
import pytest

from link_samples import at_day
from sspkeras_edge import times
from sspkeras_edge.link.nmea import Fix
from sspkeras_edge.service.navigation import Navigation
from sspkeras_edge.store import clock
from sspkeras_edge.store.inbox import Inbox

DOCK, AT_SEA, OTHER_DOCK = (-20.5, 80.25), (-35.0, 70.0), (10.0, 60.0)
LAUNCH, DAY = at_day(5), 86400
ROLLOVER = 1024 * 7 * times.DAY


@pytest.fixture
def computer(monkeypatch, tmp_path):
    """Its wall clock is lost."""
    computer = SimpleNamespace(uptime=100, boot="first", wall=np.datetime64(0, "s"))
    monkeypatch.setattr(times, "now", lambda: computer.wall)
    monkeypatch.setattr(clock, "_boot", lambda: computer.boot)
    monkeypatch.setattr(clock, "uptime", lambda: computer.uptime)

    def run(position=DOCK, time=LAUNCH, *fixes):
        navigation = Navigation(Inbox(tmp_path), position, time)
        navigation.save()
        for fix in fixes:
            navigation.update(fix)
            navigation.save()
        return navigation

    computer.run = run
    return computer


def test_a_restart_carries_on_from_the_last_fix(computer):
    computer.run(DOCK, LAUNCH, Fix(DOCK, LAUNCH), Fix(AT_SEA, at_day(45)))
    computer.uptime += DAY
    for time in (LAUNCH, LAUNCH + 3600):
        again = computer.run(DOCK, time)
        assert (again.position(), again.now()) == ((*AT_SEA, DAY), (at_day(46), False))
    computer.boot, computer.uptime = "second", DAY
    again = computer.run()
    assert (again.position(), again.now()) == ((*AT_SEA, None), (at_day(46), True))


def test_a_restart_with_no_fixes_still_never_goes_back(computer):
    first = computer.run()
    computer.uptime += 30 * DAY
    first.save()
    assert computer.run().now() == (at_day(35), False)
    computer.boot, computer.uptime = "second", 0
    assert computer.run().now() == (at_day(35), True)


def test_fixes_with_no_date_and_a_fresh_time_at_each_start_keep_the_position(computer):
    computer.run(DOCK, LAUNCH, Fix(DOCK, None), Fix(AT_SEA, None))
    assert computer.run().position()[:2] == AT_SEA
    assert computer.run(DOCK, at_day(6)).position() == (*AT_SEA, DAY)


def test_a_fix_outranks_a_launch_time_that_was_typed_too_late(computer):
    computer.run(DOCK, at_day(400), Fix(AT_SEA, LAUNCH))
    assert computer.run(DOCK, at_day(400)).now().time == LAUNCH


def test_a_new_launch_is_believed_and_so_is_its_restart(computer):
    computer.run(DOCK, LAUNCH, Fix(AT_SEA, at_day(45)))
    for _ in range(2):
        again = computer.run(OTHER_DOCK, at_day(90))
        assert (again.position(), again.now()) == ((*OTHER_DOCK, 0), (at_day(90), False))
    assert computer.run(OTHER_DOCK, at_day(60)).now().time == at_day(60)  # a slip, mended


def test_a_computer_that_does_not_name_its_boots(computer):
    computer.boot = 1.7e9
    computer.run(None, None, Fix(AT_SEA, LAUNCH))
    computer.boot, computer.uptime = 1.7e9 + 2, 100 + DAY
    assert computer.run(None, None).now() == (at_day(6), False)
    computer.boot += 3 * DAY
    assert computer.run(None, None).now().guessed


@pytest.mark.parametrize(
    ("said", "wall", "typed", "mended"),
    [
        ("2003-05-23", "1970-01-01", None, True),
        ("2007-05-19", "2007-05-19", None, True),  # the same receiver set the clock
        ("2003-05-23", "1970-01-01", "2023-01-01", True),
        ("2015-01-10", "2034-08-26", None, True),
        ("2015-01-10", "2027-01-01", None, False),  # a replay
        ("2008-01-10", "2027-08-26", "2008-01-01", False),
        ("2027-01-10", "2090-01-01", None, False),
    ],
)
def test_a_week_rollover_is_mended(computer, said, wall, typed, mended):
    said, computer.wall = np.datetime64(said, "s"), np.datetime64(wall, "s")
    navigation = computer.run(None, typed and np.datetime64(typed, "s"), *[Fix(DOCK, said)] * 2)
    assert navigation.now() == (said + mended * ROLLOVER, False)


def test_only_a_satellite_fix_after_a_gap_is_a_surfacing(computer):
    navigation, surfacings = computer.run(), []
    for seconds, reckoned in [(0, False), (1, False), (3600, True), (1, False), (1, False)]:
        computer.uptime += seconds
        navigation.update(Fix(DOCK, None, reckoned))
        surfacings.append(navigation.surfaced.is_set())
        navigation.surfaced.clear()
    assert surfacings == [True, False, False, True, False]
