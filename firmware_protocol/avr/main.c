/* The scanner's board, as docs/protocol.md defines it. reference.py is the same in Python.
 * The build defines SERIAL and MAX_LEVEL. The structs are the wire format: little-endian. */
#include <string.h>

#include "framing.h"
#include "hardware.h"

#define PROTOCOL 1
#define FIRMWARE {1, 0, 0}
#define MAX_LEASE_MS 1000
#define MAX_ON_MS 60000u
#define COOLING 10
#define LAMP_MS 5000
#define DEBOUNCE_MS 5
#define REPORT_MS 100

#define PACKED __attribute__((packed))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum { HELLO = 0x01, LIGHT = 0x02, SHOW = 0x03, WELCOME = 0x81, STATE = 0x82 };
enum { RESTING = 1 << SENSORS }; /* in the flags, after a bit for each sensor */

typedef struct PACKED {
    uint8_t kind, sequence;
    uint32_t session;
} Header;

typedef struct PACKED {
    uint8_t levels[LEDS];
    uint16_t lease_ms;
} Light;

typedef struct PACKED {
    Header header;
    union {
        Light light;
        uint8_t lamp;
    };
} Command;

static struct PACKED {
    Header header;
    uint8_t protocol, firmware[3];
    char serial[16];
    uint8_t leds, sensors, max_level;
} welcome = {{WELCOME, 0, 0}, PROTOCOL, FIRMWARE, SERIAL, LEDS, SENSORS, MAX_LEVEL};

static struct PACKED {
    Header header;
    uint8_t flags;
    uint16_t changes;
    uint8_t levels[LEDS], lamp;
} state = {.header.kind = STATE};

static const uint8_t dark[LEDS];
static uint16_t lease_ms, lamp_ms, on_ms;
static uint8_t report_ms = REPORT_MS;

static void report(void) {
    send_frame(&state, sizeof state);
    report_ms = REPORT_MS;
}

static void shine(const uint8_t *levels) {
    for (uint8_t led = 0; led < LEDS; led++)
        set_led(led, state.levels[led] = MIN(levels[led], MAX_LEVEL));
}

static void show(uint8_t lamp) { set_lamp(state.lamp = lamp <= LAMP_BAD ? lamp : LAMP_OFF); }

static void greet(const Header *hello) {
    if (hello->session != state.header.session) {
        state.header.session = hello->session;
        state.header.sequence = hello->sequence;
        shine(dark);
        show(LAMP_OFF);
    }
    welcome.header.session = hello->session;
    welcome.header.sequence = hello->sequence;
    send_frame(&welcome, sizeof welcome);
}

static void obey(const Command *command) {
    state.header.sequence = command->header.sequence;
    lamp_ms = LAMP_MS;
    if (command->header.kind == SHOW) {
        show(command->lamp);
    } else {
        lease_ms = state.flags & RESTING ? 0 : MIN(command->light.lease_ms, MAX_LEASE_MS);
        shine(lease_ms ? command->light.levels : dark);
    }
}

static bool well_formed(const Header *header, uint8_t length) {
    switch (header->kind) {
    case HELLO: return length == sizeof(Header);
    case LIGHT: return length == sizeof(Header) + sizeof(Light);
    case SHOW: return length == sizeof(Header) + 1;
    default: return false;
    }
}

static void receive(uint8_t byte) {
    static union {
        uint8_t bytes[MAX_FRAME_BYTES];
        Command command;
    } payload;
    const Header *header = &payload.command.header;

    uint8_t length = deframe(byte, payload.bytes);
    if (!well_formed(header, length) || header->session == 0) return;
    if (header->kind == HELLO) {
        greet(header);
    } else if (header->session != state.header.session) {
        return;
    } else if ((int8_t)(header->sequence - state.header.sequence) > 0) {
        obey(&payload.command);
    } /* A repeat or a straggler is answered, but neither obeyed nor renews a lease. */
    report();
}

static void limit_on_time(void) {
    if (memcmp(state.levels, dark, LEDS)) on_ms++;
    else on_ms -= MIN(on_ms, COOLING);
    if (on_ms == MAX_ON_MS) state.flags |= RESTING;
    if (on_ms == 0) state.flags &= ~RESTING;
}

static void debounce(uint8_t sensor) {
    static uint8_t differed_ms[SENSORS];
    uint8_t flag = 1 << sensor;
    if (sensor_closed(sensor) == !!(state.flags & flag)) {
        differed_ms[sensor] = 0;
    } else if (++differed_ms[sensor] == DEBOUNCE_MS) {
        differed_ms[sensor] = 0;
        state.flags ^= flag;
        state.changes++;
    }
}

static void tick(void) {
    __typeof__(state) before = state;
    limit_on_time();
    if (lease_ms) lease_ms--;
    if (lamp_ms) lamp_ms--;
    if (!lease_ms || state.flags & RESTING) shine(dark);
    if (!lamp_ms) show(LAMP_OFF);
    for (uint8_t sensor = 0; sensor < SENSORS; sensor++) debounce(sensor);
    if (--report_ms == 0 || memcmp(&before, &state, sizeof state)) report();
}

int main(void) {
    hardware_start();
    for (;;) {
        uint8_t byte;
        /* Time comes first, so that no flood of bytes can hold up the end of a lease. */
        if (take_millisecond()) {
            tick();
            feed_watchdog(); /* only here: if time stops, leases stop ending */
        } else if (take_byte(&byte)) {
            receive(byte);
        } else {
            hardware_idle();
        }
    }
}
