#include "acquire/turntable/gcode.h"

#include "core/clock.h"
#include "core/memory.h"
#include "core/text.h"

#include <asm/termbits.h> /* termios2, for any baud rate: Marlin's usual 250000 has no constant */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool starts_with(const char *line, const char *start)
{
    return strncasecmp(line, start, strlen(start)) == 0;
}

/* A number that runs into anything but one of the given separators was garbled on the way. */
static struct reply position(const char *number, const char *separators)
{
    char *end;
    const double x = strtod(number, &end);
    const bool whole = end != number && isfinite(x) && *end && strchr(separators, *end);
    return whole ? (struct reply){.kind = REPLY_POSITION, .x = x} : (struct reply){.kind = REPLY_CHATTER};
}

/* <Idle|MPos:1.244,0.000,0.000|FS:0,0>, or with WPos. GRBL 0.9 has commas for the bars. */
static struct reply status_report(const char *line)
{
    const char *field = strstr(line, "Pos:");
    struct reply reply = position(field ? field + strlen("Pos:") : "", ",|>");
    if (reply.kind == REPLY_POSITION)
        reply.state = starts_with(line, "<Idle")    ? REPLY_STILL
                      : starts_with(line, "<Alarm") ? REPLY_LOCKED
                                                    : REPLY_BUSY;
    return reply;
}

/* X:12.50 Y:127.00 Z:145.00 E:0.00 Count X: 1000 Y:10160 Z:116000 */
static struct reply position_report(const char *line)
{
    struct reply reply = position(line + strlen("X:"), " ");
    const char *field = strstr(line, "Count X:");
    const struct reply count = position(field ? field + strlen("Count X:") : "", " ");
    reply.counted = reply.kind == REPLY_POSITION && count.kind == REPLY_POSITION;
    reply.steps = reply.counted ? count.x : 0;
    return reply;
}

struct reply reply_parse(const char *line)
{
    static const struct {
        const char *start;
        enum reply_kind kind;
    } starts[] = {
        {"ok ", REPLY_OK}, /* Marlin may add the room in its queues */
        {"error", REPLY_REFUSAL},
        {"echo:Unknown command", REPLY_REFUSAL},
        {"echo:Home ", REPLY_REFUSAL},
        {"ALARM", REPLY_ALARM},
        {"echo:endstops hit", REPLY_ALARM},
        {"!!", REPLY_ALARM},
        {"FIRMWARE_NAME:Marlin", REPLY_MARLIN},
        {"[MSG:INFO", REPLY_BOOTING},
    };
    /* A reset may put noise before the greeting. */
    const size_t length = strlen(line), greeting = strlen("start");
    if (strstr(line, "Grbl ") || strstr(line, "GrblHAL "))
        return (struct reply){.kind = REPLY_GRBL};
    if (length >= greeting && strcmp(line + length - greeting, "start") == 0 && strspn(line, "?") == length - greeting)
        return (struct reply){.kind = REPLY_MARLIN};
    if (strcmp(line, "ok") == 0)
        return (struct reply){.kind = REPLY_OK};
    if (line[0] == '<')
        return status_report(line);
    if (starts_with(line, "X:"))
        return position_report(line);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(line, starts[i].start))
            return (struct reply){.kind = starts[i].kind};
    return (struct reply){.kind = REPLY_CHATTER};
}

enum { HOLD_FOR_EVER_MS = 255 };

struct motor_axis axis_unknown(void)
{
    return (struct motor_axis){NAN, NAN, NAN, NAN, NAN, NAN};
}

