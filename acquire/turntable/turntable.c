#include "acquire/turntable/turntable.h"

#include "core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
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

bool turntable_parse(struct turntable_config *config, struct error *err)
{
    const char *spec = config->spec;
    if (!spec)
        return true;
    const char *colon = strchrnul(spec, ':');
    config->target = *colon ? colon + 1 + strspn(colon + 1, " ") : "";
    if (strcasecmp(spec, "manual") == 0)
        config->kind = TURNTABLE_MANUAL;
    else if (*config->target && strncasecmp(spec, "gcode:", strlen("gcode:")) == 0)
        config->kind = TURNTABLE_GCODE;
    else if (*config->target && strncasecmp(spec, "command:", strlen("command:")) == 0)
        config->kind = TURNTABLE_COMMAND;
    else
        return error_set(err, "turntable is '%s'; it must be gcode:PORT, command:PROGRAM or manual", spec);
    return true;
}

static bool lose(struct turntable *table, struct error *err)
{
    table->lost = true;
    if (!*table->attendant->stop)
        error_prefix(err, "turntable %s", table->config.spec);
    return false;
}

bool turntable_open(struct turntable *table, const struct turntable_config *config, const struct attendant *attendant,
                    struct error *err)
{
    const char *target = config->target;
    const double scale = fabs(config->units_per_deg);
    *table = (struct turntable){*config, attendant,
                                .gcode = {attendant, config->patience_s, config->speed_deg_s * scale,
                                          .tolerance = TURNTABLE_LONGEST_STEP_DEG / 2 * scale},
                                .azimuth_deg = config->kind == TURNTABLE_GCODE ? 0 : NAN};
    if (config->kind == TURNTABLE_GCODE)
        return gcode_open(&table->gcode, target, config->baud, err) || lose(table, err);
    const bool is_path = config->kind == TURNTABLE_COMMAND && strchr(target, '/'); /* or else PATH is searched later */
    return !is_path || access(target, X_OK) == 0 || refuse(target, err) || lose(table, err);
}

void turntable_declare(struct turntable *table, double azimuth_deg)
{
    table->origin_deg += azimuth_deg - table->azimuth_deg;
    table->azimuth_deg = azimuth_deg;
}

static bool move(struct turntable *table, double azimuth_deg, struct error *err)
{
    const struct turntable_config *config = &table->config;
    const double travel_deg = isnan(table->azimuth_deg) ? 360 : fabs(azimuth_deg - table->azimuth_deg);
    if (config->kind == TURNTABLE_GCODE)
        return gcode_move(&table->gcode, (azimuth_deg - table->origin_deg) * config->units_per_deg, err);
    if (config->kind == TURNTABLE_COMMAND)
        return program_run(config->target, azimuth_deg, 2 * travel_deg / config->speed_deg_s + config->patience_s,
                           table->attendant, err);
    table->attendant->tell("Put the loudspeaker at %g degrees, step back and press Enter:", azimuth_deg);
    return table->attendant->hear(err);
}

static bool check_not_lost(const struct turntable *table, struct error *err)
{
    return !table->lost || error_set(err, "turntable %s: its place is unknown", table->config.spec);
}

bool turntable_move(struct turntable *table, double azimuth_deg, struct error *err)
{
    if (!check_not_lost(table, err) || !attendant_lets_go_on(table->attendant, err))
        return false;
    if (!move(table, azimuth_deg, err))
        return lose(table, err);
    table->azimuth_deg = azimuth_deg;
    return true;
}

bool turntable_confirm(struct turntable *table, struct error *err)
{
    return check_not_lost(table, err) &&
           (table->config.kind != TURNTABLE_GCODE || gcode_confirm(&table->gcode, err) || lose(table, err));
}

void turntable_close(struct turntable *table)
{
    if (table->config.kind == TURNTABLE_GCODE)
        gcode_close(&table->gcode);
}
