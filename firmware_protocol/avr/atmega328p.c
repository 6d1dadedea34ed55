/* An Arduino Nano or Uno: the ATmega328P at 16 MHz, wired as in docs/hardware.md. */
#include "hardware.h"

#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#define BAUD 500000
#define GREEN _BV(PD7)
#define RED _BV(PB0)

static const uint8_t sensor_pins[SENSORS] = {_BV(PD2), _BV(PD4)};

static volatile uint8_t milliseconds;
static volatile uint8_t inbox[256], inbox_head, inbox_tail; /* the indexes wrap by themselves */

/* After a watchdog reset the watchdog still runs, at its shortest period: set it up first. */
void hardware_start(void) {
    MCUSR = 0;
    wdt_enable(WDTO_60MS);

    PORTB = 0;
    PORTD = sensor_pins[0] | sensor_pins[1]; /* pull-ups, so that a cut wire reads as no finger */
    DDRB = _BV(PB1) | _BV(PB2) | _BV(PB3) | RED;
    DDRD = _BV(PD3) | _BV(PD5) | _BV(PD6) | GREEN;

    /* 8-bit fast PWM with no prescaler is 62.5 kHz. Slow PWM draws bands that lie like veins. */
    TCCR0A = _BV(WGM01) | _BV(WGM00);
    TCCR0B = _BV(CS00);
    TCCR1A = _BV(WGM10);
    TCCR1B = _BV(WGM12) | _BV(CS10);
    TCCR2A = _BV(WGM21) | _BV(WGM20);
    TCCR2B = _BV(CS20);
    TIMSK0 = _BV(TOIE0);

    UCSR0A = 0; /* the bootloader leaves double speed on */
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UBRR0 = F_CPU / 16 / BAUD - 1;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);

    sleep_enable();
    sei();
}

void hardware_idle(void) { sleep_cpu(); }

void feed_watchdog(void) { wdt_reset(); }

/* All three timers make PWM, so time is counted in PWM periods: 125 to two milliseconds. */
ISR(TIMER0_OVF_vect) {
    static uint8_t half_periods;
    half_periods += 2;
    if (half_periods >= 125) {
        half_periods -= 125;
        milliseconds++;
    }
}

bool take_millisecond(void) {
    static uint8_t taken;
    if (taken == milliseconds) return false;
    taken++;
    return true;
}

/* A byte that finds the inbox full is dropped. Its frame fails the CRC, and is sent again. */
ISR(USART_RX_vect) {
    inbox[inbox_head] = UDR0;
    if ((uint8_t)(inbox_head + 1) != inbox_tail) inbox_head++;
}

bool take_byte(uint8_t *byte) {
    if (inbox_tail == inbox_head) return false;
    *byte = inbox[inbox_tail];
    inbox_tail++;
    return true;
}

void send_byte(uint8_t byte) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

/* Fast PWM is high for compare + 1 counts of 256, so only a disconnected pin is really dark. */
#define DRIVE(compare, control, connect, level) \
    do {                                        \
        if (level) {                            \
            compare = level - 1;                \
            control |= _BV(connect);            \
        } else {                                \
            control &= ~_BV(connect);           \
        }                                       \
    } while (0)

void set_led(uint8_t led, uint8_t level) {
    switch (led) {
    case 0: DRIVE(OCR2B, TCCR2A, COM2B1, level); break; /* D3 */
    case 1: DRIVE(OCR0B, TCCR0A, COM0B1, level); break; /* D5 */
    case 2: DRIVE(OCR0A, TCCR0A, COM0A1, level); break; /* D6 */
    case 3: DRIVE(OCR1A, TCCR1A, COM1A1, level); break; /* D9 */
    case 4: DRIVE(OCR1B, TCCR1A, COM1B1, level); break; /* D10 */
    case 5: DRIVE(OCR2A, TCCR2A, COM2A1, level); break; /* D11 */
    }
}

/* Green and red together make amber. */
void set_lamp(uint8_t lamp) {
    if (lamp == LAMP_BUSY || lamp == LAMP_GOOD) PORTD |= GREEN; else PORTD &= ~GREEN;
    if (lamp == LAMP_BUSY || lamp == LAMP_BAD) PORTB |= RED; else PORTB &= ~RED;
}

bool sensor_closed(uint8_t sensor) { return !(PIND & sensor_pins[sensor]); }
