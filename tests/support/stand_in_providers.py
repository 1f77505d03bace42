"""The data providers on loopback, answering for a made-up sea as they are described to."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import numpy as np

from made_up_sea import argo_rows, described, sst_field


def erddap_error(status, message):
    return status, f'Error {{\n code={status};\n message="{message}";\n}}'.encode()


NO_ROWS = erddap_error(404, "Not Found: Your query produced no matching results.")
RELOADING = erddap_error(404, "Not Found: Currently unknown datasetID=it")
TOO_MUCH = erddap_error(413, "Payload Too Large: Your query produced too much data.")
NOT_FOUND = 404, b"<html>Not Found</html>"
# Each gridded dataset's first day, how many days late it runs, and the hour of its stamps.
GRIDS = {
    "ncdcOisst21Agg_LonPM180": ("1981-09-01", 15, 12),
    "ncdcOisst21NrtAgg_LonPM180": ("2020-04-01", 2, 12),
    "noaacwBLENDEDsshDaily": ("2015-01-01", 2, 0),
    "nesdisSSH1day": ("2017-02-13", 70, 0),
}
SEA_LEVEL_ANOMALY = 0.12  # m


def mean_topography(model, latitude, longitude):
    """In place of a model's: the made-up sea has one up to 30 N."""
    return np.where(latitude < 30, 1.1, np.nan) + 0 * longitude


def netcdf(dataset):
    return bytes(dataset.to_netcdf(engine="scipy"))


def field(days, step, *edges):
    """The made-up SST of the first 100 days of 2023, over and over."""
    numbers = (np.array(days) - np.datetime64("2023-01-01")).astype(int)
    made = sst_field(numbers % 100, step, *edges)
    return made.assign_coords(time=("time", numbers, made.time.attrs))


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        request, server = unquote(self.path), self.server
        server.requests.append(request)
        fault = next((f for part, f in server.down.items() if part in request), None)
        fault = fault or (server.faults.pop(0) if server.faults else None)
        if fault == "silent":
            server.finished.wait(1)
            return
        status, body = fault[:2] if isinstance(fault, tuple) else self.answer(request)
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", fault[2])
        if fault != "cut, with no length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-300] if fault in ("cut", "cut, with no length") else body)

    def answer(self, request):
        for ending, path in self.server.samples.items():
            if request.endswith(ending):
                return 200, path.read_bytes()
        if name := next((name for name in GRIDS if name in request), None):
            first, delay, hour = GRIDS[name]
            days = np.arange(np.datetime64(first), self.server.today - delay + 1)
            stamps = days[self.has(request, days)] + np.timedelta64(3600 * hour, "s")
            return self.description(stamps) if "/info/" in request else self.grid(request, stamps)
        return self.table(request) if "/tabledap/" in request else self.daily_file(request)

    def has(self, request, days):
        gaps = [day for part, gap in self.server.gaps.items() if part in request for day in gap]
        return ~np.isin(days, np.array(gaps, "datetime64[D]"))

    def description(self, stamps):
        first, last = stamps[[0, -1]].astype(int)
        heading = "Row Type,Variable Name,Attribute Name,Data Type,Value"
        return (
            200,
            f'{heading}\nattribute,time,actual_range,double,"{first:.9E}, {last:.9E}"'.encode(),
        )

    def grid(self, request, stamps):
        times, *_, north, east = re.findall(r"\[\((.+?)Z?\):1:\((.+?)Z?\)\]", request)
        times = np.array(times, "datetime64[s]")
        edges = [(float(low) - 0.125, float(high) + 0.125) for low, high in (north, east)]
        beyond = times[0] < stamps[0] or times[1] > stamps[-1]
        if beyond or not -180 <= edges[1][0] < edges[1][1] <= 180:
            return NO_ROWS
        first, last = abs(stamps - times[:, None]).argmin(1)
        if last - first >= self.server.most_days:
            return self.server.too_much
        made = field(stamps[first : last + 1].astype("datetime64[D]"), 0.25, *edges)
        if "?sla" in request:
            made = described(made.rename(sst="sla"), sla="m", time="days since 2023-01-01")
            made.sla[:] = SEA_LEVEL_ANOMALY
        return 200, netcdf(made)

    def table(self, request):
        columns = request.partition("?")[2].partition("&")[0].split(",")
        start, end, *box = re.findall(r"[<>]=?([^&Z]+)", request)
        start, end = np.array([start, end], "datetime64[D]")
        south, north, west, east = map(float, box)
        if end - start > self.server.most_days or east - west > self.server.most_degrees:
            return self.server.too_much
        inside = [
            (name, moment, latitude, longitude)
            for name, moment, latitude, longitude in self.server.floats
            if start <= moment < end and south <= latitude <= north and west <= longitude <= east
        ]
        return (200, netcdf(argo_rows(inside)[columns])) if inside else NO_ROWS

    def daily_file(self, request):
        if not (named := re.search(r"/(\d{4})(\d\d)(\d\d)_prof|\.(\d{4})(\d\d)(\d\d)", request)):
            return NOT_FOUND
        day = np.datetime64("-".join(filter(None, named.groups())))
        if "_prof" in request:
            floats = [one for one in self.server.floats if one[1].astype("datetime64[D]") == day]
            return (200, netcdf(argo_rows(floats))) if floats else NOT_FOUND
        age = (self.server.today - day).astype(int)
        if self.has(request, day) and (2 <= age < 15 if "_prelim" in request else age >= 15):
            return 200, netcdf(field([day], 1))
        return NOT_FOUND

    def log_message(self, *arguments):
        pass


@contextmanager
def providers(today, floats):
    """A running server, whose attributes a test may change.

    `faults` are played out, one a request. `down` gives a lasting fault, and `gaps` the missing
    days, for requests that hold a text. `floats` are (name, time, latitude, longitude).
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.today, server.floats, server.finished = today, floats, threading.Event()
        server.requests, server.faults = [], []
        server.down, server.gaps, server.samples = {}, {}, {}
        server.most_days, server.most_degrees, server.too_much = 366, 360, TOO_MUCH
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()
