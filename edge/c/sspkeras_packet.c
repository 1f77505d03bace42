#include "sspkeras_packet.h"

#include <string.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ABS(a) ((a) < 0 ? -(a) : (a))

static const int32_t TAIL[25] = {32768, 24743, 17625, 11955, 7812, 4971, 3108, 1921, 1179,
                                 720,   439,   267,   162,   98,   60,   36,   22,   13,
                                 8,     5,     3,     2,     1,    1,    0};

const int16_t ssp_depths[SSP_DEPTHS] = {0,   15,  30,  45,  60,  75,  90,  110,  130,  150,  175,
                                        200, 250, 300, 400, 500, 650, 800, 1000, 1250, 1550, 1900};

typedef struct {
    const uint8_t *next, *end;
    uint32_t value, range;
    int failed;
} decoder;

/* A distribution over `count` symbols: even, a missing cell's flag, or logistic. */
typedef struct {
    enum { EVEN, FLAG, LOGISTIC } kind;
    int32_t count, a, b;
} distribution;

static uint32_t cumulative(const distribution *d, int32_t k) {
    if (k == 0 || d->kind == EVEN) return k;
    if (d->kind == FLAG) return k == 1 ? d->a : d->a + d->b;
    if (k == d->count) return 65536 + k;
    int32_t distance = 8 * k - 4 - d->a, t = ABS(distance) * 16384 / d->b, i = t >> 8;
    int32_t tail = i < 24 ? TAIL[i] - (((TAIL[i] - TAIL[i + 1]) * (t & 255)) >> 8) : 0;
    return k + (distance < 0 ? tail : 65536 - tail);
}

static void shift_in(decoder *r) { r->value = r->value << 8 | (r->next < r->end ? *r->next++ : 0); }

static int32_t symbol(decoder *r, distribution d) {
    uint32_t total = cumulative(&d, d.count), unit = r->range / total, target = r->value / unit;
    int32_t low = 0, high = d.count;
    r->failed |= target >= total;
    while (high - low > 1) {
        int32_t middle = (low + high) / 2;
        if (cumulative(&d, middle) <= target) low = middle;
        else high = middle;
    }
    r->value -= unit * cumulative(&d, low);
    r->range = unit * (cumulative(&d, low + 1) - cumulative(&d, low));
    for (; r->range < UINT32_C(1) << 24; r->range <<= 8) shift_in(r);
    return low;
}

static void decode_mask(decoder *r, int side, int32_t *missing) {
    int32_t seen[4][2] = {{24, 1}, {3, 2}, {2, 3}, {1, 24}};
    int any = symbol(r, (distribution){EVEN, 2, 0, 0});
    memset(missing, 0, sizeof *missing * side * side);
    for (int i = 0; any && i < side * side; i++) {
        int column = i % side, context = column ? 3 * missing[i - 1] : 1;
        if (i >= side)
            context = missing[column ? i - 1 : i - side] + missing[i - side] +
                      missing[i - side + (column + 1 < side)];
        missing[i] = symbol(r, (distribution){FLAG, 2, seen[context][0], seen[context][1]});
        seen[context][missing[i]]++;
    }
}

static void decode_field(decoder *r, int side, int32_t step, int32_t anchor, int32_t lowest,
                         int32_t highest, int32_t *cells) {
    int32_t below = (anchor - lowest + step - 1) / step;
    int32_t count = below + (highest - anchor + step - 1) / step + 1;
    int32_t known[3][SSP_MOST_CELLS], errors[2][SSP_MOST_CELLS], usual = 32000 / step;
    int started = 0;
    decode_mask(r, side, cells);
    for (int row = 0; row < side; row++) {
        int32_t *here = known[row % 3], *south = known[(row + 2) % 3];
        int32_t *further = known[MAX(row - 2, 0) % 3];
        int32_t *error = errors[row % 2], *south_error = errors[(row + 1) % 2];
        for (int c = 0; c < side; c++) {
            int32_t *cell = &cells[row * side + c], outside = usual >> 4;
            error[c] = outside;
            if (*cell) {
                if (started) here[c] = !row ? here[c - 1] : !c ? south[0] : (here[c - 1] + south[c]) >> 1;
                *cell = SSP_MISSING;
                continue;
            }
            if (!started) {
                int32_t level = symbol(r, (distribution){EVEN, count, 0, 0});
                for (int i = 0; i < 3 * side; i++) known[i / side][i % side] = level;
                started = 1;
            } else {
                int east = MIN(c + 1, side - 1);
                int32_t predicted, near = 2 * (c ? error[c - 1] : outside);
                if (!row) predicted = 8 * here[c - 1];
                else if (!c) predicted = 10 * south[0] + 3 * south[east] - 5 * further[0];
                else predicted = 6 * here[c - 1] + 4 * south[c] + south[east] - 2 * south[c - 1] - further[c];
                if (!row) near += 4 * outside;
                else near += 2 * south_error[c] + (c ? south_error[c - 1] : outside) +
                             (east > c ? south_error[east] : outside);
                here[c] = symbol(r, (distribution){LOGISTIC, count, predicted, 4 + usual + near});
                error[c] = ABS(8 * here[c] - predicted);
                usual += error[c] - outside;
            }
            *cell = MIN(MAX(anchor + (here[c] - below) * step, lowest), highest);
        }
    }
}

