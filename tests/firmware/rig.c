/* An ATmega328P under simavr, as a library for simavr.py. Time passes only in rig_run. */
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
} Rig;

static avr_irq_t *uart(Rig *rig, int irq) {
    return avr_io_getirq(rig->avr, AVR_IOCTL_UART_GETIRQ('0'), irq);
}

static avr_irq_t *pin(Rig *rig, char port, int number) {
    return avr_io_getirq(rig->avr, AVR_IOCTL_IOPORT_GETIRQ(port), number);
}

static void on_output(avr_irq_t *irq, uint32_t byte, void *context) {
    Rig *rig = context;
    rig->from_chip[rig->from_length++] = byte;
}

static void on_xoff(avr_irq_t *irq, uint32_t full, void *rig) { ((Rig *)rig)->uart_full = full; }

static void on_xon(avr_irq_t *irq, uint32_t value, void *rig) { ((Rig *)rig)->uart_full = 0; }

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
static void drive_sensors(Rig *rig) {
    avr_ioport_external_t drive = {
        .name = 'D', .mask = 1 << BASE_PIN | 1 << TIP_PIN, .value = rig->sensor_pins};
    avr_ioctl(rig->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &drive);
    for (int number = BASE_PIN; number <= TIP_PIN; number += TIP_PIN - BASE_PIN) {
        avr_irq_t *irq = pin(rig, 'D', number);
        irq->flags |= IRQ_FLAG_INIT; /* or an unchanged value would not survive a reset */
        avr_raise_irq(irq, rig->sensor_pins >> number & 1);
    }
}

void rig_set_sensors(Rig *rig, int base, int tip) {
    rig->sensor_pins = !base << BASE_PIN | !tip << TIP_PIN;
}

Rig *rig_new(const char *hex_file) {
    Rig *rig = calloc(1, sizeof *rig);
    avr_t *avr = rig->avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr->frequency = HZ;
    avr->sleep = never_sleep;

    uint32_t size, start, no_flags = 0;
    uint8_t *code = read_ihex_file(hex_file, &size, &start);
    avr_loadcode(avr, code, size, start);
    free(code);

    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(uart(rig, UART_IRQ_OUTPUT), on_output, rig);
    avr_irq_register_notify(uart(rig, UART_IRQ_OUT_XOFF), on_xoff, rig);
    avr_irq_register_notify(uart(rig, UART_IRQ_OUT_XON), on_xon, rig);
    for (int led = 0; led < LEDS; led++) {
        rig->meters[led].avr = avr;
        avr_irq_register_notify(
            pin(rig, led_pins[led].port, led_pins[led].pin), on_led, &rig->meters[led]);
    }
    rig_set_sensors(rig, 0, 0);
    return rig;
}

void rig_reset(Rig *rig) {
    avr_reset(rig->avr);
    rig->until = rig->avr->cycle;
    rig->to_head = rig->to_tail = rig->uart_full = 0;
}

/* Sends the chip into an endless loop. Interrupts go on, so only the watchdog can end it. */
void rig_hang(Rig *rig) {
    uint8_t jump_to_itself[] = {0xFF, 0xCF};
    avr_t *avr = rig->avr;
    while (avr->state != cpu_Sleeping) avr_run(avr);
    avr->pc = avr->flashend - 1;
    avr_loadcode(avr, jump_to_itself, 2, avr->pc);
}

void rig_receive(Rig *rig, const uint8_t *data, int length) {
    while (length--) rig->to_chip[rig->to_head++] = *data++;
}

/* Copies out what the chip sent and returns its length, or -1 if the chip crashed. */
int rig_run(Rig *rig, int ms, uint8_t *sent) {
    rig->from_length = 0;
    while (ms--) {
        /* Or simavr polls D2 and D3 on every cycle that they are low, ten times slower. */
        for (int line = 0; line < 2; line++) avr_extint_set_strict_lvl_trig(rig->avr, line, 0);
        drive_sensors(rig);
        for (rig->until += HZ / 1000; rig->avr->cycle < rig->until;) {
            if (avr_run(rig->avr) >= cpu_Done) return -1;
            if (rig->to_tail != rig->to_head && !rig->uart_full)
                avr_raise_irq(uart(rig, UART_IRQ_INPUT), rig->to_chip[rig->to_tail++]);
        }
    }
    memcpy(sent, rig->from_chip, rig->from_length);
    return rig->from_length;
}

uint8_t *rig_memory(Rig *rig) { return rig->avr->data; }

uint64_t rig_pulses(Rig *rig, int led) { return rig->meters[led].pulses; }

uint64_t rig_high_cycles(Rig *rig, int led) { return rig->meters[led].high_cycles; }
