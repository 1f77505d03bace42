"""What crosses a wire: packets, the Iridium modem and NMEA."""