static int32_t even(decoder *r, int32_t count) { return symbol(r, (distribution){EVEN, count, 0, 0}); }

static int32_t around(decoder *r, int32_t predicted, int32_t scale, int32_t count) {
    return symbol(r, (distribution){LOGISTIC, count, 8 * predicted, scale});
}

static void decode_casts(decoder *r, ssp_packet *p) {
    const int32_t slowest = 4 * 1380, fastest = 4 * 1700;
    int32_t north = (p->south + 90) * 16 + p->side * 8, east = (p->west + 360) * 16 + p->side * 8;
    int32_t previous[SSP_DEPTHS] = {0}, usual = 96;
    p->cast_count = 1 + even(r, SSP_MOST_CASTS);
    int32_t end = 24 * (p->first_day[0] + even(r, 256));
    for (ssp_cast *cast = p->casts; cast < p->casts + p->cast_count; cast++) {
        int32_t *speeds = cast->speeds;
        memset(cast, 0, sizeof *cast);
        cast->north = around(r, north, 3500, 2881);
        cast->east = (around(r, 2880, 3500, 5760) + east + 2880) % 5760;
        cast->hour = end - even(r, 62 * 24);
        int32_t top = around(r, 0, 64, SSP_DEPTHS), bottom = top + even(r, SSP_DEPTHS - top);
        for (int32_t n = top; n <= bottom; n++) {
            int guided = previous[n] && (n == top || previous[n - 1]);
            int32_t step = ssp_depths[n] < 400 ? 4 : ssp_depths[n] < 1000 ? 2 : 1;
            int32_t predicted, scale = 1100;
            if (n == top && guided) predicted = previous[n];
            else if (n == top) predicted = 4 * 1510, scale = 5000;
            else if (!guided) predicted = speeds[n - 1];
            else predicted = speeds[n - 1] + previous[n] - previous[n - 1], scale = 32 + 3 * usual;
            predicted = (MIN(MAX(predicted, slowest), fastest) - slowest) / step;
            int32_t level = around(r, predicted, scale, (fastest - slowest) / step + 1);
            speeds[n] = slowest + level * step;
            if (guided && n > top) usual += 8 * ABS(level - predicted) - (usual >> 3);
        }
        for (int32_t n = top; n <= bottom; n++) previous[n] = speeds[n];
    }
}

static void crc32(const uint8_t *content, size_t size, uint8_t check[4]) {
    uint32_t crc = 0xFFFFFFFF;
    while (size--) {
        crc ^= *content++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    for (int i = 0; i < 4; i++) check[i] = (uint8_t)(~crc >> 8 * i);
}

static int32_t bits(const uint8_t *message, int first, int width) {
    int32_t number = 0;
    for (int i = first; i < first + width; i++) number = number << 1 | (message[i / 8] >> (7 - i % 8) & 1);
    return number;
}

int ssp_decode(const uint8_t *message, size_t size, ssp_mac *mac, ssp_packet *p) {
    uint8_t check[4];
    if (size < 11) return -1;
    (mac ? mac : crc32)(message, size - 4, check);
    if (memcmp(check, message + size - 4, 4)) return -1;
    int32_t version = bits(message, 0, 3);
    if (version < 1 || version > 2 || bits(message, 3, 1) != (mac != NULL)) return -1;

    int32_t corner = bits(message, 26, 16), step = bits(message, 49, 7);
    p->fields = 1 + bits(message, 4, 1);
    p->first_day[0] = bits(message, 5, 16);
    p->days[0] = bits(message, 21, 5) + 1;
    p->south = corner / 360 - 90;
    p->west = (corner % 360 + 180) % 360 - 180;
    p->side = bits(message, 42, 7) + 1;
    p->step = (16 + step % 16) << step / 16;
    if (p->south + p->side > 90 || p->side > SSP_MOST_CELLS) return -1;
    if (p->fields == 2) {
        p->first_day[1] = p->first_day[0] + bits(message, 56, 11) - 1024;
        p->days[1] = bits(message, 67, 5) + 1;
        if (size < 13 || p->first_day[1] < 0 || p->first_day[1] > 65535) return -1;
    }

    decoder r = {message + 5 + 2 * p->fields, message + size - 4, 0, 0xFFFFFFFF, 0};
    for (int i = 0; i < 4; i++) shift_in(&r);
    decode_field(&r, p->side, p->step, -1800, -3000, 40000, p->values[0]);
    if (p->fields == 2) decode_field(&r, p->side, p->step, 0, -30000, 30000, p->values[1]);
    p->cast_count = 0;
    if (version == 2) decode_casts(&r, p);
    return r.failed ? -1 : 0;
}
