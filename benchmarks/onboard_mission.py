"""A simulated mission: made-up SST, a link that loses, repeats, delays and damages packets.

python benchmarks/onboard_mission.py [--model FILE.tflite] [--days 90] [--small-disk DIR]

DIR is an empty file system of a few megabytes, such as a tmpfs. The store is then kept there, and
the disk is full from day 40 to day 45.
"""

import argparse
import contextlib
import errno
import json
import logging
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sspkeras_edge.link.nmea import Fix
from sspkeras_edge.link.packet import Header, Packet, Period, encode
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings

FIRST_DAY = 19358
LOSS, REPEATS, DAMAGE, MOST_DELAY_DAYS = 0.3, 0.2, 0.05, 3
SENT_A_DAY = 4


class Day(NamedTuple):
    number: int
    resident_bytes: int
    disk_bytes: int
    statuses: Counter[str]


def position(hour: int) -> tuple[float, float]:
    """Ten miles east a day, round and round a stretch of the Indian Ocean."""
    return -20.3, 72 + hour / 144 % 30


def send(hour: int, random: np.random.Generator) -> Iterator[tuple[int, int | None, bytes]]:
    """Each copy of yesterday's SST that arrives: its hour, its date if it is whole, its bytes."""
    day = FIRST_DAY + hour // 24 - 1
    header = Header(-25, int(position(hour)[1]) - 5, 10, 336, (Period(day, 1),))
    content = encode(Packet(header, random.normal(25, 0.3, (1, 10, 10))))
    for _ in range(0 if random.random() < LOSS else 1 + (random.random() < REPEATS)):
        arrival = hour + int(random.integers(24 * MOST_DELAY_DAYS))
        yield (arrival, None, content[:-3]) if random.random() < DAMAGE else (arrival, day, content)


@contextlib.contextmanager
def counting_full_disk(counts: Counter[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        counts["writes that met a full disk"] += 1


def mission(settings: Settings, days: int, full: range = range(0), hours: int = 1) -> Iterator[Day]:
    """Raises if an answer, asked for every `hours`, does not rest on the newest packet accepted."""
    onboard, random = Onboard(settings), np.random.default_rng(0)
    on_the_way: list[tuple[int, int | None, bytes]] = []
    newest, filler = None, settings.state.with_name("filler")
    for number in range(days):
        if number in full:
            with contextlib.suppress(OSError), filler.open("ab") as file:
                while True:
                    file.write(bytes(4096))
        else:
            filler.unlink(missing_ok=True)
        statuses = Counter[str]()
        for hour in range(24 * number, 24 * number + 24, hours):
            onboard.navigation.update(Fix(position(hour), Period(FIRST_DAY, 1).start + 3600 * hour))
            onboard.navigation.save()
            if hour % (24 // SENT_A_DAY) == 0:
                on_the_way += send(hour, random)
            for message in [message for message in on_the_way if message[0] <= hour]:
                with counting_full_disk(statuses):
                    onboard.receive_or_keep(message[2])
                    on_the_way.remove(message)
                    newest = max(newest or 0, message[1] or 0) or None
            with counting_full_disk(statuses):
                onboard.write_profiles()
            reply = json.loads(onboard.answer(b'{"depth": 50}'))
            statuses[reply["status"]] += 1
            age = newest and max(FIRST_DAY + hour / 24 - newest - 1, 0)
            if (age is None) != (reply["sst_age"] is None) or abs(
                (age or 0) - (reply["sst_age"] or 0)
            ) > 0.01:
                raise AssertionError(f"hour {hour}: the SST should be {age} days old, in {reply}")
        resident = int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0])
        disk = sum(path.stat().st_size for path in settings.state.rglob("*") if path.is_file())
        yield Day(number + 1, resident * 1024, disk, statuses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--small-disk", type=Path)
    args = parser.parse_args()
    logging.disable()
    statuses = Counter[str]()
    with tempfile.TemporaryDirectory(dir=args.small_disk) as folder:
        settings = Settings(state=Path(folder, "state"), model=args.model)
        for day in mission(settings, args.days, range(40, 45) if args.small_disk else range(0)):
            statuses += day.statuses
            if day.number % (args.days // 9 or 1) == 0:
                memory, disk = day.resident_bytes / 1e6, day.disk_bytes / 1e3
                print(
                    f"simulated day {day.number:3}: {memory:.1f} MB resident, {disk:.1f} kB stored"
                )
    print(f"every hourly answer used the newest accepted packet: {dict(statuses)}")


if __name__ == "__main__":
    main()