void axis_read_setting(struct motor_axis *axis, const char *line)
{
    const struct {
        const char *name;
        double *value, scale;
    } settings[] = {
        {"$1=", &axis->hold_ms, 1},
        {"$13=", &axis->reports_inches, 1},
        {"$20=", &axis->soft_limits, 1},
        {"$100=", &axis->steps_per_unit, 1},
        {"$110=", &axis->top_speed_per_s, 1 / 60.},
        {"$120=", &axis->acceleration_per_s2, 1},
        {"M92 X", &axis->steps_per_unit, 1},
        {"M203 X", &axis->top_speed_per_s, 1},
        {"M201 X", &axis->acceleration_per_s2, 1},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *name = strstr(line, settings[i].name);
        double value;
        if (name && text_read_number(name + strlen(settings[i].name), &value) && value >= 0)
            *settings[i].value = value * settings[i].scale;
    }
}

/* Fails if a setting would spoil a sweep, and names each one with its cure. */
static bool axis_check(const struct motor_axis *axis, struct error *err)
{
    const bool lets_go = axis->hold_ms<HOLD_FOR_EVER_MS, limited = axis->soft_limits> 0;
    return !(lets_go || limited) ||
           error_set(err, "%s%sMake the change once, in a G-code sender or a serial terminal",
                     lets_go ? "it frees the motor during each take, so the arm may slip; set $1=255. " : "",
                     limited ? "its soft limits raise an alarm at the first move past zero; set $20=0. " : "");
}

double axis_move_s(const struct motor_axis *axis, double travel, double speed_per_s)
{
    const double speed = axis->top_speed_per_s > 0 ? fmin(speed_per_s, axis->top_speed_per_s) : speed_per_s;
    const double acceleration = axis->acceleration_per_s2;
    return travel / speed + (acceleration > 0 ? fmin(speed / acceleration, 2 * sqrt(travel / acceleration)) : 0);
}

enum { WAIT_MS = 50 };

static const double BOOT_S = 2.5;         /* an Arduino's boot loader runs for up to 2 s after the port is opened */
static const double SLOW_BOOT_S = 60;     /* FluidNC greets only once its Wi-Fi is up, which takes up to 40 s */
static const double QUIET_S = 0.1;        /* ends the lines that follow a greeting */
static const double PRINTED_STEP = 0.006; /* Marlin rounds positions and settings to two decimals */
static const double MM_PER_INCH = 25.4;

/* 8 bits, no parity, no flow control. Refuses a port that another pinna has open. Close it even after a failure. */
static bool serial_open(struct serial *serial, const char *path, int baud, const struct attendant *attendant,
                        struct error *err)
{
    const int descriptor = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    *serial = (struct serial){.descriptor = descriptor, .attendant = attendant};
    if (descriptor < 0)
        return errno == EACCES ? error_set(err, "not permitted; join the group 'dialout'")
                               : error_set(err, "cannot be opened (%s); look in /dev/serial/by-id", strerror(errno));
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return error_set(err, "in use by another program");
    const struct termios2 raw = {.c_cflag = CS8 | CREAD | CLOCAL | HUPCL | BOTHER,
                                 .c_cc[VMIN] = 1,
                                 .c_ispeed = (speed_t)baud,
                                 .c_ospeed = (speed_t)baud};
    return (ioctl(descriptor, TCSETS2, &raw) == 0 && ioctl(descriptor, TCFLSH, TCIOFLUSH) == 0) ||
           error_set_errno(err, "not a serial port of %d baud", baud);
}

/* One short line is under way at a time, so a full queue means a dead port. */
static bool serial_write(struct serial *serial, const char *text, struct error *err)
{
    while (*text) {
        const ssize_t written = write(serial->descriptor, text, strlen(text));
        if (written < 0 && errno != EINTR)
            return error_set_errno(err, "unplugged or broken");
        text += written > 0 ? written : 0;
    }
    return true;
}

/* Whether the byte completes a line. */
static bool take_byte(struct serial *serial, char byte)
{
    if (byte == '\n' || byte == '\r') {
        const bool complete = serial->length > 0;
        serial->line[serial->length] = '\0';
        serial->length = 0;
        return complete;
    }
    if (serial->length < sizeof serial->line - 1)
        serial->line[serial->length++] = (char)(byte >= ' ' && byte <= '~' ? byte : '?');
    return false;
}

