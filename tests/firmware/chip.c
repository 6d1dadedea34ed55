/* An ATmega328P under simavr, as a library for simavr.py. Time passes only in chip_run. */
#include <stdlib.h>
#include <string.h>

#include <simavr/avr_extint.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>

enum { HZ = 16000000, LEDS = 6, BASE_PIN = 2, TIP_PIN = 4 };
static const struct { char port; int pin; } led_pins[LEDS] = {
    {'D', 3}, {'D', 5}, {'D', 6}, {'B', 1}, {'B', 2}, {'B', 3}};

typedef struct {
    avr_t *avr;
    uint64_t pulses, high_cycles, rose_at;
} Meter;

typedef struct {
    avr_t *avr;
    avr_cycle_count_t until;
    Meter meters[LEDS];
    uint8_t to_chip[1 << 16], from_chip[1 << 16], sensor_pins;
    uint16_t to_head, to_tail, from_length;
    int uart_full;
} Chip;

static avr_irq_t *uart(Chip *chip, int irq) {
    return avr_io_getirq(chip->avr, AVR_IOCTL_UART_GETIRQ('0'), irq);
}

static avr_irq_t *pin(Chip *chip, char port, int number) {
    return avr_io_getirq(chip->avr, AVR_IOCTL_IOPORT_GETIRQ(port), number);
}

static void on_output(avr_irq_t *irq, uint32_t byte, void *context) {
    Chip *chip = context;
    chip->from_chip[chip->from_length++] = byte;
}

static void on_xoff(avr_irq_t *irq, uint32_t full, void *chip) { ((Chip *)chip)->uart_full = full; }

static void on_xon(avr_irq_t *irq, uint32_t value, void *chip) { ((Chip *)chip)->uart_full = 0; }

static void on_led(avr_irq_t *irq, uint32_t value, void *context) {
    Meter *meter = context;
    if (value & 1 && !meter->rose_at) {
        meter->pulses++;
        meter->rose_at = meter->avr->cycle;
    } else if (!(value & 1) && meter->rose_at) {
        meter->high_cycles += meter->avr->cycle - meter->rose_at;
        meter->rose_at = 0;
    }
}

static void never_sleep(avr_t *avr, avr_cycle_count_t cycles) {}

/* As an external drive too, or the pull-up would win. */
static void drive_sensors(Chip *chip) {
    avr_ioport_external_t drive = {
        .name = 'D', .mask = 1 << BASE_PIN | 1 << TIP_PIN, .value = chip->sensor_pins};
    avr_ioctl(chip->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &drive);
    for (int number = BASE_PIN; number <= TIP_PIN; number += TIP_PIN - BASE_PIN) {
        avr_irq_t *irq = pin(chip, 'D', number);
        irq->flags |= IRQ_FLAG_INIT; /* or an unchanged value would not survive a reset */
        avr_raise_irq(irq, chip->sensor_pins >> number & 1);
    }
}

void chip_set_sensors(Chip *chip, int base, int tip) {
    chip->sensor_pins = !base << BASE_PIN | !tip << TIP_PIN;
}

Chip *chip_new(const char *hex_file) {
    Chip *chip = calloc(1, sizeof *chip);
    avr_t *avr = chip->avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr->frequency = HZ;
    avr->sleep = never_sleep;

    uint32_t size, start, no_flags = 0;
    uint8_t *code = read_ihex_file(hex_file, &size, &start);
    avr_loadcode(avr, code, size, start);
    free(code);

    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(uart(chip, UART_IRQ_OUTPUT), on_output, chip);
    avr_irq_register_notify(uart(chip, UART_IRQ_OUT_XOFF), on_xoff, chip);
    avr_irq_register_notify(uart(chip, UART_IRQ_OUT_XON), on_xon, chip);
    for (int led = 0; led < LEDS; led++) {
        chip->meters[led].avr = avr;
        avr_irq_register_notify(
            pin(chip, led_pins[led].port, led_pins[led].pin), on_led, &chip->meters[led]);
    }
    chip_set_sensors(chip, 0, 0);
    return chip;
}

void chip_reset(Chip *chip) {
    avr_reset(chip->avr);
    chip->until = chip->avr->cycle;
    chip->to_head = chip->to_tail = chip->uart_full = 0;
}

/* Sends the chip into an endless loop. Interrupts go on, so only the watchdog can end it. */
void chip_hang(Chip *chip) {
    uint8_t jump_to_itself[] = {0xFF, 0xCF};
    avr_t *avr = chip->avr;
    while (avr->state != cpu_Sleeping) avr_run(avr);
    avr->pc = avr->flashend - 1;
    avr_loadcode(avr, jump_to_itself, 2, avr->pc);
}

void chip_receive(Chip *chip, const uint8_t *data, int length) {
    while (length--) chip->to_chip[chip->to_head++] = *data++;
}

/* Copies out what the chip sent and returns its length, or -1 if the chip crashed. */
int chip_run(Chip *chip, int ms, uint8_t *sent) {
    chip->from_length = 0;
    while (ms--) {
        /* Or simavr polls D2 and D3 on every cycle that they are low, ten times slower. */
        for (int line = 0; line < 2; line++) avr_extint_set_strict_lvl_trig(chip->avr, line, 0);
        drive_sensors(chip);
        for (chip->until += HZ / 1000; chip->avr->cycle < chip->until;) {
            if (avr_run(chip->avr) >= cpu_Done) return -1;
            if (chip->to_tail != chip->to_head && !chip->uart_full)
                avr_raise_irq(uart(chip, UART_IRQ_INPUT), chip->to_chip[chip->to_tail++]);
        }
    }
    memcpy(sent, chip->from_chip, chip->from_length);
    return chip->from_length;
}

uint8_t *chip_memory(Chip *chip) { return chip->avr->data; }

uint64_t chip_pulses(Chip *chip, int led) { return chip->meters[led].pulses; }

uint64_t chip_high_cycles(Chip *chip, int led) { return chip->meters[led].high_cycles; }
