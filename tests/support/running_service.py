"""`sspkeras-edge run` in a process of its own, on loopback."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time


def until(condition):
    for _ in range(1500):
        if result := condition():
            return result
        time.sleep(0.02)
    raise AssertionError("it never happened")


class Service:
    """As a context, it is killed on leaving, like a computer that loses power."""

    def __init__(self, state, *options, **environment):
        self._log = state.with_name(f"{state.name}.log")
        command = ["-m", "sspkeras_edge", "run", "--state", state, "--listen", 0, *options]
        with self._log.open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, *map(str, command)],
                stderr=errors,
                env=os.environ | environment,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self.client = socket.socket(type=socket.SOCK_DGRAM)
        self.client.settimeout(60)

    def __enter__(self):
        until(lambda: "queries" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self._queries = self.address("queries")
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.client.close()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def address(self, purpose):
        return "127.0.0.1", int(re.findall(rf"{purpose} on UDP [\d.]+:(\d+)", self.log)[0])

    def send(self, purpose, content):
        return self.client.sendto(content, self.address(purpose))

    def ask(self, **query):
        self.client.sendto(json.dumps(query).encode(), self._queries)
        return json.loads(self.client.recv(65536))

    def stop(self):
        """As systemd does, or a user at a Windows console. Gives the exit status."""
        self.process.send_signal(getattr(signal, "CTRL_BREAK_EVENT", signal.SIGTERM))
        return self.process.wait(60)
