"""Answers all over the globe from made-up packets, to compare two computers.

python benchmarks/onboard_answers.py FILE.npz [--model FILE.tflite]

The first run writes FILE.npz. A second run, elsewhere, decodes the same packets, and fails if any
status differs or any speed is off by more than 0.02 m/s.
"""

import argparse
import platform
import sys
import tempfile
from pathlib import Path

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.estimator import Estimator
from sspkeras_edge.inference.model import selftest
from sspkeras_edge.link.packet import Header, Packet, Period, decode, encode
from sspkeras_edge.reading import Cast
from sspkeras_edge.store.inbox import Inbox

TOLERANCE = 0.02


def made_up_packets() -> list[str]:
    random, packets = np.random.default_rng(0), []
    for number in range(300):
        south, west = int(random.integers(-70, 60)), int(random.integers(-180, 180))
        periods = (Period(int(random.integers(19358, 19723)), 1),) * (1 + number % 2)
        sst = 30 * np.cos(np.radians(south + 3)) ** 2 - 1 + random.normal(0, 0.4, (7, 7))
        values = np.array([sst, random.normal(0.5, 0.05, (7, 7))])[: len(periods)]
        packets.append(encode(Packet(Header(south, west, 7, 256, periods), values)).hex())
    return packets


def answer(estimator: Estimator, number: int, content: bytes) -> np.ndarray:
    """Status, speeds and spreads; all NaN where there is no estimate. Every third has a cast."""
    header = decode(content).header
    place = header.south + 3.3, header.west + 3.6, header.periods[0].end + number % 8 * 86400
    with tempfile.TemporaryDirectory() as state:
        Inbox(state).receive(content)
        sst, sea_level = Inbox(state).surface_at(*place)
    try:
        profile = estimator.estimate(*place, sst=sst, sea_level=sea_level)
        if number % 3 == 0:
            cast = Cast(*place, profile.depth[:8], profile.sound_speed[:8] + 1)
            profile = estimator.estimate(*place, sst=sst, sea_level=sea_level, casts=[cast])
    except InputError:
        return np.full(1 + 2 * len(estimator.model.depth), np.nan)
    return np.concatenate([[profile.status], profile.sound_speed, profile.sound_speed_std])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--model")
    args = parser.parse_args()
    estimator, saved = Estimator(args.model), np.load(args.file) if args.file.exists() else None
    packets = made_up_packets() if saved is None else saved["packets"]
    answers = np.array([answer(estimator, n, bytes.fromhex(p)) for n, p in enumerate(packets)])
    count = np.isfinite(answers[:, 0]).sum()
    print(f"{platform.machine()}: {count} profiles; self-test {selftest(estimator.model):.2g} m/s")
    if saved is None:
        np.savez(args.file, packets=packets, answers=answers)
        return
    speed, spread = map(np.nanmax, np.hsplit(abs(answers - saved["answers"])[:, 1:], 2))
    print(f"largest difference: {speed:.2g} m/s in speed, {spread:.2g} m/s in spread")
    if not np.allclose(answers, saved["answers"], rtol=0, atol=TOLERANCE, equal_nan=True):
        sys.exit(f"the answers differ by more than {TOLERANCE} m/s")


if __name__ == "__main__":
    main()
