/* Decodes sspkeras packets (docs/packet.md). C99, with no heap and no floating point. */
#ifndef SSPKERAS_PACKET_H
#define SSPKERAS_PACKET_H

#include <stddef.h>
#include <stdint.h>

/* The largest side that this build takes. A packet needs 8 bytes of memory for each cell. */
#ifndef SSP_MOST_CELLS
#define SSP_MOST_CELLS 128
#endif

#define SSP_MISSING INT32_MIN

#define SSP_MOST_CASTS 16
#define SSP_DEPTHS 22
extern const int16_t ssp_depths[SSP_DEPTHS]; /* metres */

typedef struct {
    int32_t north, east; /* sixteenths of a degree from 90 S, and from 0 E */
    int32_t hour; /* since 1970-01-01 */
    int32_t speeds[SSP_DEPTHS]; /* quarters of a m/s; 0 above and below the cast */
} ssp_cast;

typedef struct {
    int south, west, side, step;
    int fields; /* 1: SST in 0.001 C. 2: also sea level in 0.1 mm. */
    int32_t first_day[2]; /* days since 1970-01-01 */
    int days[2];
    int32_t values[2][SSP_MOST_CELLS * SSP_MOST_CELLS]; /* [row * side + column], from the SW */
    int cast_count;
    ssp_cast casts[SSP_MOST_CASTS];
} ssp_packet;

/* Writes the first four bytes of HMAC-SHA-256 of the content, under the shared key. */
typedef void ssp_mac(const uint8_t *content, size_t size, uint8_t mac[4]);

/* Returns 0, or -1 if the message is refused. `mac` is NULL where there is no key. */
int ssp_decode(const uint8_t *message, size_t size, ssp_mac *mac, ssp_packet *packet);

#endif