enum serial_result serial_read(struct serial *serial, double deadline_s, struct error *err)
{
    /* What came in time is still read if we are late ourselves, but a port that never stops talking is not. */
    for (size_t late_bytes = 0; attendant_lets_go_on(serial->attendant, err);) {
        const bool late = clock_now_s() > deadline_s;
        char byte;
        const ssize_t got = read(serial->descriptor, &byte, 1);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
            error_set(err, "unplugged or broken");
            break;
        }
        if (got == 1 && take_byte(serial, byte))
            return SERIAL_LINE;
        if (late && (got < 0 || ++late_bytes > sizeof serial->line))
            return SERIAL_TIMED_OUT;
        if (got < 0)
            poll(&(struct pollfd){.fd = serial->descriptor, .events = POLLIN}, 1, WAIT_MS);
    }
    return SERIAL_FAILED;
}

void serial_close(struct serial *serial)
{
    if (serial->descriptor >= 0)
        close(serial->descriptor);
    serial->descriptor = -1;
}

/* Lines end with LF alone: GRBL answers CRLF twice. */
struct dialect {
    const char *await_motion; /* whose ok comes only once the motion has ended */
    const char *ask_position;
    bool position_has_ok;
    const char *halt, *list_settings;
    int fewest_steps; /* a shorter move is dropped without a word: Marlin's MIN_STEPS_PER_SEGMENT */
};
static const struct dialect GRBL = {"G4 P0.01\n", "?", false, "!", "$$\n", 0},
                            MARLIN = {"M400\n", "M114\n", true, "M410\n", "M503\n", 6};

struct gcode {
    struct serial serial;
    const struct dialect *dialect;
    char firmware[48];
    bool started; /* until then refusals pass: Marlin may lack an SD card, and any firmware its listing */
    double patience_s;
    struct motor_axis axis;
    struct reply origin; /* GRBL may report machine coordinates, which G92 does not shift; nor does it Marlin's count */
    double x, tolerance;
};

/* Reads up to a line of the wanted kind. Whatever casts doubt on the position is a failure. */
static bool await(struct gcode *gcode, enum reply_kind wanted, double seconds, struct reply *reply, struct error *err)
{
    const char *line = gcode->serial.line;
    const double deadline_s = clock_now_s() + seconds;
    enum serial_result result;
    while ((result = serial_read(&gcode->serial, deadline_s, err)) == SERIAL_LINE) {
        *reply = reply_parse(line);
        if (!gcode->started)
            axis_read_setting(&gcode->axis, line);
        const bool grbl_refuses = reply->kind == REPLY_REFUSAL && gcode->dialect == &GRBL; /* in place of ok */
        if (reply->kind == wanted || (wanted == REPLY_OK && grbl_refuses && !gcode->started))
            return true;
        if (reply->kind == REPLY_REFUSAL && gcode->started)
            return error_set(err, "the controller answered '%s'", line);
        if (reply->kind == REPLY_ALARM)
            return error_set(err, "the controller raised an alarm, '%s'; see that the arm is free", line);
        if (reply->kind == REPLY_GRBL || reply->kind == REPLY_MARLIN)
            return error_set(err, "the controller was reset; check its power and its cable");
        if (clock_now_s() > deadline_s + gcode->patience_s) /* it chatters without end */
            break;
    }
    return result != SERIAL_FAILED && error_set(err, "timed out: no answer within %.3g s", seconds);
}

static bool command(struct gcode *gcode, const char *line, double seconds, struct error *err)
{
    struct reply reply;
    return serial_write(&gcode->serial, line, err) && await(gcode, REPLY_OK, seconds, &reply, err);
}

