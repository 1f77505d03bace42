import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from link_invariants import check_nmea, sentence
from sspkeras_edge.link.nmea import Fix, WaterTemperature, read_sentences

RMC = "GPRMC,101500.25,A,2030.00,S,08015.00,W,1.2,90.0,050123,,,A"
GGA = "GNGGA,101500,2030.00,S,08015.00,W,1,08,0.9,1.0,M,,M,,"
ZDA = "GPZDA,101500.00,05,01,2023,00,00"
PLACE, TIME = (-20.5, -80.25), np.datetime64("2023-01-05T10:15:00")


def fixes(*bodies):
    return list(read_sentences(map(sentence, bodies)))


def test_each_sentence_gives_what_it_holds():
    assert fixes(RMC) == [Fix(PLACE, TIME)]
    assert fixes(GGA, ZDA) == [Fix(PLACE, None), Fix(None, TIME)]
    assert fixes("INGLL,2030.00,S,08015.00,W,101500,A,E") == [Fix(PLACE, None, True)]
    assert fixes(GGA.replace("W,1", "W,6")) == [Fix(PLACE, None, reckoned=True)]
    assert fixes("YXMTW,-1.5,C", "YXMTW,,C", "YXMTW,70,F") == [WaterTemperature(-1.5)]
    assert fixes(RMC.replace("050123", "060180")) == [Fix(PLACE, None)]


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
        *(GGA.replace("W,1", f"W,{quality}") for quality in ("0", "00", "7", "8", "08")),
        *(RMC[:-1] + mode for mode in "MS"),
        *(f"GPGLL,2030.00,S,08015.00,W,101500,A,{mode}" for mode in "MS"),
        RMC.replace("2030.00", "0000.00").replace("08015.00", "00000.00"),
        "GPGGA,,,,,,1",
    ],
)
def test_void_and_impossible_fixes_are_passed_over(body):
    assert fixes(body) == []


def test_a_simulators_sentences_that_have_no_mode_are_passed_over_too():
    simulated, old_rmc = GGA.replace("W,1", "W,8"), RMC.removesuffix(",A")
    assert fixes(simulated, old_rmc, ZDA) == []
    assert fixes(simulated, GGA, old_rmc) == [Fix(PLACE, None), Fix(PLACE, TIME)]


@given(st.integers(1, 90))
def test_a_stream_may_be_cut_anywhere_and_hold_noise(size):
    damaged = sentence(RMC).replace(b"2030", b"2130")
    stream = b"\xb5b$GPRMC,10" + sentence(RMC) + damaged + b"x" * 500 + sentence(GGA).strip()
    chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert list(read_sentences(chunks)) == [Fix(PLACE, TIME), Fix(PLACE, None)]


@given(st.sampled_from([RMC, GGA]), st.integers(0, 60), st.binary(max_size=6))
def test_any_bytes_give_a_possible_fix_or_none(body, place, noise):
    check_nmea(body.encode()[:place] + noise + body.encode()[place + len(noise) :])
