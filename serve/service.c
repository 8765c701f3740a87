#include "serve/service.h"

#include "serve/hearing.h"
#include "serve/supervisor.h"

#include <cblas.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct service {
    const struct service_config *config;
    sd_event *loop;
    struct health *health;
    struct mailbox readings;
    struct outputs outputs;
    struct store_watch *watch;
    struct hearing *hearing;
    struct supervisor supervisor;
};

static int ending_fd = -1; /* stays open, as a signal may come at any time */

static void on_signal(int number)
{
    (void)number;
    const int before = errno;
    eventfd_write(ending_fd, 1);
    errno = before;
}

/* sd_event_add_signal needs the signal blocked in every thread, but OpenBLAS starts its threads before main. */
static bool catch_signals(struct error *err)
{
    ending_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (ending_fd < 0)
        return error_set_errno(err, "cannot prepare for signals");
    const struct sigaction ending = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &ending, NULL);
    sigaction(SIGTERM, &ending, NULL);
    signal(SIGPIPE, SIG_IGN);
    return true;
}

static int on_ending(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)fd, (void)events, (void)context;
    return sd_event_exit(sd_event_source_get_event(source), 0);
}

/* One reading a call, so that a backlog does not keep the loop from its other work. */
static int on_reading(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)fd, (void)events;
    struct service *service = context;
    struct reading reading;
    if (!mailbox_take(&service->readings, &reading))
        return 0;
    if (health_update(service->health))
        supervisor_show(service->health);
    const int ended_by = outputs_publish(&service->outputs, &reading);
    supervisor_beat(&service->supervisor);
    if (ended_by || (service->config->line_count && reading.seq >= service->config->line_count))
        return sd_event_exit(service->loop, ended_by == EPIPE ? 0 : ended_by);
    return 0;
}

static bool checked(int result, struct error *err)
{
    return result >= 0 || error_set(err, "the event loop failed: %s", strerror(-result));
}

static bool start(struct service *service, struct error *err)
{
    const struct service_config *config = service->config;
    service->health = health_create(config->log, err);
    if (!service->health || !catch_signals(err) || !mailbox_open(&service->readings, sizeof(struct reading), err) ||
        !checked(sd_event_new(&service->loop), err) ||
        !checked(sd_event_add_io(service->loop, NULL, ending_fd, EPOLLIN, on_ending, NULL), err) ||
        !checked(sd_event_add_io(service->loop, NULL, service->readings.take_fd, EPOLLIN, on_reading, service), err) ||
        !outputs_open(&service->outputs, &config->outputs, service->loop, service->health, err))
        return false;
    service->watch = store_watch_start(config->store_path, &config->settings, service->health, err);
    const struct hearing_config hearing = {config->source, service->watch, &service->readings, config->lines_per_s,
                                           .with_likelihood = config->outputs.page.address};
    service->hearing = service->watch ? hearing_start(&hearing, service->health, err) : NULL;
    return service->hearing;
}

static bool run_loop(struct service *service, struct error *err)
{
    const int result = sd_event_loop(service->loop);
    supervisor_take_leave();
    return checked(result, err) && (!result || error_set(err, "standard output: %s", strerror(result)));
}

bool service_run(const struct service_config *config, struct error *err)
{
    openblas_set_num_threads(1); /* its other threads would spin after every product */
    struct service service = {.config = config};
    const bool done = start(&service, err) && run_loop(&service, err);
    hearing_stop(service.hearing);
    store_watch_stop(service.watch);
    outputs_close(&service.outputs);
    sd_event_unref(service.loop);
    mailbox_close(&service.readings);
    health_destroy(service.health);
    return done;
}
