/* All that the firmware needs of its chip. To port it, rewrite atmega328p.c and nothing else. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { LEDS = 6, SENSORS = 2 };
enum { LAMP_OFF, LAMP_BUSY, LAMP_GOOD, LAMP_BAD };

void hardware_start(void); /* dark, with the watchdog running */
void hardware_idle(void);  /* until the next interrupt */
void feed_watchdog(void);

bool take_millisecond(void); /* true once for each that has passed */
bool take_byte(uint8_t *byte);
void send_byte(uint8_t byte);

void set_led(uint8_t led, uint8_t level); /* on for level/256 of the time */
void set_lamp(uint8_t lamp);
bool sensor_closed(uint8_t sensor);
