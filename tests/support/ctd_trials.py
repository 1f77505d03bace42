"""Trials of the running service with a CTD on a pseudo-terminal. Linux only.

python tests/support/ctd_trials.py replay MISSION.csv.gz [--kills N] [--noise SHARE]
python tests/support/ctd_trials.py load [--seconds S]

A mission has the columns of `COLUMNS`, in that order.
"""

import argparse
import gzip
import os
import re
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from running_service import Service, until
from sspkeras_edge import Estimator, read_casts
from terminals import open_terminal

COLUMNS = "time,latitude,longitude,depth,temperature,salinity"


def peak_megabytes(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def processor_seconds(service):
    tasks = Path(f"/proc/{service.process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9


def query_milliseconds(service, away=0.0, **query):
    """With `away`, each is that many degrees from the last, and so is worked out afresh."""
    waits = []
    for number in range(100):
        if away:
            query["latitude"] += away * (-1) ** number
        started = time.perf_counter()
        assert "error" not in service.ask(depth=20, **query)
        waits.append(time.perf_counter() - started)
    return round(1000 * float(np.median(waits)), 2)


def with_noise(lines, share, random):
    """Every line, and among them some that are torn, run together, garbled, or from the air."""
    for line in lines:
        if random.random() < share:
            cut, when_and_where = random.integers(line.rindex(b",")), line.rsplit(b",", 3)[0]
            yield [
                line[:cut],
                line[cut + 21 :],
                line[:-1] + line,
                line[:cut] + b"\xfe\0" + line[cut:],
                random.bytes(40),
                when_and_where + b",0.03,31.2,0.004",
            ][random.integers(6)]
        yield line


class Rig(ExitStack):
    """The service, and the instrument's end of its serial line."""

    def __init__(self, state, columns, *options):
        super().__init__()
        self.state, (self._instrument, self._port) = state, open_terminal()
        self._options = "--ctd", os.ttyname(self._port), "--ctd-columns", columns, *options
        self.callback(os.close, self._instrument)
        self.callback(os.close, self._port)

    def start(self):
        self.service = self.enter_context(Service(self.state, *self._options))
        until(lambda: "CTD: reading" in self.service.log)

    def cut_power(self):
        self.service.process.kill()
        self.service.process.wait()

    def write(self, lines):
        content = b"".join(line + b"\r\n" for line in lines)
        while content:
            content = content[os.write(self._instrument, content) :]

    def last_sample(self):
        return (self.service.ask(samples=[])["last_sample"] or "").encode()


def replay(mission, state, stops=10, kills=0, noise=0.0, seed=0):
    """At each stop, yields the query, the service, and the most that it differs from the file.

    After a kill, what was lost is sent again, so that the answers can still be compared.
    """
    random, estimator, casts = np.random.default_rng(seed), Estimator(), read_casts(mission)
    lines = gzip.decompress(mission.read_bytes()).splitlines()[1:]
    times = np.array([line[:20] for line in lines])
    ends = times.searchsorted(times[np.linspace(0, len(lines) - 1, stops + 1, dtype=int)], "right")
    killed, sent = random.choice(ends[1:], kills, replace=False), 0
    with Rig(state, COLUMNS) as rig:
        rig.start()
        for end in ends[1:]:
            rig.write(with_noise(lines[sent:end], noise, random))
            if end in killed:
                time.sleep(random.uniform(0, 6))
                rig.cut_power()
                rig.start()
                rig.write(lines[times.searchsorted(rig.last_sample(), "right") : end])
            sent, (when, north, east, *_) = end, lines[end - 1].decode().split(",")
            until(lambda last=times[end - 1]: rig.last_sample() == last)
            query = {"latitude": float(north), "longitude": float(east), "time": when}
            reply = rig.service.ask(**query, step=2)
            profile = estimator.estimate(*query.values(), casts=casts, step=2)
            yield query, rig.service, np.abs(profile.sound_speed - reply["sound_speed"]).max()


def load(state, seconds):
    """A made-up SBE 49 on a vehicle that dives at 0.5 m/s, in real time; then a power cut."""
    place = "--at", "-20.3,80.4", "--time", "2026-02-01"
    with Rig(state, "temperature,conductivity:S/m,pressure", *place) as rig:
        rig.start()
        used, started = processor_seconds(rig.service), time.monotonic()
        for scan in range(16 * seconds):
            time.sleep(max(started + scan / 16 - time.monotonic(), 0))
            pressure = 102 - abs(scan / 32 % 200 - 100)
            temperature = 27 - pressure / 25
            rig.write([b"%8.4f,%9.5f,%9.3f" % (temperature, 2.65 + 0.106 * temperature, pressure)])
        share = (processor_seconds(rig.service) - used) / (time.monotonic() - started)
        wait, peak = query_milliseconds(rig.service), peak_megabytes(rig.service)
        cut_at = np.datetime64(rig.service.ask(depth=0)["time"][:-1])
        rig.cut_power()
        rig.start()
        lost = cut_at - np.datetime64(rig.last_sample()[:-1].decode())
        print(f"{share:.1%} of a core, {peak:.1f} MB, {wait} ms a query; a kill lost {lost}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["replay", "load"])
    parser.add_argument("mission", type=Path, nargs="?")
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--noise", type=float, default=0)
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder, "state")
        if args.trial == "load":
            return load(state, args.seconds)
        for query, service, miss in replay(args.mission, state, kills=args.kills, noise=args.noise):
            near, far = (query_milliseconds(service, away, **query) for away in (0, 0.001))
            peak = peak_megabytes(service)
            stored = sum(path.stat().st_size for path in state.glob("samples/*")) / 1e6
            print(
                f"{query['time']}: within {miss:.3f} m/s of the file; {near} ms a query, "
                f"{far} ms afresh; {peak:.1f} MB; {stored:.1f} MB stored"
            )


if __name__ == "__main__":
    main()
