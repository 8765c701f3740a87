#include "acquire/turntable/program.h"

#include "core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const double LINGER_S = 2;

static bool refuse(const char *program, struct error *err)
{
    return error_set_errno(err, "cannot run '%s'%s", program,
                           strchr(program, ' ') ? " (it cannot have arguments of its own; put them in a script)" : "");
}

bool program_check(const char *program, struct error *err)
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

bool program_run(const char *program, double azimuth_deg, double longest_s, const struct attendant *attendant,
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
