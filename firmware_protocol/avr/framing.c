#include "framing.h"

#include <string.h>

#include "hardware.h"

/* CRC-16/CCITT-FALSE. Over data that ends with its own CRC, high byte first, it gives 0. */
static uint16_t crc16(const uint8_t *data, uint8_t length) {
    uint16_t crc = 0xFFFF;
    while (length--) {
        crc ^= (uint16_t)*data++ << 8;
        for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
    }
    return crc;
}

void send_frame(const void *payload, uint8_t length) {
    uint8_t checked[MAX_FRAME_BYTES];
    uint16_t crc = crc16(payload, length);
    memcpy(checked, payload, length);
    checked[length++] = crc >> 8;
    checked[length++] = crc;
    checked[length] = 0; /* ends the last run */

    send_byte(0);
    for (uint8_t at = 0; at <= length; at++) {
        send_byte(strlen((const char *)&checked[at]) + 1);
        while (checked[at]) send_byte(checked[at++]);
    }
    send_byte(0);
}

/* The length with the stuffing undone, or 0 if a run goes past the end. */
static uint8_t unstuff(const uint8_t *stuffed, uint8_t length, uint8_t *checked) {
    uint8_t at = 0;
    while (at < length) {
        uint8_t run = stuffed[at];
        if (run > length - at) return 0;
        memcpy(&checked[at], &stuffed[at + 1], run - 1);
        at += run;
        checked[at - 1] = 0;
    }
    return length ? length - 1 : 0;
}

uint8_t deframe(uint8_t byte, uint8_t payload[MAX_FRAME_BYTES]) {
    static uint8_t stuffed[MAX_FRAME_BYTES + 1], filled; /* one more, to know it for too long */
    if (byte) {
        if (filled < sizeof stuffed) stuffed[filled++] = byte;
        return 0;
    }
    uint8_t length = filled <= MAX_FRAME_BYTES ? unstuff(stuffed, filled, payload) : 0;
    filled = 0;
    return length > 2 && crc16(payload, length) == 0 ? length - 2 : 0;
}
