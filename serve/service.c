#include "serve/service.h"

#include "core/clock.h"
#include "serve/output/voice.h"
#include "serve/yaw_port.h"

#include <cblas.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* systemd recommends two. Feeding has to wait for a reading, so leave it more room. */
enum { FEEDS_PER_TIMEOUT = 4 };

struct service {
    const struct service_config *config;
    sd_event *loop;
    struct health health;
    struct mailbox readings;
    struct outputs outputs;
    struct yaw_port *yaw_port;
    struct voice_sink *voice;
    struct model_watch *watch;
    struct hearing *hearing;
    bool is_ready;
    double feed_every_s, fed_s; /* 0 if systemd has no watchdog on it */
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

/* For each reading and for nothing else, so that the watchdog starves when the audio thread hangs. Without systemd
 * this has no effect. */
static void tell_systemd(struct service *service)
{
    uint64_t timeout_us;
    if (!service->is_ready && sd_watchdog_enabled(false, &timeout_us) > 0)
        service->feed_every_s = 1e-6 * (double)timeout_us / FEEDS_PER_TIMEOUT;
    if (!service->is_ready)
        sd_notify(false, "READY=1");
    service->is_ready = true;
    if (service->feed_every_s > 0 && clock_now_s() - service->fed_s >= service->feed_every_s) {
        service->fed_s = clock_now_s();
        sd_notify(false, "WATCHDOG=1");
    }
}

static void update_health(struct service *service)
{
    char summary[1024];
    if (service->yaw_port)
        yaw_port_check(service->yaw_port);
    if (!health_update(&service->health))
        return;
    health_summarise(&service->health, summary, sizeof summary);
    sd_notifyf(false, "STATUS=%s", summary);
}

/* Returns 0, or the errno after which nobody takes any more. */
static int pass_on(struct service *service, const struct reading *reading)
{
    if (service->config->read)
        return service->config->read(service->config->context, reading) ? 0 : EPIPE;
    if (!service->outputs.first)
        return voice_sink_has_ended(service->voice) ? EPIPE : 0;
    return outputs_publish(&service->outputs, reading);
}

/* One reading a call, so that a backlog does not keep the loop from its other work. */
static int on_reading(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)fd;
    struct service *service = context;
    struct reading reading;
    if (!mailbox_take(&service->readings, &reading))
        return events & EPOLLHUP ? sd_event_exit(service->loop, 0) : 0;
    update_health(service);
    const int ended_by = pass_on(service, &reading);
    tell_systemd(service);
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
    if (!health_open(&service->health, err) || !catch_signals(err) ||
        !mailbox_open(&service->readings, sizeof(struct reading), err) || !checked(sd_event_new(&service->loop), err) ||
        !checked(sd_event_add_io(service->loop, NULL, ending_fd, EPOLLIN, on_ending, NULL), err) ||
        !checked(sd_event_add_io(service->loop, NULL, service->readings.take_fd, EPOLLIN, on_reading, service), err) ||
        (!config->read && !outputs_open(&service->outputs, &config->outputs, service->loop, &service->health, err)) ||
        (config->yaw_address &&
         !(service->yaw_port = yaw_port_open(config->yaw_address, service->loop, &service->health, err))) ||
        (config->voice_name && !(service->voice = voice_sink_open(config->voice_name, &service->health, err))))
        return false;
    const struct model_watch_config watch = {config->store_path, config->array_name, config->settings, service->voice};
    service->watch = model_watch_start(&watch, &service->health, err);
    const struct hearing_config hearing = {config->source,
                                           service->watch,
                                           &service->readings,
                                           service->yaw_port ? yaw_port_readings(service->yaw_port) : NULL,
                                           service->voice,
                                           config->lines_per_s,
                                           .with_likelihood = config->outputs.page.address,
                                           config->half_turn};
    service->hearing = service->watch ? hearing_start(&hearing, &service->health, err) : NULL;
    return service->hearing;
}

static bool run_loop(struct service *service, struct error *err)
{
    const int result = sd_event_loop(service->loop);
    sd_notify(false, "STOPPING=1");
    return checked(result, err) && (!result || error_set(err, "standard output: %s", strerror(result)));
}

bool service_run(const struct service_config *config, struct error *err)
{
    openblas_set_num_threads(1); /* its other threads would spin after every product */
    struct service service = {config, .health.log = config->log};
    bool done = start(&service, err) && run_loop(&service, err);
    done &= hearing_stop(service.hearing, err);
    model_watch_stop(service.watch);
    voice_sink_close(service.voice);
    yaw_port_close(service.yaw_port);
    outputs_close(&service.outputs);
    sd_event_unref(service.loop);
    mailbox_close(&service.readings);
    health_close(&service.health);
    return done;
}
