import random
from contextlib import nullcontext, suppress
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from link_invariants import ScriptedPort, check_modem, framed
from modem_emulator import OK, ModemEmulator, SerialModemEmulator
from sspkeras_edge.link.modem import Modem, ModemError
from sspkeras_edge.link.ports import open_serial
from sspkeras_edge.service.mailbox import Mailbox

HOUR = 3600
AWKWARD = [b"\r", b"\n", OK, b"OK\r\nERROR\r\n", b"AT+SBDRB\r", b"\x11\x13\x03\x04\x00\xff"]


@pytest.fixture
def emulator(request, tmp_path):
    if not hasattr(request, "param"):
        yield ModemEmulator()
        return
    emulator = SerialModemEmulator(tmp_path / "modem")
    yield emulator
    emulator.unplug()


on_a_serial_port = pytest.mark.parametrize("emulator", ["serial"], indirect=True)


@pytest.fixture
def vehicle(emulator, tmp_path):
    vehicle = SimpleNamespace(seconds=1e9, stored=[])
    device = getattr(emulator, "device", None)
    vehicle.start = partial(
        Mailbox,
        open_port=lambda: open_serial(str(device), 19200) if device else nullcontext(emulator),
        deliver=vehicle.stored.append,
        now=lambda: vehicle.seconds,
        uptime=lambda: vehicle.seconds,
        note=tmp_path / "notes" / "mailbox.json",
        interval=6 * HOUR,
        most_per_day=12,
    )
    vehicle.mailbox = vehicle.start()
    return vehicle


def tries_during(vehicle, seconds):
    """The seconds from now at which the service would go to the modem."""
    tries = []
    for second in range(0, seconds, 5):
        if vehicle.mailbox.is_time():
            tries.append(second)
            with suppress(ModemError):
                vehicle.mailbox.fetch()
        vehicle.seconds += 5
    return tries


def test_the_manuals_example():
    assert (
        Modem(ScriptedPort([bytes.fromhex("000568656c6c6f0214") + OK])).read_message() == b"hello"
    )


@on_a_serial_port
def test_a_backlog_of_awkward_payloads_arrives_whole(emulator, vehicle):
    messages = [*AWKWARD, random.Random(0).randbytes(270), b"\xff" * 1890]
    emulator.queue, emulator.outbound = list(messages), b"sent long ago"
    vehicle.mailbox.fetch()
    assert vehicle.stored == messages
    assert (emulator.sessions, emulator.sent, emulator.inbound) == (len(messages), [], b"")


@pytest.mark.parametrize(
    "noise",
    [
        lambda reply: reply.replace(b"hello", b"jello"),
        lambda reply: reply[:4],
        lambda reply: b"SBDRING\r\n" + reply,
    ],
)
def test_noise_on_the_line_costs_no_credit(emulator, vehicle, noise):
    emulator.queue = [b"hello"]
    emulator.faults = {"AT+SBDRB": [None, noise], "AT+SBDIX": [lambda r: b"\r\nSBDRING\r\n" + r]}
    vehicle.start(connect=partial(Modem, timeout=1)).fetch()
    assert (vehicle.stored, emulator.sessions) == ([b"hello"], 1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        *((status, f"MO status {status}") for status in (10, 13, 17, 18, 19, 32, 36)),
        (0, "MT status 2"),
        (b"\r\nERROR\r\n", "refused"),
        (b"\r\n+SBDIX: 0, 1\r\n" + OK, "no result"),
        (b"", "in time"),
        (lambda reply: b"", "in time"),
    ],
)
def test_only_exchanges_that_complete_are_counted(emulator, vehicle, fault, cause):
    emulator.queue, emulator.faults = [b"hello"], {"AT+SBDIX": [fault]}
    with pytest.raises(ModemError, match=cause):
        vehicle.start(connect=partial(Modem, session_timeout=0.2)).fetch()
    assert vehicle.mailbox.is_due()
    vehicle.mailbox.fetch()
    assert vehicle.stored == [b"hello"]
    assert vehicle.mailbox.checks_left() == 12 - emulator.sessions


