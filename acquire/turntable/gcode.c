/* This uses termios, as libserialport refuses the pseudo-terminals that bridges to a networked controller and the
 * tests' stand-in present. */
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

/* Takes in one line of the listing. A line of no concern changes nothing. */
static void axis_read_setting(struct motor_axis *axis, const char *line)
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
    const bool lets_go = axis->hold_ms < HOLD_FOR_EVER_MS;
    const bool limited = axis->soft_limits > 0;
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

/* 8 bits, no parity, no flow control. */
static bool open_port(struct gcode *gcode, const char *path, int baud, struct error *err)
{
    const int port = gcode->port = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (port < 0)
        return errno == EACCES ? error_set(err, "not permitted; join the group 'dialout'")
                               : error_set(err, "cannot be opened (%s); look in /dev/serial/by-id", strerror(errno));
    if (flock(port, LOCK_EX | LOCK_NB) != 0)
        return error_set(err, "in use by another program");
    const struct termios2 raw = {.c_cflag = CS8 | CREAD | CLOCAL | HUPCL | BOTHER,
                                 .c_cc[VMIN] = 1,
                                 .c_ispeed = (speed_t)baud,
                                 .c_ospeed = (speed_t)baud};
    return (ioctl(port, TCSETS2, &raw) == 0 && ioctl(port, TCFLSH, TCIOFLUSH) == 0) ||
           error_set_errno(err, "not a serial port of %d baud", baud);
}

/* One short line is under way at a time, so a full queue means a dead port. */
static bool send_text(const struct gcode *gcode, const char *text, struct error *err)
{
    return dprintf(gcode->port, "%s", text) >= 0 || error_set_errno(err, "unplugged or broken");
}

/* Whether the byte completes a line. */
static bool take_byte(struct gcode *gcode, char byte)
{
    const bool ends = byte == '\n' || byte == '\r';
    if (!ends && gcode->length < sizeof gcode->line - 1)
        gcode->line[gcode->length++] = (char)(byte >= ' ' && byte <= '~' ? byte : '?');
    if (!ends || !gcode->length)
        return false;
    gcode->line[gcode->length] = '\0';
    gcode->length = 0;
    gcode->reply = reply_parse(gcode->line);
    if (!gcode->started)
        axis_read_setting(&gcode->axis, gcode->line);
    return true;
}

enum gcode_result gcode_read(struct gcode *gcode, double deadline_s, struct error *err)
{
    /* What came in time is still read if we are late ourselves, but a port that never stops talking is not. */
    for (size_t late_bytes = 0; attendant_lets_go_on(gcode->attendant, err);) {
        const bool late = clock_now_s() > deadline_s;
        char byte;
        const ssize_t got = read(gcode->port, &byte, 1);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
            error_set(err, "unplugged or broken");
            break;
        }
        if (got == 1 && take_byte(gcode, byte))
            return GCODE_LINE;
        if (late && (got < 0 || ++late_bytes > sizeof gcode->line))
            return GCODE_TIMED_OUT;
        if (got < 0)
            poll(&(struct pollfd){.fd = gcode->port, .events = POLLIN}, 1, WAIT_MS);
    }
    return GCODE_FAILED;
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

static bool is_greeting(enum reply_kind kind)
{
    return kind == REPLY_GRBL || kind == REPLY_MARLIN;
}

/* Reads up to a line of the wanted kind. Whatever casts doubt on the position is a failure. */
static bool await(struct gcode *gcode, enum reply_kind wanted, double seconds, struct error *err)
{
    const double deadline_s = clock_now_s() + seconds;
    enum gcode_result result;
    while ((result = gcode_read(gcode, deadline_s, err)) == GCODE_LINE) {
        const enum reply_kind kind = gcode->reply.kind;
        const bool grbl_refuses = kind == REPLY_REFUSAL && gcode->dialect == &GRBL; /* in place of ok */
        if (kind == wanted || (wanted == REPLY_OK && grbl_refuses && !gcode->started))
            return true;
        if (kind == REPLY_REFUSAL && gcode->started)
            return error_set(err, "the controller answered '%s'", gcode->line);
        if (kind == REPLY_ALARM)
            return error_set(err, "the controller raised an alarm, '%s'; see that the arm is free", gcode->line);
        if (is_greeting(kind))
            return error_set(err, "the controller was reset; check its power and its cable");
        if (clock_now_s() > deadline_s + gcode->patience_s) /* it chatters without end */
            break;
    }
    return result != GCODE_FAILED && error_set(err, "timed out: no answer within %.3g s", seconds);
}

static bool command(struct gcode *gcode, const char *line, double seconds, struct error *err)
{
    return send_text(gcode, line, err) && await(gcode, REPLY_OK, seconds, err);
}

static bool ask_position(struct gcode *gcode, struct reply *position, struct error *err)
{
    if (!send_text(gcode, gcode->dialect->ask_position, err) || !await(gcode, REPLY_POSITION, gcode->patience_s, err))
        return false;
    *position = gcode->reply;
    return !gcode->dialect->position_has_ok || await(gcode, REPLY_OK, gcode->patience_s, err);
}

