#include "serve/output/outputs.h"

#include "core/clock.h"
#include "serve/output/address.h"
#include "serve/output/listener.h"

#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* A datagram per line to one address, which may be a broadcast or multicast one. */

enum { RETRY_MS = 1000 };
static const double LOOKUP_LIFE_S = 60; /* a robot's name may move to another address */

struct udp {
    struct output output; /* with a worker, because looking up a name can take seconds */
    struct address address;
    struct endpoint endpoint;
    bool sending;
};

static bool send_line(struct udp *udp, int fd, const struct line *line, struct error *err)
{
    const struct sockaddr *to = (const struct sockaddr *)&udp->endpoint.socket_address;
    if (sendto(fd, line->text, line->bytes, 0, to, udp->endpoint.bytes) < 0)
        return error_set_errno(err, "cannot send to %s", udp->address.host);
    if (!udp->sending)
        condition_report(&udp->output.condition, true, "sending to port %d of %s", udp->address.port,
                         udp->address.host);
    udp->sending = true;
    return true;
}

/* Until the address is due to be looked up again. The socket is not connected, so nobody needs to be listening. */
static bool send_lines(struct udp *udp, struct error *err)
{
    const int fd = socket(udp->endpoint.socket_address.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_set_errno(err, "cannot make a socket");
    const int yes = 1;
    setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &yes, sizeof yes);
    struct line line;
    bool sent = true;
    for (const double end_s = clock_now_s() + LOOKUP_LIFE_S;
         sent && clock_now_s() < end_s && worker_await(&udp->output.worker, -1, -1);)
        sent = !mailbox_take(&udp->output.worker.inbox, &line) || send_line(udp, fd, &line, err);
    close(fd);
    return sent;
}

static void run(void *context)
{
    struct udp *udp = context;
    struct error err;
    do {
        /* If the name server fails later on, the last address is the best guess. */
        const bool known = address_resolve(&udp->address, &udp->endpoint, &err) || udp->endpoint.bytes;
        if (!udp->sending)
            mailbox_empty(&udp->output.worker.inbox);
        if (!known || !send_lines(udp, &err)) {
            condition_report(&udp->output.condition, false, "%s; check the address and the network", err.message);
            udp->sending = false;
        }
    } while (worker_rest(&udp->output.worker, udp->sending ? 0 : RETRY_MS));
}

/* address is as for address_parse. A name that cannot be found yet is no failure: it is looked up until it is. */
static struct output *udp_open(const char *address, struct health *health, struct error *err)
{
    struct udp *udp = output_new(sizeof *udp, (struct output){.publish = output_post}, "udp", health, err);
    if (!udp)
        return NULL;
    const struct worker_job job = {"pinna-udp", run, udp, sizeof(struct line)};
    const bool ready = address_parse(&udp->address, address, ADDRESS_PORT_REQUIRED, err) &&
                       worker_start(&udp->output.worker, job, err);
    return output_if_ready(&udp->output, ready);
}

static bool well_written(const char *text, int usual_port, struct error *err)
{
    struct address address;
    return !text || address_parse(&address, text, usual_port, err);
}

bool outputs_check(const struct outputs_config *config, struct error *err)
{
    for (size_t i = 0; i < LIMIT_ADDRESSES; i++) {
        const char *port = config->listen[i] && address_is_path(config->listen[i]) ? NULL : config->listen[i];
        if (!well_written(port, ADDRESS_PORT_REQUIRED, err) ||
            !well_written(config->udp[i], ADDRESS_PORT_REQUIRED, err))
            return false;
    }
    return well_written(config->page.address, ADDRESS_PORT_REQUIRED, err) && well_written(config->mqtt.broker, 0, err);
}

static bool add(struct outputs *outputs, struct output *output)
{
    if (output) {
        output->next = outputs->first;
        outputs->first = output;
    }
    return output;
}

static bool adopt_sockets(struct outputs *outputs, struct health *health, struct error *err)
{
    const int count = sd_listen_fds(false);
    if (count < 0)
        return error_set(err, "cannot take over the service manager's sockets: %s", strerror(-count));
    for (int i = 0; i < count; i++)
        if (!add(outputs, listener_adopt(SD_LISTEN_FDS_START + i, health, err)))
            return false;
    return true;
}

static bool open_network(struct outputs *outputs, const struct outputs_config *config, struct health *health,
                         struct error *err)
{
    for (size_t i = 0; i < LIMIT_ADDRESSES; i++)
        if ((config->listen[i] && !add(outputs, listener_open("listen", config->listen[i], health, err))) ||
            (config->udp[i] && !add(outputs, udp_open(config->udp[i], health, err))))
            return false;
    return !config->mqtt.broker || add(outputs, mqtt_open(&config->mqtt, health, err));
}

bool outputs_open(struct outputs *outputs, const struct outputs_config *config, sd_event *loop, struct health *health,
                  struct error *err)
{
    outputs->frame = config->frame;
    if (!adopt_sockets(outputs, health, err) || !open_network(outputs, config, health, err))
        return false;
    const bool printing =
        config->stdout_use == STDOUT_ALWAYS || (config->stdout_use == STDOUT_IF_ALONE && !outputs->first);
    return (!printing || add(outputs, output_to_file("stdout", STDOUT_FILENO, health, err))) &&
           (!config->page.address || add(outputs, page_open(&config->page, config->frame, loop, health, err))) &&
           (outputs->first || config->stdout_use == STDOUT_FOR_VOICE ||
            error_set(err, "standard output is switched off, and no other output is named"));
}

int outputs_publish(struct outputs *outputs, const struct reading *reading)
{
    struct line line;
    if (!reading_to_line(reading, outputs->frame, &line))
        return 0; /* the gap in seq tells the clients */
    bool any_left = false;
    for (struct output *output = outputs->first; output; output = output->next) {
        output->publish(output, reading, &line);
        any_left = any_left || !output->ended_by;
    }
    return any_left || !outputs->first ? 0 : outputs->first->ended_by;
}

void outputs_close(struct outputs *outputs)
{
    for (struct output *output; (output = outputs->first);) {
        outputs->first = output->next;
        output_destroy(output);
    }
}
