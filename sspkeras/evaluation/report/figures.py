"""The report's charts of errors, profiles and training."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.cases import NETWORK
from sspkeras.evaluation.report.style import COLOURS, GREY, deepest, depth_axis, numbers, panels
from sspkeras.evaluation.scoring import WHOLE
from sspkeras.evaluation.verdict import place_name
from sspkeras_edge.profile import Z_90

_BY_DEPTH = ("atlas", "history", "seof_r", "cnn", "start", NETWORK)


def summary(metrics: Record) -> Figure:
    figure, (bars, by_depth, example) = panels(4.4, 3, width_ratios=[1, 1.1, 1])
    _method_bars(bars, metrics)
    _error_by_depth(by_depth, metrics)
    middle = metrics["examples"][(len(metrics["examples"]) - 1) // 2]
    _profile(example, middle, metrics)
    example.legend(loc="lower right")
    return figure


def examples(metrics: Record) -> Figure | None:
    if len(metrics["examples"]) < 2:
        return None
    figure, axes = panels(4.2, len(metrics["examples"]))
    for panel, example in zip(axes, metrics["examples"], strict=True):
        _profile(panel, example, metrics, label=panel is axes[0])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def training(metrics: Record) -> Figure | None:
    if not metrics["training"] or not metrics["training"]["fits"]:
        return None
    attention = metrics["training"]["attention"]
    figure, axes = panels(3.8, 3 if attention else 2)
    for name, fit in metrics["training"]["fits"].items():
        colour, label = COLOURS[name], metrics["methods"][name]["label"]
        rmse, best = fit["validation_rmse"], fit["epoch"].index(fit["best_epoch"])
        axes[0].plot(fit["epoch"], rmse, "o-", markevery=[best], color=colour, label=label)
        axes[1].plot(fit["epoch"], numbers(fit["loss"]), ".:", color=colour, label="Training")
        axes[1].plot(fit["epoch"], fit["validation_loss"], color=colour, label="Validation")
    axes[0].set(title="Convergence; the dot marks the epoch kept", ylabel="Validation RMSE (m/s)")
    axes[0].legend()
    axes[1].set(title="Loss")
    axes[1].legend(handles=axes[1].lines[:2])
    for panel in axes[:2]:
        panel.set_xlabel("Epoch")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.grid()
    if attention:
        _attention(axes[2], attention)
    return figure


def _method_bars(axes: Axes, metrics: Record) -> None:
    methods = sorted(metrics["methods"].items(), key=lambda item: -item[1]["rmse"][WHOLE])
    in_water = [method["needs_in_water_data"] for _, method in methods]
    bars = axes.barh(
        [method["label"] + "*" * method["needs_in_water_data"] for _, method in methods],
        [method["rmse"][WHOLE] for _, method in methods],
        0.68,
        color=[COLOURS.get(name, GREY) for name, _ in methods],
        hatch=["///" * marked for marked in in_water],
        edgecolor="white",
    )
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.margins(x=0.16)
    axes.tick_params(axis="y", length=0)
    axes.set_title(f"Error by method\n{metrics['data']['profiles']:,} profiles")
    axes.set_xlabel("RMSE (m/s)" + "    *needs in-water data" * any(in_water))


def _error_by_depth(axes: Axes, metrics: Record) -> None:
    table = metrics["by_depth"]
    depth = table["depth"]
    for name in filter(table["rmse"].__contains__, _BY_DEPTH):
        style: Record = {"color": COLOURS[name], "lw": 2.4 if name == NETWORK else 1.3}
        axes.plot(
            numbers(table["rmse"][name]), depth, label=metrics["methods"][name]["label"], **style
        )
    spread = numbers(table["network_spread"])
    axes.plot(spread, depth, ":", color=COLOURS[NETWORK], label="Stated spread")
    depth_axis(axes, deepest(depth, table["rmse"][NETWORK]))
    axes.set(title="Error by depth\n", xlabel="RMSE (m/s)", xlim=(0, None))
    axes.legend(loc="lower right", reverse=True)
    axes.grid()


def _profile(axes: Axes, example: Record, metrics: Record, label: bool = False) -> None:
    depth, speed = metrics["by_depth"]["depth"], numbers(example[NETWORK])
    band, blue = Z_90 * numbers(example["spread"]), COLOURS[NETWORK]
    axes.plot(
        numbers(example["measured"]), depth, color="black", lw=1.2, label="Measured", zorder=4
    )
    axes.plot(speed, depth, color=blue, lw=2, label="Network", zorder=3)
    axes.fill_betweenx(
        depth, speed - band, speed + band, color=blue, alpha=0.2, lw=0, label="90% interval"
    )
    axes.plot(numbers(example["atlas"]), depth, "--", color=COLOURS["atlas"], lw=1.2, label="Atlas")
    depth_axis(axes, deepest(depth, speed), label)
    place = place_name(example["latitude"], example["longitude"])
    axes.set_title(
        f"{example['title']} profile: {example['rmse']:.2f} m/s\n{place}, {example['date']}"
    )
    axes.set_xlabel("Sound speed (m/s)")
    axes.locator_params("x", nbins=4)
    axes.grid()


def _attention(axes: Axes, attention: Record) -> None:
    shades = np.linspace(1, 0.3, len(attention["epoch"]))[::-1]
    for epoch, share, alpha in zip(attention["epoch"], attention["share"], shades, strict=True):
        axes.plot(
            share, attention["depth"], color=COLOURS[NETWORK], alpha=alpha, label=f"Epoch {epoch}"
        )
    axes.axvline(1, color=GREY, lw=1, ls="--")
    depth_axis(axes, attention["depth"][-1])
    axes.set(
        title="Attention received, by depth", xlabel="Multiple of an even share", xlim=(0, None)
    )
    axes.legend()
    axes.grid()
