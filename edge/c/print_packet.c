/* Prints a packet that has no key:  cc *.c -o print_packet && ./print_packet < today.sbd */
#include <stdio.h>

#include "sspkeras_packet.h"

static uint8_t message[100000];
static ssp_packet packet;

int main(void) {
    if (ssp_decode(message, fread(message, 1, sizeof message, stdin), NULL, &packet)) {
        fputs("refused\n", stderr);
        return 1;
    }
    int side = packet.side;
    printf("south %d west %d side %d step %d\n", packet.south, packet.west, side, packet.step);
    for (int field = 0; field < packet.fields; field++) {
        printf("day %ld days %d\n", (long)packet.first_day[field], packet.days[field]);
        for (int i = 0; i < side * side; i++) {
            if (packet.values[field][i] == SSP_MISSING) printf("%7s", "-");
            else printf("%7ld", (long)packet.values[field][i]);
            if (i % side == side - 1) putchar('\n');
        }
    }
    for (const ssp_cast *cast = packet.casts; cast < packet.casts + packet.cast_count; cast++) {
        printf("north %ld east %ld hour %ld\n", (long)cast->north, (long)cast->east, (long)cast->hour);
        for (int n = 0; n < SSP_DEPTHS; n++) printf(" %ld", (long)cast->speeds[n]);
        putchar('\n');
    }
    return 0;
}
