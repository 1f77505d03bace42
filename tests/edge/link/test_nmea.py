import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from link_invariants import check_nmea, sentence
from sspkeras_edge.link.nmea import read_fixes

RMC = "GPRMC,101500.25,A,2030.00,S,08015.00,W,1.2,90.0,050123,,,A"
GGA = "GNGGA,101500,2030.00,S,08015.00,W,1,08,0.9,1.0,M,,M,,"
ZDA = "GPZDA,101500.00,05,01,2023,00,00"
PLACE, TIME = (-20.5, -80.25), np.datetime64("2023-01-05T10:15:00")


def fixes(*bodies):
    return list(read_fixes(map(sentence, bodies)))


def test_each_sentence_gives_what_it_holds():
    assert fixes(RMC) == [(PLACE, TIME)]
    assert fixes(GGA, ZDA) == [(PLACE, None), (None, TIME)]
    assert fixes("INGLL,2030.00,S,08015.00,W,101500,A,E") == [(PLACE, None)]
    assert fixes(RMC.replace("050123", "060180")) == [(PLACE, None)]


@pytest.mark.parametrize(
    "body",
    [
        ZDA,
        RMC.replace(",A,", ",V,"),
        RMC[:-1] + "N",
        RMC.replace("2030.00", "2060.00"),
        RMC.replace("2030.00", "9030.00"),
        RMC.replace(",S,", ",,"),
        RMC.replace("GPRMC", "PGRMC"),
        GGA.replace("W,1", "W,0"),
        "GPGGA,,,,,,1",
    ],
)
def test_void_and_impossible_fixes_are_passed_over(body):
    assert fixes(body) == []


@given(st.integers(1, 90))
def test_a_stream_may_be_cut_anywhere_and_hold_noise(size):
    damaged = sentence(RMC).replace(b"2030", b"2130")
    stream = b"\xb5b$GPRMC,10" + sentence(RMC) + damaged + b"x" * 500 + sentence(GGA).strip()
    chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert list(read_fixes(chunks)) == [(PLACE, TIME), (PLACE, None)]


@given(st.sampled_from([RMC, GGA]), st.integers(0, 60), st.binary(max_size=6))
def test_any_bytes_give_a_possible_fix_or_none(body, place, noise):
    check_nmea(body.encode()[:place] + noise + body.encode()[place + len(noise) :])
