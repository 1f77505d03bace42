"""The shore end of the satellite link: surface fields to a packet, and a packet to a gateway."""

from sspkeras.link.packing import Packed, fit_packet, pack
from sspkeras.link.rockblock import send_rockblock

__all__ = ["Packed", "fit_packet", "pack", "send_rockblock"]