static bool ask_position(struct gcode *gcode, struct reply *position, struct error *err)
{
    struct reply ok;
    return serial_write(&gcode->serial, gcode->dialect->ask_position, err) &&
           await(gcode, REPLY_POSITION, gcode->patience_s, position, err) &&
           (!gcode->dialect->position_has_ok || await(gcode, REPLY_OK, gcode->patience_s, &ok, err));
}

/* Sets the dialect if a greeting comes in time, and then reads on until the port falls quiet. */
static bool listen_for_greeting(struct gcode *gcode, struct error *err)
{
    const char *line = gcode->serial.line;
    double end_s = clock_now_s() + BOOT_S;
    bool slow = false;
    enum serial_result result = SERIAL_LINE;
    while (result == SERIAL_LINE && clock_now_s() < end_s + BOOT_S) {
        result = serial_read(&gcode->serial, gcode->dialect ? clock_now_s() + QUIET_S : end_s, err);
        const enum reply_kind kind = result == SERIAL_LINE ? reply_parse(line).kind : REPLY_CHATTER;
        const char *grbl = kind == REPLY_GRBL ? strstr(line, "Grbl") : NULL, *help = grbl ? strstr(grbl, " [") : NULL;
        if (kind == REPLY_BOOTING && !slow && !gcode->dialect) {
            gcode->serial.attendant->tell("Waiting for the turntable's controller to start");
            end_s += SLOW_BOOT_S;
            slow = true;
        }
        if (grbl || kind == REPLY_MARLIN) {
            gcode->dialect = grbl ? &GRBL : &MARLIN;
            snprintf(gcode->firmware, sizeof gcode->firmware, "%.*s", help ? (int)(help - grbl) : 40,
                     grbl ? grbl : "Marlin");
        }
    }
    return result != SERIAL_FAILED;
}

/* Most boards restart when the port is opened. One that does not gets GRBL's soft reset, then Marlin's question. */
static bool identify(struct gcode *gcode, int baud, struct error *err)
{
    static const char *const prompts[] = {"", "\x18", "\nM115\n"};
    for (size_t i = 0; i < COUNT_OF(prompts) && !gcode->dialect; i++)
        if (!serial_write(&gcode->serial, prompts[i], err) || !listen_for_greeting(gcode, err))
            return false;
    return gcode->dialect ||
           error_set(err, "neither GRBL nor Marlin answers at %d baud; check the port and --baud", baud);
}

/* A USB adapter may hand over an old greeting while the board is still restarting. The true one then comes in place of
 * the first answer. */
static bool ask_first_position(struct gcode *gcode, struct reply *position, struct error *err)
{
    if (ask_position(gcode, position, err))
        return true;
    const enum reply_kind last = reply_parse(gcode->serial.line).kind;
    return (last == REPLY_GRBL || last == REPLY_MARLIN) && listen_for_greeting(gcode, err) &&
           ask_position(gcode, position, err);
}

/* An alarm says that the controller has lost its own zero, on which nothing here relies. */
static bool unlock(struct gcode *gcode, struct error *err)
{
    if (command(gcode, "$X\n", gcode->patience_s, err))
        return true;
    return strcmp(gcode->serial.line, "error:46") == 0
               ? error_set(err, "grblHAL will not move until it is homed, which a sweep does not need; set $22=0")
               : false;
}

static bool set_origin(struct gcode *gcode, struct error *err)
{
    const double seconds = gcode->patience_s;
    struct reply position;
    gcode->started =
        ask_first_position(gcode, &position, err) && command(gcode, gcode->dialect->list_settings, seconds, err);
    if (!gcode->started || !axis_check(&gcode->axis, err) || (position.state == REPLY_LOCKED && !unlock(gcode, err)))
        return false;
    if (!command(gcode, "G21\n", seconds, err) || !command(gcode, "G90\n", seconds, err) ||
        !command(gcode, "G92 X0\n", seconds, err) || !ask_position(gcode, &gcode->origin, err))
        return false;
    return gcode->origin.state == REPLY_STILL || error_set(err, "the controller is not idle: %s", gcode->serial.line);
}

