"""Reading casts, beside pandas and python-ctd (`pip install ctd`), in CPU time on made-up files.

Each side ends with depths, times and sound speeds. Only ours also checks the samples.
"""

import tempfile
import time
from pathlib import Path

import ctd
import gsw
import numpy as np
import pandas as pd
from timing import row

from sspkeras_edge import read_casts

START = np.datetime64("2024-01-01T00:00:00")
NAMES = ("prDM: Pressure [db]", "t090C: Temperature", "c0S/m: Conductivity", "sal00: Salinity")


def water(pressure, seed):
    noise = np.random.default_rng(seed).normal(0, 0.003, (2, len(pressure)))
    temperature = 4 + 20 * np.exp(-pressure / 300) + noise[0]
    salinity = 34.7 + np.exp(-pressure / 200) + noise[1]
    return pressure, temperature, gsw.C_from_SP(salinity, temperature, pressure) / 10, salinity


def write_csv(path, seed, samples, moving=False):
    step = np.arange(samples)
    pressure = 2 + abs((step + 500) % 1000 - 500) if moving else 2.0 + step
    times = START + seed * 86400 + step * moving
    north = 20 + seed / 100 + step * moving * 3e-6
    lines = (
        f"{when}Z,{latitude:.5f},-40.50000,{p:.2f},{t:.4f},{s:.4f}\n"
        for when, latitude, p, t, _, s in zip(times, north, *water(pressure, seed), strict=True)
    )
    path.write_text("time,latitude,longitude,pressure,temperature,salinity\n" + "".join(lines))


def write_cnv(path, seed, samples):
    when = (START + seed * 86400).item().strftime("%b %d %Y %H:%M:%S")
    lines = ["* Sea-Bird SBE 9 Data File:", "* NMEA Latitude = 20 30.00 N"]
    lines += ["* NMEA Longitude = 040 30.00 W", f"* NMEA UTC (Time) = {when}"]
    lines += [f"# name {n} = {name}" for n, name in enumerate(NAMES)]
    lines += ["# bad_flag = -9.990e-29", "*END*"]
    scans = zip(*water(2.0 + np.arange(samples), seed), strict=True)
    path.write_text("\n".join(lines + ["".join(f"{v:11.4f}" for v in s) for s in scans]) + "\n")


def speeds(pressure, temperature, salinity, latitude, longitude):
    absolute = gsw.SA_from_SP(salinity, pressure, longitude, latitude)
    speed = gsw.sound_speed_t_exact(absolute, temperature, pressure)
    return -gsw.z_from_p(pressure, latitude), speed


def by_pandas(folder):
    for path in sorted(folder.iterdir()):
        table = pd.read_csv(path, parse_dates=["time"])
        names = ("pressure", "temperature", "salinity", "latitude", "longitude")
        speeds(*(table[name].to_numpy() for name in names))


def by_ctd(folder):
    for path in sorted(folder.iterdir()):
        cast = ctd.from_cnv(path)
        place = cast._metadata["lat"], cast._metadata["lon"]
        speeds(cast.index.to_numpy(), cast["t090C"].to_numpy(), cast["sal00"].to_numpy(), *place)


def seconds(read, path, runs=2):
    times = []
    for _ in range(runs):
        started = time.process_time()
        read(path)
        times.append(time.process_time() - started)
    return min(times)


def main():
    row("Input", "Ours, s", "Rival", "Its s", "Times as fast")
    row(*["---"] * 5)
    for ending, write, name, rival, samples in (
        ("csv", write_csv, "pandas", by_pandas, 100),
        ("csv", write_csv, "pandas", by_pandas, 1000),
        ("cnv", write_cnv, "ctd", by_ctd, 1000),
    ):
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(1000):
                write(Path(folder, f"{seed}.{ending}"), seed, samples)
            ours, theirs = (seconds(read, Path(folder)) for read in (read_casts, rival))
        what = f"1,000 .{ending} files of {samples:,} rows"
        row(what, f"{ours:.2f}", name, f"{theirs:.2f}", f"{theirs / ours:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        for samples in (100_000, 1_000_000):
            write_csv(path := Path(folder, "log.csv"), 0, samples, moving=True)
            row(f"A vehicle's log of {samples:,} rows", f"{seconds(read_casts, path):.2f}", *"   ")


if __name__ == "__main__":
    main()
