#include "acquire/turntable/turntable.h"

#include "acquire/attendant.h"
#include "acquire/turntable/gcode.h"
#include "core/clock.h"
#include "core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

static const double LINGER_S = 2;

static bool refuse(const char *program, struct error *err)
{
    return error_set_errno(err, "cannot run '%s'%s", program,
                           strchr(program, ' ') ? " (it cannot have arguments of its own; put them in a script)" : "");
}

/* Whether a program that is named by its path can be run. One without a slash is sought in PATH when it is needed. */
static bool program_check(const char *program, struct error *err)
{
    return !strchr(program, '/') || access(program, X_OK) == 0 || refuse(program, err);
}

/* In a process group of its own, so that one signal reaches a script and what it started. Its output is a message. */
static bool start(const char *program, double azimuth_deg, pid_t *child, struct error *err)
{
    char name[4096], angle[32];
    snprintf(name, sizeof name, "%s", program);
    snprintf(angle, sizeof angle, "%.10g", azimuth_deg);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int failure = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(child, name, &files, &attributes, (char *[]){name, angle, NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return !failure || refuse(program, err);
}

/* stop may be NULL. */
static bool ends_within(pid_t child, double seconds, const volatile sig_atomic_t *stop, int *status)
{
    const double deadline_s = clock_now_s() + seconds;
    while (waitpid(child, status, WNOHANG) != child) {
        if (clock_now_s() > deadline_s || (stop && *stop))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
    return true;
}

/* The program gets the angle as its one argument, with no shell in between, and exits with status 0 once the motion has
 * ended. Past longest_s, or at a halt, the program and its children get SIGTERM, and SIGKILL if it lingers. */
static bool program_run(const char *program, double azimuth_deg, double longest_s, const struct attendant *attendant,
                        struct error *err)
{
    pid_t child = 0;
    int status;
    if (!start(program, azimuth_deg, &child, err))
        return false;
    if (!ends_within(child, longest_s, attendant->stop, &status)) {
        kill(-child, SIGTERM);
        if (!ends_within(child, LINGER_S, NULL, &status) && kill(-child, SIGKILL) == 0)
            ends_within(child, LINGER_S, NULL, &status);
        return attendant_lets_go_on(attendant, err) &&
               error_set(err, "the move to %g degrees did not end within %.3g s", azimuth_deg, longest_s);
    }
    if (WIFSIGNALED(status))
        return error_set(err, "ended by signal %d on the way to %g degrees", WTERMSIG(status), azimuth_deg);
    return WEXITSTATUS(status) == 0 ||
           error_set(err, "exited with status %d on the way to %g degrees", WEXITSTATUS(status), azimuth_deg);
}

struct turntable {
    struct turntable_config config;
    enum turntable_kind kind;
    const char *target; /* the port or the program */
    struct gcode *gcode;
    double azimuth_deg; /* NaN while unknown */
    double origin_deg;  /* the angle at X = 0 */
    bool lost;
};

bool turntable_kind_of(const char *spec, enum turntable_kind *kind, struct error *err)
{
    static const char *const prefixes[] = {[TURNTABLE_GCODE] = "gcode:", [TURNTABLE_COMMAND] = "command:"};
    for (*kind = 0; *kind < COUNT_OF(prefixes); (*kind)++)
        if (strncasecmp(spec, prefixes[*kind], strlen(prefixes[*kind])) == 0 && spec[strlen(prefixes[*kind])])
            return true;
    *kind = TURNTABLE_MANUAL;
    return strcasecmp(spec, "manual") == 0 ||
           error_set(err, "turntable is '%s'; it must be gcode:PORT, command:PROGRAM or manual", spec);
}

static bool lose(struct turntable *table, struct error *err)
{
    table->lost = true;
    if (!*table->config.attendant->stop)
        error_prefix(err, "turntable %s", table->config.spec);
    return false;
}

static bool connect(struct turntable *table, struct error *err)
{
    const struct turntable_config *config = &table->config;
    if (table->kind == TURNTABLE_MANUAL)
        return true;
    table->target = strchr(config->spec, ':') + 1;
    table->target += strspn(table->target, " ");
    if (table->kind == TURNTABLE_COMMAND)
        return program_check(table->target, err);
    table->azimuth_deg = 0;
    table->gcode = gcode_open(table->target, config->baud, config->patience_s, config->attendant, err);
    return table->gcode;
}

struct turntable *turntable_open(const struct turntable_config *config, struct error *err)
{
    enum turntable_kind kind;
    struct turntable *table = turntable_kind_of(config->spec, &kind, err) ? NEW(struct turntable, 1, err) : NULL;
    if (!table)
        return NULL;
    *table = (struct turntable){.config = *config, .kind = kind, .azimuth_deg = NAN};
    if (connect(table, err))
        return table;
    lose(table, err);
    turntable_close(table);
    return NULL;
}

enum turntable_kind turntable_kind(const struct turntable *table)
{
    return table->kind;
}

const char *turntable_name(const struct turntable *table)
{
    return table->gcode ? gcode_firmware(table->gcode) : table->config.spec;
}

double turntable_step_deg(const struct turntable *table)
{
    return 1 / (gcode_axis(table->gcode)->steps_per_unit * fabs(table->config.units_per_deg));
}

double turntable_top_speed_deg_s(const struct turntable *table)
{
    return gcode_axis(table->gcode)->top_speed_per_s / fabs(table->config.units_per_deg);
}

void turntable_declare(struct turntable *table, double azimuth_deg)
{
    table->origin_deg += azimuth_deg - table->azimuth_deg;
    table->azimuth_deg = azimuth_deg;
}

static bool move_by_hand(const struct attendant *attendant, double azimuth_deg, struct error *err)
{
    char question[96], answer[8];
    snprintf(question, sizeof question, "Put the loudspeaker at %g degrees, step back and press Enter:", azimuth_deg);
    return attendant->ask(question, answer, sizeof answer, err);
}

static bool move(struct turntable *table, double azimuth_deg, struct error *err)
{
    const struct turntable_config *config = &table->config;
    const double travel_deg = isnan(table->azimuth_deg) ? 360 : fabs(azimuth_deg - table->azimuth_deg);
    const double longest_s = 2 * travel_deg / config->speed_deg_s + config->patience_s;
    if (table->kind == TURNTABLE_MANUAL)
        return move_by_hand(config->attendant, azimuth_deg, err);
    if (table->kind == TURNTABLE_COMMAND)
        return program_run(table->target, azimuth_deg, longest_s, config->attendant, err);
    const double scale = fabs(config->units_per_deg);
    const struct gcode_move order = {.x = (azimuth_deg - table->origin_deg) * config->units_per_deg,
                                     .speed_per_s = config->speed_deg_s * scale,
                                     .tolerance = TURNTABLE_LONGEST_STEP_DEG / 2 * scale};
    return gcode_move(table->gcode, &order, err);
}

static bool check_not_lost(const struct turntable *table, struct error *err)
{
    return !table->lost || error_set(err, "turntable %s: its place is unknown", table->config.spec);
}

bool turntable_move(struct turntable *table, double azimuth_deg, struct error *err)
{
    if (!check_not_lost(table, err) || !attendant_lets_go_on(table->config.attendant, err))
        return false;
    if (!move(table, azimuth_deg, err))
        return lose(table, err);
    table->azimuth_deg = azimuth_deg;
    return true;
}

bool turntable_confirm(struct turntable *table, struct error *err)
{
    return check_not_lost(table, err) && (!table->gcode || gcode_confirm(table->gcode, err) || lose(table, err));
}

void turntable_close(struct turntable *table)
{
    if (table)
        gcode_close(table->gcode);
    free(table);
}
