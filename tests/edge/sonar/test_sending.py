import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from sis_stand_in import Sis, free_port, parse, sis4_echo, sis5_echo
from sspkeras_edge import Cast, Estimator, seawater
from sspkeras_edge.cli import main
from sspkeras_edge.link.nmea import checksum
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.sonar.datagrams import profile_datagram, read_echo

WHERE = -20.3, -10.25, "2026-02-01T06:05:04"
ESTIMATE = ["estimate", "--at", "-20.3,-10.25", "--time", WHERE[2], "--sst", "27"]
THEIRS = np.array([[0, 1520, 20, 35], [100, 1510, 15, 35], [12000, 1675, 3, 35]])


@pytest.fixture(scope="module")
def estimator():
    return Estimator()


def estimate(sis, *options, echoing=lambda rows: [rows]):
    """Runs the command, while the stand-in echoes what `echoing` makes of the rows it gets."""
    port = free_port()

    def operate():
        received = sis.receive()
        for rows in echoing(received.rows):
            sis.use(rows, port)
        return received

    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(operate)
        arguments = [*ESTIMATE, "--send", sis.target, "--echo", port, *options]
        return CliRunner().invoke(main, list(map(str, arguments))), received.result()


@pytest.mark.parametrize("kind", ["sis4", "sis5"])
@pytest.mark.parametrize(("options", "code"), [([], "S12"), (["--apply", "--step", 500], "S01")])
def test_sis_gets_the_estimate_and_confirms_it(estimator, kind, options, code):
    with Sis(kind) as sis:
        result, received = estimate(sis, *options, echoing=lambda rows: [THEIRS, rows])
    assert result.exit_code == 0 and f"{sis.target}: confirmed" in result.stderr
    assert received[:3] == (code, "060504,01,02,2026", "2018.00,S,01015.00,W")
    assert received.comment == "sspkeras estimate ok"
    depth, speed, temperature, salinity = received.rows.T
    profile = estimator.estimate(*WHERE, sst=27)
    assert np.interp(profile.depth, depth, speed) == pytest.approx(profile.sound_speed, abs=0.03)
    pressure = seawater.pressure_at(depth=depth, latitude=WHERE[0])
    place = {"pressure": pressure, "latitude": WHERE[0], "longitude": WHERE[1]}
    implied = seawater.sound_speed(temperature=temperature, salinity=salinity, **place)
    assert implied == pytest.approx(speed, abs=0.06)


@pytest.mark.parametrize(
    ("options", "echoing", "status", "words"),
    [
        ([], lambda rows: [], 0, "no echo came; accept the profile in SIS"),
        (["--apply"], lambda rows: [], 1, "no echo came; check"),
        (["--apply"], lambda rows: [rows + np.array([0, 0.3, 0, 0])], 1, "another profile"),
        ([], lambda rows: [rows[:5]], 1, "another profile"),
    ],
)
def test_a_lost_or_wrong_echo_is_told(options, echoing, status, words):
    with Sis("sis4") as sis:
        result, _ = estimate(sis, *options, "--echo-wait", 0.5, echoing=echoing)
    assert result.exit_code == status and words in result.stderr


def test_other_software_gets_the_water_down_to_the_seabed():
    with Sis("s12") as sis:
        result, received = estimate(sis, "--bottom-depth", 80, echoing=lambda rows: [])
    assert (received.format, received.rows[-1, 0], result.exit_code) == ("S12", 80, 0)
    assert "this format has no echo" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--send 127.0.0.1", "give sis4://HOST"),
        ("--send s12://127.0.0.1", "give the port"),
        ("--send sis4://127.0.0.1:70000", "give the port"),
        ("--apply", "--apply needs"),
    ],
)
def test_a_bad_target_gets_its_cause(options, cause):
    result = CliRunner().invoke(main, [*ESTIMATE, *options.split()])
    assert result.exit_code == 1 and cause in result.stderr


def test_a_ragged_cast_keeps_within_the_limits(estimator):
    depth = np.arange(0.5, 900, 0.11)
    speed = 1535 - depth / 20 + np.sin(depth / 2) / 2
    cast = Cast(*WHERE[:2], np.datetime64(WHERE[2]), depth, speed)
    profile = estimator.estimate(*WHERE, casts=[cast], step=0.25)
    assert len(parse(profile_datagram(profile, 12000, apply=True)[0]).rows) > 100


def test_the_checksum_is_that_of_real_files(shared):
    for name in ("mvp.s10", "mvp.s12"):
        # These copies have lost their carriage returns.
        content = re.sub(rb"\r?\n", b"\r\n", (shared("faults") / "instruments" / name).read_bytes())
        summed, _, stated = content[1:].partition(b"*")
        assert checksum(summed) == int(stated[:2], 16)


@given(st.sampled_from([sis4_echo, sis5_echo]), st.integers(0, 50), st.binary(max_size=60))
def test_only_a_whole_echo_is_read(echo, cut, noise):
    whole = echo(THEIRS)
    assert np.array_equal(read_echo(whole), THEIRS.T[:2])
    assert read_echo(whole[:cut]) is None and read_echo(noise) is None
    assert read_echo(sis4_echo(THEIRS).replace(b"\x60\x3b", b"\x61\x3b")) is None


def test_the_service_sends_what_matters_and_yields_to_the_operator(tmp_path, caplog):
    def start():
        place = {"at": "-20.3,-10.25", "time": WHERE[2], "bottom_depth": 50}
        sending = {"send": (sis.target,), "apply": True, "echo": str(port), "echo_wait": 0}
        return Onboard(Settings(state=tmp_path, **place, **sending))

    def after(**query):
        """What the sonar gets, and then the service's word on it."""
        onboard.answer(json.dumps(query).encode())
        onboard.write_profiles()
        onboard.sonar_feed.follow()
        return sis.receive(0.02), json.loads(onboard.answer(b'{"depth": 0}'))["sonars"][sis.target]

    with Sis("sis5") as sis:
        port = free_port()
        with closing((onboard := start()).sonar_feed.sonars):
            sis.use(THEIRS, port)  # yesterday's, which ours is to replace
            first, receipt = after(sst=26)
            assert receipt == "unconfirmed" and "no echo came" in caplog.text
            sis.use(first.rows, port)
            assert after(sst=26.01) == (None, "confirmed")
            second, _ = after(sst=28)
            assert second.rows[0, 1] > first.rows[0, 1] + 3
            sis.use(first.rows, port)  # an earlier one of ours is not the operator's
            assert after() == (None, "unconfirmed")
            sis.use(THEIRS, port)
            assert after(sst=24) == (None, "other profile")
            assert "nothing more is sent" in caplog.text
        with closing((onboard := start()).sonar_feed.sonars):
            assert after(sst=24) == (None, "other profile")
            assert after(send_to_sonar=True)[0].format == "S01"
