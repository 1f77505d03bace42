import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from link_invariants import check_packet
from link_samples import KEY, uniform_packet
from sspkeras_edge.errors import InputError
from sspkeras_edge.link.cast_coder import DEPTHS, MOST_CASTS, NO_CASTS, row_of
from sspkeras_edge.link.checksum import checksum, read_key
from sspkeras_edge.link.packet import (
    SCALES,
    STEPS,
    Header,
    Packet,
    Period,
    decode,
    describe,
    encode,
    read_message,
)

ROOT = Path(__file__).parents[3]


@st.composite
def packets(draw):
    side, fields = draw(st.integers(1, 14)), draw(st.integers(1, 2))
    day = draw(st.integers(1024, 64000))
    periods = [Period(day, draw(st.integers(1, 32)))]
    periods += [Period(day + draw(st.integers(-1024, 1023)), draw(st.integers(1, 32)))]
    corner = draw(st.integers(-90, 90 - side)), draw(st.integers(-180, 179))
    header = Header(*corner, side, draw(st.sampled_from(STEPS)), tuple(periods[:fields]))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    roughness = draw(st.sampled_from([0, 0.01, 0.1, 10]))
    values = []
    for scale in SCALES[:fields]:
        low, high = scale.limits
        field = random.uniform(low, high) + random.normal(0, roughness * (high - low), (side, side))
        field[random.random(field.shape) < draw(st.sampled_from([0, 0.3, 1]))] = np.nan
        values.append(field.clip(low, high))
    casts = []
    for _ in range(draw(st.sampled_from([0, 1, MOST_CASTS]))):
        speed = random.uniform(1380, 1700) + random.normal(0, 100 * roughness, len(DEPTHS))
        top, bottom = sorted(random.integers(0, len(DEPTHS), 2))
        speed[:top] = speed[bottom + 1 :] = np.nan
        place = random.uniform([-90, -180], [90, 180])
        casts.append(row_of(place, 86400 * (day + random.uniform(-30, 30)), speed))
    return Packet(header, np.array(values), np.array(casts) if casts else NO_CASTS)


@given(packets(), st.sampled_from([None, KEY]))
def test_any_field_comes_back_within_half_a_step(packet, key):
    decoded = decode(encode(packet, key), key)
    assert decoded.header == packet.header._replace(
        keyed=bool(key), has_casts=len(packet.casts) > 0
    )
    np.testing.assert_array_equal(decoded.casts, packet.casts)
    for scale, found, sent in zip(SCALES, decoded.values, packet.values, strict=False):
        half_step = packet.header.step * scale.unit / 2
        np.testing.assert_allclose(found, sent, rtol=0, atol=half_step + 1e-5)


@pytest.mark.parametrize("step", STEPS[::9])
def test_sea_ice_is_exact(step):
    assert (decode(uniform_packet(0, -1.8, step=step)).values == np.float32(-1.8)).all()


@given(packets(), st.sampled_from([None, KEY]))
def test_every_bit_flip_truncation_and_padding_is_refused(packet, key):
    content = encode(packet, key)
    number, size = int.from_bytes(content), len(content)
    flipped = [(number ^ 1 << bit).to_bytes(size) for bit in range(8 * size)]
    cut = [part for end in range(size) for part in (content[:end], content[end + 1 :])]
    for damaged in [*flipped, *cut, content + b"\0", content + b"\r\n"]:
        with pytest.raises(InputError):
            decode(damaged, key)


def test_a_key_refuses_all_but_its_own_packets():
    for other in (None, KEY[::-1]):
        with pytest.raises(InputError, match="not made with this key"):
            decode(uniform_packet(0, 20, key=other), KEY)
    with pytest.raises(InputError, match="made with a key"):
        decode(uniform_packet(0, 20, key=KEY))
    rechecked = uniform_packet(0, 20, key=KEY)[:-4]
    with pytest.raises(InputError, match="disagrees"):
        decode(rechecked + checksum(rechecked, None))