def test_an_unanswered_exchange_is_counted_if_the_modem_will_not_say(emulator, vehicle):
    emulator.faults = {"AT+SBDIX": [OK], "AT+SBDS": [b"\r\nERROR\r\n"] * 3}
    assert tries_during(vehicle, 600) == [0, 300]
    assert vehicle.mailbox.checks_left() == 10


@pytest.mark.parametrize("fault", [18, OK, 0])
def test_a_bad_hour_does_not_block_the_day(emulator, vehicle, fault):
    emulator.queue, emulator.faults = [b"hello"], {"AT+SBDIX": [fault] * 100}
    vehicle.mailbox.hurry(asked=False)
    tries_during(vehicle, HOUR)
    emulator.faults.clear()
    tries_during(vehicle, HOUR // 2)
    assert vehicle.stored == [b"hello"] and vehicle.mailbox.checks_left() >= 7


def test_a_surfacing_gets_a_burst_of_tries_and_a_dive_does_not(emulator, vehicle):
    vehicle.mailbox.fetch()
    vehicle.mailbox.hurry(asked=False)
    assert tries_during(vehicle, 600) == []
    emulator.faults = {"AT-MSSTM": [b"-MSSTM: no network service" + OK] * 3, "AT+SBDIX": [32] * 99}
    vehicle.mailbox.hurry(asked=True)
    tries = tries_during(vehicle, 1000)
    pauses = [later - earlier for earlier, later in pairwise(tries)]
    assert all(10 <= pause <= 30 for pause in pauses[:-2]) and pauses[-2:] == [300, 300]
    assert 300 <= tries[-3] <= 330 and len(emulator.faults["AT+SBDIX"]) == 99 - len(tries) + 3
    emulator.faults.clear()
    vehicle.mailbox.hurry(asked=False)
    assert tries_during(vehicle, 600) == [0] and emulator.sessions == 2


@on_a_serial_port
def test_a_port_unplugged_in_mid_session_works_when_it_returns(emulator, vehicle):
    emulator.queue = [b"hello"]
    emulator.faults = {"AT+SBDD0": [lambda reply: emulator.unplug() or reply]}
    for _ in range(2):
        with pytest.raises(OSError):
            vehicle.mailbox.fetch()
    emulator.unplug()
    emulator.plug_in()
    vehicle.mailbox.fetch()
    assert vehicle.stored == [b"hello"]


def test_a_message_that_cannot_be_stored_stays_in_the_modem(emulator, vehicle):
    def full_disk(message):
        raise OSError("No space left on device")

    emulator.queue = [b"first", b"second"]
    for _ in range(2):
        with pytest.raises(OSError, match="No space"):
            vehicle.start(deliver=full_disk).fetch()
    assert emulator.sessions == 1
    vehicle.mailbox.fetch()
    assert vehicle.stored == [b"first", b"second"]


def test_restarts_and_a_clock_set_back_buy_no_more_checks(emulator, vehicle):
    emulator.queue = [b"message"] * 50
    for jump, sessions in [(0, 3), (0, 3), (23 * HOUR, 3), (-1e8, 3), (24 * HOUR, 6)]:
        vehicle.seconds += jump
        with pytest.raises(ModemError, match="spent"):
            vehicle.start(most_per_day=3).fetch()
        assert emulator.sessions == sessions


def test_an_empty_mailbox_is_left_alone_for_the_interval(vehicle):
    assert vehicle.mailbox.is_due()
    vehicle.mailbox.fetch()
    vehicle.seconds += 5.9 * HOUR
    assert not vehicle.start().is_due()
    vehicle.seconds += 0.2 * HOUR
    assert vehicle.start().is_due()


@on_a_serial_port
def test_a_port_in_use_is_left_alone(emulator, vehicle):
    with open_serial(str(emulator.device), 19200), pytest.raises(OSError, match="lock"):
        vehicle.mailbox.fetch()


payloads = st.lists(st.sampled_from(AWKWARD) | st.binary(max_size=30), max_size=8).map(b"".join)


@given(payloads)
def test_any_payload_is_read_by_length(payload):
    assert Modem(ScriptedPort([framed(payload) + OK])).read_message() == payload


@given(st.lists(payloads | payloads.map(framed) | st.just(b"\xfe\xfe"), max_size=12))
def test_any_replies_are_understood_or_refused(parts):
    check_modem(b"".join(parts))
