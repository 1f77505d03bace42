"""Cold-start time and peak memory, in a new environment that holds only ./edge. Linux only.

python benchmarks/onboard_footprint.py [--model FILE.tflite] [--venv DIR]
"""

import argparse
import json
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sspkeras_edge.inference.model import BUILT_IN
from sspkeras_edge.link.packet import Header, Packet, Period, encode
from sspkeras_edge.store.inbox import MOST_PACKETS, Inbox
from sspkeras_edge.store.install import install_model

EDGE = Path(__file__).parents[1] / "edge"
PLACE = ["--at", "-20.3,80.4", "--time", "2023-03-06"]
KEY = b"0123456789abcdef"
BASELINE = "import numpy, ai_edge_litert.interpreter"
# A child's ru_maxrss starts from its parent's, so each process reports its own peak.
REPORT_PEAK = (
    "import atexit, sys; "
    "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()))"
)


def peak_megabytes(status: str) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def made_up_packet(day: int, key: bytes | None = None) -> bytes:
    values = np.random.default_rng(day).normal(26, 0.3, (1, 32, 32))
    return encode(Packet(Header(-36, 64, 32, 336, (Period(day, 1),)), values), key)


def seconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def measure_service(program: str, state: Path, model: str | Path) -> None:
    """With a key, a packet to receive, and a change of model."""
    (state / "key").write_bytes(KEY)
    (state / "new.sbd").write_bytes(made_up_packet(19358 + MOST_PACKETS, KEY))
    command = [program, "run", "--state", str(state), "--watch", str(state), *PLACE]
    command += ["--listen", "0", "--nmea", "udp:0"]
    service = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        port = next(int(line.rpartition(":")[2]) for line in service.stderr if "queries" in line)
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.settimeout(30)
            client.connect(("127.0.0.1", port))
            waits = []
            for number in range(1000):
                if number == 500:
                    current = install_model(model, state)
                    next(line for line in service.stderr if f"model {current}" in line)
                started = time.perf_counter()
                client.send(b'{"depth": 50}')
                reply = json.loads(client.recv(65536))
                waits.append(time.perf_counter() - started)
        peak = peak_megabytes(Path(f"/proc/{service.pid}/status").read_text())
        wait = 1000 * statistics.median(waits)
        print(f"run: {peak:.1f} MB after 1000 queries of {wait:.1f} ms, status {reply['status']}")
    finally:
        service.terminate()
        service.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--venv", type=Path, help="keep the environment here, to reuse it")
    parser.add_argument("--runs", type=int, default=30)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        venv, state = args.venv or Path(folder, "venv"), Path(folder, "state")
        python, program = str(venv / "bin/python"), str(venv / "bin/sspkeras-edge")
        if not venv.exists():
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        source = shutil.copytree(EDGE, Path(folder, "edge"))  # keeps build files out of the tree
        subprocess.run([python, "-m", "pip", "install", "-q", source], check=True)
        for day in range(19358, 19358 + MOST_PACKETS):
            Inbox(state).receive(made_up_packet(day))
        if args.model:
            install_model(args.model, state)
        estimate = ["estimate", "--state", str(state), *PLACE]
        commands = [python, "-c", BASELINE], [program, *estimate]
        pairs = [[seconds(command) for command in commands] for _ in range(args.runs)]
        imports, cold = np.median(pairs, axis=0)
        print(f"importing NumPy and LiteRT: {imports:.3f} s; a cold estimate: {cold:.3f} s")
        print(f"ratio {cold / imports:.2f} (medians of {args.runs} alternating runs)")
        run_main = "from sspkeras_edge.cli import main; main()"
        for name, code in (("imports alone", BASELINE), ("estimate", run_main)):
            command = [python, "-c", f"{REPORT_PEAK}; {code}", *estimate]
            status = subprocess.run(command, check=True, capture_output=True, text=True).stderr
            print(f"{name}: {peak_megabytes(status):.1f} MB")
        measure_service(program, state, args.model or BUILT_IN)


if __name__ == "__main__":
    main()