static bool ask_idle_position(struct gcode *gcode, struct reply *position, struct error *err)
{
    return ask_position(gcode, position, err) &&
           (position->state == REPLY_STILL || error_set(err, "the controller is not idle: %s", gcode->line));
}

/* Sets the dialect if a greeting comes in time, and then reads on until the port falls quiet. */
static bool listen_for_greeting(struct gcode *gcode, struct error *err)
{
    const char *line = gcode->line;
    double end_s = clock_now_s() + BOOT_S;
    bool slow = false;
    enum gcode_result result = GCODE_LINE;
    while (result == GCODE_LINE && clock_now_s() < end_s + BOOT_S) {
        result = gcode_read(gcode, gcode->dialect ? clock_now_s() + QUIET_S : end_s, err);
        const enum reply_kind kind = result == GCODE_LINE ? gcode->reply.kind : REPLY_CHATTER;
        const char *grbl = kind == REPLY_GRBL ? strstr(line, "Grbl") : NULL, *help = grbl ? strstr(grbl, " [") : NULL;
        if (kind == REPLY_BOOTING && !slow && !gcode->dialect) {
            gcode->attendant->tell("Waiting for the turntable's controller to start");
            end_s += SLOW_BOOT_S;
            slow = true;
        }
        if (grbl || kind == REPLY_MARLIN) {
            gcode->dialect = grbl ? &GRBL : &MARLIN;
            snprintf(gcode->firmware, sizeof gcode->firmware, "%.*s", help ? (int)(help - grbl) : 40,
                     grbl ? grbl : "Marlin");
        }
    }
    return result != GCODE_FAILED;
}

/* Most boards restart when the port is opened. One that does not gets GRBL's soft reset, then Marlin's question. */
static bool identify(struct gcode *gcode, int baud, struct error *err)
{
    static const char *const prompts[] = {"", "\x18", "\nM115\n"};
    for (size_t i = 0; i < COUNT_OF(prompts) && !gcode->dialect; i++)
        if (!send_text(gcode, prompts[i], err) || !listen_for_greeting(gcode, err))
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
    return is_greeting(gcode->reply.kind) && listen_for_greeting(gcode, err) && ask_position(gcode, position, err);
}

/* An alarm says that the controller has lost its own zero, on which nothing here relies. */
static bool unlock(struct gcode *gcode, struct error *err)
{
    if (command(gcode, "$X\n", gcode->patience_s, err))
        return true;
    return strcmp(gcode->line, "error:46") == 0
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
    return command(gcode, "G21\n", seconds, err) && command(gcode, "G90\n", seconds, err) &&
           command(gcode, "G92 X0\n", seconds, err) && ask_idle_position(gcode, &gcode->origin, err);
}

bool gcode_open(struct gcode *gcode, const char *port, int baud, struct error *err)
{
    gcode->axis = (struct motor_axis){NAN, NAN, NAN, NAN, NAN, NAN};
    return open_port(gcode, port, baud, err) && identify(gcode, baud, err) && set_origin(gcode, err);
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
    if (!ask_idle_position(gcode, &position, err))
        return false;
    const double unit = gcode->axis.reports_inches > 0 ? MM_PER_INCH : 1, steps_per_unit = gcode->axis.steps_per_unit;
    return check_x(gcode, unit * (position.x - gcode->origin.x), PRINTED_STEP, err) &&
           (!position.counted || !gcode->origin.counted || !(steps_per_unit > 0) ||
            check_x(gcode, (position.steps - gcode->origin.steps) / steps_per_unit,
                    PRINTED_STEP * fabs(gcode->x) / steps_per_unit, err));
}

static bool travel(struct gcode *gcode, double x, struct error *err)
{
    const double longest_s = 2 * axis_move_s(&gcode->axis, fabs(x - gcode->x), gcode->speed_per_s) + gcode->patience_s;
    char line[64];
    snprintf(line, sizeof line, "G1 X%.4f F%.3f\n", x, 60 * gcode->speed_per_s);
    gcode->x = x;
    return command(gcode, line, longest_s, err) && command(gcode, gcode->dialect->await_motion, longest_s, err);
}

/* A move that is too short for the controller becomes two longer ones. They lead away from zero, where an end stop
 * may be. Steps of unknown length are taken to be the longest that will do. */
static bool travel_round_if_near(struct gcode *gcode, double x, struct error *err)
{
    const double step = gcode->axis.steps_per_unit > 0 ? 1 / gcode->axis.steps_per_unit : 2 * gcode->tolerance;
    const double shortest = (gcode->dialect->fewest_steps + 1) * step;
    if (!gcode->dialect->fewest_steps || x == gcode->x || fabs(x - gcode->x) >= shortest)
        return true;
    const double further = fabs(x) > fabs(gcode->x) ? x : gcode->x;
    return travel(gcode, further + copysign(shortest, further), err);
}

bool gcode_move(struct gcode *gcode, double x, struct error *err)
{
    if (travel_round_if_near(gcode, x, err) && travel(gcode, x, err) && gcode_confirm(gcode, err))
        return true;
    struct error ignored; /* the first failure is the one to report */
    send_text(gcode, gcode->dialect->halt, &ignored);
    return false;
}

void gcode_close(struct gcode *gcode)
{
    if (gcode->port >= 0)
        close(gcode->port);
}
