/* Frames on the wire: a zero, the payload and its CRC-16 stuffed by COBS, and a zero. */
#pragma once
#include <stdint.h>

enum { MAX_FRAME_BYTES = 48 }; /* between the zeros */

void send_frame(const void *payload, uint8_t length);

/* Takes in one byte. If that ends a good frame: the length of the payload, which is copied out.
 * Otherwise 0. */
uint8_t deframe(uint8_t byte, uint8_t payload[MAX_FRAME_BYTES]);