def test_a_later_version_is_named():
    content = b"\x60" + uniform_packet(0, 20)[1:-4]
    with pytest.raises(InputError, match="format 3 needs a newer"):
        decode(content + checksum(content, None))


@given(
    st.sampled_from([b"", b"\x22\x5c", b"\x2a\x5c", b"\x32\x5c", b"\x42\x5c"]),
    st.binary(max_size=60),
)
def test_any_bytes_decode_or_are_refused(start, rest):
    content = bytearray(start + rest)
    content[5:6] = bytes(byte & 0xC7 for byte in content[5:6])  # small squares keep this quick
    check_packet(bytes(content))


def test_kelvin_is_not_packed():
    with pytest.raises(InputError, match="SST 293 is not between"):
        uniform_packet(0, 293)


def test_describe_says_whether_a_mac_was_checked(monkeypatch):
    monkeypatch.delenv("SSPKERAS_KEY", raising=False)
    content = uniform_packet(0, -1.8, west=175, days=31, key=KEY)
    description = describe(content)
    assert "NOT checked" in description["check"]
    assert description["box"] == "-25,-15,175,-175"
    assert description["sst"]["period"] == "2023-01-01 to 2023-01-31"
    assert description["sst"]["lowest"] == -1.8
    monkeypatch.setenv("SSPKERAS_KEY", KEY.decode())
    assert describe(content)["check"] == "MAC, correct"


def test_keys_ignore_line_ends_and_are_never_short(tmp_path, monkeypatch):
    (tmp_path / "key").write_bytes(KEY + b"\r\n")
    assert read_key(tmp_path / "key") == KEY
    monkeypatch.setenv("SSPKERAS_KEY", "")
    with pytest.raises(InputError, match="at least 16"):
        read_key()


def test_hex_may_be_saved_by_any_editor(tmp_path):
    content = uniform_packet(0, 20)
    (tmp_path / "a.HEX").write_text(f"\n{content.hex(' ').upper()}\r\n", "utf-8-sig")
    assert read_message(tmp_path / "a.HEX") == content


def documented_vectors():
    blocks = re.findall(r"```vector\n(.*?)```", (ROOT / "docs/packet.md").read_text(), re.DOTALL)
    assert len(blocks) == 4
    for block in blocks:
        message, *lines = block.splitlines()
        yield bytes.fromhex(message), " ".join(lines).split()


def listing(packet):
    """The form in which the specification, and the C decoder's test program, print a packet."""
    header = packet.header
    words = f"south {header.south} west {header.west} side {header.side} step {header.step}".split()
    for scale, period, values in zip(SCALES, header.periods, packet.values, strict=False):
        words += f"day {period.first_day} days {period.days}".split()
        words += ["-" if np.isnan(v) else str(round(v / scale.unit)) for v in values.flat]
    for north, east, hour, *speeds in packet.casts.tolist():
        words += map(str, ["north", north, "east", east, "hour", hour, *speeds])
    return words


def test_the_specifications_vectors_hold_both_ways():
    for content, words in documented_vectors():
        key = KEY if content[0] & 0x10 else None
        assert listing(decode(content, key)) == words
        assert encode(decode(content, key), key) == content


@pytest.fixture(scope="module")
def decode_in_c(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    program = tmp_path_factory.mktemp("c") / "print_packet"
    sources = [ROOT / "edge/c/sspkeras_packet.c", ROOT / "edge/c/print_packet.c"]
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", *sources, "-o", program], check=True)
    return lambda content: subprocess.run([program], input=content, capture_output=True)


@given(packets())
def test_the_c_decoder_agrees(decode_in_c, packet):
    content = encode(packet)
    assert decode_in_c(content).stdout.decode().split() == listing(decode(content))
    assert decode_in_c(content[:-1]).returncode == 1
