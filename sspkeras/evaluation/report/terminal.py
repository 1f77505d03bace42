"""A report's verdict and main table, for the terminal."""

from rich.console import Console
from rich.table import Table

from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.scoring import WHOLE


def print_summary(metrics: Record) -> None:
    console, bands = Console(markup=False, highlight=False, emoji=False), metrics["bands"]
    table = Table("RMSE, m/s", box=None, pad_edge=False)
    for band in bands:
        table.add_column(band, justify="right")
    for method in metrics["methods"].values():
        cells = (f"{method['rmse'][band]:.3f}" if band in method["rmse"] else "" for band in bands)
        table.add_row(method["label"] + " (in water)" * method["needs_in_water_data"], *cells)
    table.add_row("Profiles", *(f"{band['profiles']:,}" for band in bands.values()))
    console.print(table)
    lines = [
        "",
        metrics["verdict"]["headline"],
        f"Its 90% interval held {bands[WHOLE]['inside_90']:.0%} of the measured water.",
        *(f"Warning: {warning}" for warning in metrics["verdict"]["warnings"]),
        *(f"Rejected: {why} ({count:,})" for why, count in metrics["data"]["rejected"].items()),
    ]
    console.print("\n".join(lines), soft_wrap=True)
