from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from link_samples import at_day, global_sst
from sspkeras.cli import main
from sspkeras.link import fit_packet, pack
from sspkeras.link.floats import nearby_casts
from sspkeras_edge import Cast, Estimator, Inbox, InputError
from sspkeras_edge.cli import main as on_board
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings

HERE, WHEN = (-20.3, 80.4), at_day(1.5)
SST, ESTIMATOR = global_sst(days=3), Estimator()
DEPTH = np.geomspace(5, 1950, 80)


def warm_float(north=0.0, east=0.0, days_ago=2.0):
    where = HERE[0] + north, HERE[1] + east, at_day(1.5 - days_ago)
    usual = ESTIMATOR.estimate(*where)
    speed = np.interp(DEPTH, usual.depth, usual.sound_speed) + 5 * np.exp(-DEPTH / 600)
    return Cast(*where, DEPTH, speed, platform=f"{north},{east}")


FLOATS = [warm_float(0.1 * n, 0.2 * (-1) ** n, 1 + 3 * n) for n in range(10)]


def pull(casts):
    found, plain = (ESTIMATOR.estimate(*HERE, WHEN, casts=given) for given in (casts, []))
    return found.speed_at(300) - plain.speed_at(300), np.interp(
        300, found.depth, found.sound_speed_std
    )


@pytest.mark.parametrize(("size", "least"), [(50, 1), (270, 10)])
def test_floats_beside_the_sst_do_on_board_what_they_do_ashore(tmp_path, size, least):
    packed = fit_packet(*HERE, WHEN, sst=SST, size=size, casts=nearby_casts(FLOATS, *HERE, WHEN))
    assert len(packed.content) <= size and packed.errors[0] <= 0.1
    assert packed.packet.header.side >= 5 and len(packed.packet.casts) >= least
    Inbox(tmp_path).receive(packed.content)
    sent = FLOATS[: len(packed.packet.casts)]
    assert pull(sent)[0] > 1
    assert pull(Inbox(tmp_path).casts())[0] == pytest.approx(pull(sent)[0], abs=0.5)


def test_a_cast_in_many_messages_counts_once(tmp_path):
    inbox, answers = Inbox(tmp_path), []
    for day in range(3):
        inbox.receive(pack(HERE[0] + day / 2, HERE[1], at_day(1 + day), casts=FLOATS[:1]).content)
        answers.append(pull(inbox.casts()))
    assert len(inbox.casts()) == 1 and answers[0] == answers[2]


def test_a_vehicles_own_dive_sent_back_to_it_changes_nothing():
    dive = warm_float(0.02, 0.01, 0.06)
    dive = replace(dive, sound_speed=dive.sound_speed + np.sin(DEPTH / 10) * np.exp(-DEPTH / 300))
    inbox = Inbox("state")
    inbox.receive(pack(*HERE, WHEN, casts=[dive]).content)
    where = dive.latitude, dive.longitude, WHEN
    alone, both = (
        ESTIMATOR.estimate(*where, casts=[dive, *more], step=5) for more in ([], inbox.casts())
    )
    assert len(inbox.casts()) == both.casts_used == 1
    np.testing.assert_array_equal(both.sound_speed, alone.sound_speed)
    np.testing.assert_array_equal(both.sound_speed_std, alone.sound_speed_std)


def test_later_and_remote_casts_are_not_sent():
    with pytest.raises(InputError, match="nothing to send"):
        pack(*HERE, WHEN, casts=[warm_float(days_ago=-0.01), warm_float(north=4)])
    with pytest.raises(InputError, match="no cast fits 20 bytes"):
        pack(*HERE, WHEN, casts=FLOATS, size=20)


def test_a_packet_without_casts_is_still_version_1():
    assert fit_packet(*HERE, WHEN, sst=SST).content[0] >> 5 == 1


def test_a_second_message_reaches_the_command_and_the_service(tmp_path):
    cast, runner = FLOATS[0], CliRunner()
    start = f"{cast.time},{cast.latitude},{cast.longitude}"
    rows = [f"{start},{z},{speed}" for z, speed in zip(DEPTH, cast.sound_speed, strict=True)]
    (tmp_path / "f.csv").write_text("\n".join(["time,lat,lon,depth,sound_speed", *rows]))
    where = ["--at", "-20.3,80.4", "--time", str(WHEN)]
    packed = runner.invoke(main, ["pack", *where, "--casts", "f.csv", "--out", "f.sbd"])
    assert "1 cast near" in packed.output
    assert "0 to 1900 m" in runner.invoke(main, ["inspect", "f.sbd"]).output

    service = Onboard(Settings(state=tmp_path / "state", at=where[1], time=where[3]))
    service.receive((tmp_path / "f.sbd").read_bytes())
    assert b'"casts_used":1' in service.answer(b"{}")
    assert "casts used" in runner.invoke(on_board, ["estimate", *where, "--state", "state"]).output


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