struct gcode *gcode_open(const char *port, int baud, double patience_s, const struct attendant *attendant,
                         struct error *err)
{
    struct gcode *gcode = NEW(struct gcode, 1, err);
    if (!gcode)
        return NULL;
    gcode->patience_s = patience_s;
    gcode->axis = axis_unknown();
    if (serial_open(&gcode->serial, port, baud, attendant, err) && identify(gcode, baud, err) && set_origin(gcode, err))
        return gcode;
    gcode_close(gcode);
    return NULL;
}

const char *gcode_firmware(const struct gcode *gcode)
{
    return gcode->firmware;
}

const struct motor_axis *gcode_axis(const struct gcode *gcode)
{
    return &gcode->axis;
}

static bool check_x(const struct gcode *gcode, double x, double rounding, struct error *err)
{
    return fabs(x - gcode->x) <= gcode->tolerance + rounding ||
           error_set(err,
                     "the motor stands at X%.3f, not X%.3f; check the controller's limits, and that a motor step is "
                     "under 0.2 degrees",
                     x, gcode->x);
}

bool gcode_confirm(struct gcode *gcode, struct error *err)
{
    struct reply position;
    if (!ask_position(gcode, &position, err))
        return false;
    if (position.state != REPLY_STILL)
        return error_set(err, "the controller is not idle: %s", gcode->serial.line);
    const double unit = gcode->axis.reports_inches > 0 ? MM_PER_INCH : 1, steps_per_unit = gcode->axis.steps_per_unit;
    return check_x(gcode, unit * (position.x - gcode->origin.x), PRINTED_STEP, err) &&
           (!position.counted || !gcode->origin.counted || !(steps_per_unit > 0) ||
            check_x(gcode, (position.steps - gcode->origin.steps) / steps_per_unit,
                    PRINTED_STEP * fabs(gcode->x) / steps_per_unit, err));
}

static bool travel(struct gcode *gcode, double x, double speed_per_s, struct error *err)
{
    const double longest_s = 2 * axis_move_s(&gcode->axis, fabs(x - gcode->x), speed_per_s) + gcode->patience_s;
    char line[64];
    snprintf(line, sizeof line, "G1 X%.4f F%.3f\n", x, 60 * speed_per_s);
    gcode->x = x;
    return command(gcode, line, longest_s, err) && command(gcode, gcode->dialect->await_motion, longest_s, err);
}

/* A move that is too short for the controller becomes two longer ones. They lead away from zero, where an end stop
 * may be. Steps of unknown length are taken to be the longest that will do. */
static bool travel_round_if_near(struct gcode *gcode, const struct gcode_move *move, struct error *err)
{
    const double step = gcode->axis.steps_per_unit > 0 ? 1 / gcode->axis.steps_per_unit : 2 * move->tolerance;
    const double shortest = (gcode->dialect->fewest_steps + 1) * step;
    if (!gcode->dialect->fewest_steps || move->x == gcode->x || fabs(move->x - gcode->x) >= shortest)
        return true;
    const double further = fabs(move->x) > fabs(gcode->x) ? move->x : gcode->x;
    return travel(gcode, further + copysign(shortest, further), move->speed_per_s, err);
}

bool gcode_move(struct gcode *gcode, const struct gcode_move *move, struct error *err)
{
    gcode->tolerance = move->tolerance;
    if (travel_round_if_near(gcode, move, err) && travel(gcode, move->x, move->speed_per_s, err) &&
        gcode_confirm(gcode, err))
        return true;
    struct error ignored; /* the first failure is the one to report */
    serial_write(&gcode->serial, gcode->dialect->halt, &ignored);
    return false;
}

void gcode_close(struct gcode *gcode)
{
    if (gcode)
        serial_close(&gcode->serial);
    free(gcode);
}
