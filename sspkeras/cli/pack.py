from pathlib import Path
from typing import Any

import click

from sspkeras.cli.latest import MARGIN_DEGREES, latest_inputs, latest_option


@click.command()
@click.option("--sst", metavar="FILES", help="SST: a file, folder or glob.")
@click.option("--sea-level", metavar="FILES", help="Sea level, to send as well.")
@click.option("--casts", metavar="FILES", help="Floats or other casts: send the nearest as well.")
@click.option("--no-casts", is_flag=True, help="With --latest: leave the floats out.")
@latest_option
@click.option("--at", required=True, metavar="LAT,LON", help="The middle of the square.")
@click.option("--time", metavar="T", help="Send the latest fields begun by then.  [default: now]")
@click.option(
    "--bytes",
    "size",
    default=50,
    show_default=True,
    help="Most bytes: 50 is one credit, 270 fills a 9602 or 9603, 1890 a 9523.",
)
@click.option("--cells", type=int, help="The square's side.  [default: the largest within 0.10 C]")
@click.option("--key-file", type=Path, help="The shared key.  [default: $SSPKERAS_KEY, if set]")
@click.option("--out", type=Path, help="A .sbd or .hex file.  [default: print hex]")
@click.option("--overwrite", is_flag=True, help="Replace --out even if it is not a packet.")
@click.option("--rockblock", metavar="IMEI", help="Send it, as $ROCKBLOCK_USERNAME and _PASSWORD.")
@click.option("--flush", is_flag=True, help="With --rockblock: first drop ALL queued messages.")
def command(
    at: str,
    latest: bool,
    no_casts: bool,
    time: str | None,
    key_file: Path | None,
    out: Path | None,
    overwrite: bool,
    rockblock: str | None,
    flush: bool,
    **contents: Any,
) -> None:
    """Pack the SST and casts around a position into one satellite message."""
    import sspkeras
    from sspkeras.link import pack, send_rockblock
    from sspkeras.link.packing import TARGET_ERROR
    from sspkeras.places import point_at
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.files import write_atomically
    from sspkeras_edge.geo import parse_position
    from sspkeras_edge.inference import STALE_DAYS
    from sspkeras_edge.link import PACKET_ENDINGS, read_key
    from sspkeras_edge.times import DAY, now, parse_time
    from sspkeras_edge.writers import check_replaceable

    if out and out.suffix.lower() not in PACKET_ENDINGS:
        raise InputError(f"{out}: a packet's file must end in .sbd or .hex")
    if out:
        check_replaceable(out, overwrite, {out.suffix.lower(): _is_packet})
    if flush and not rockblock:
        raise InputError("--flush needs --rockblock")
    if not (contents["sst"] or contents["casts"] or latest):
        raise click.UsageError("give --sst, --casts or --latest")
    if no_casts and contents["casts"]:
        raise click.UsageError("give --casts or --no-casts, not both")
    own_casts = bool(contents["casts"])
    moment = now() if time is None else parse_time(time)
    place, key = parse_position(at), read_key(key_file)
    if latest:
        side = contents["cells"] or 2 * max(contents["size"], 0) ** 0.5  # a cell takes some 2 bits
        fields = {name: contents[name] for name in ("sst", "sea_level")}
        fields["casts"] = sspkeras.read_casts(contents["casts"]) if own_casts else None
        found = latest_inputs(
            point_at(*place, moment), **fields, margin=max(side / 2, MARGIN_DEGREES)
        )
        contents |= {name: found[name] for name in fields}
        contents["casts"] = None if no_casts else contents["casts"]
        if not contents["sst"]:
            raise InputError("there is no SST to send for this place")
    packed = pack(*place, moment, key=key, **contents)
    click.echo(packed, err=not out and not rockblock)  # keeps standard output for the hex alone
    if own_casts and not len(packed.packet.casts):
        click.echo(
            "Note: no cast is near and recent enough, or none fits beside the SST.", err=True
        )
    if packed.errors and packed.errors[0] > TARGET_ERROR + 5e-4:
        click.echo(f"Warning: the error is above the target of {TARGET_ERROR:.2f} C", err=True)
    age = (moment - packed.packet.header.periods[0].end) / DAY
    if packed.errors and age > STALE_DAYS:
        click.echo(f"Warning: the latest SST in these files is {age:.0f} days old", err=True)
    if out:
        as_hex = out.suffix.lower() == ".hex"
        write_atomically(out, f"{packed.content.hex()}\n".encode() if as_hex else packed.content)
    if rockblock:
        click.echo(f"Queued as message {send_rockblock(packed.content, rockblock, flush=flush)}")
    elif not out:
        click.echo(packed.content.hex())


def _is_packet(path: Path) -> bool:
    """Other programs' messages end in .sbd too."""
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.link import describe, read_message

    try:
        return bool(describe(read_message(path)))
    except InputError:
        return False
