#include "serve/output/udp.h"

#include "core/clock.h"
#include "core/memory.h"
#include "serve/output/address.h"
#include "serve/worker.h"

#include <stdlib.h>
#include <unistd.h>

enum { RETRY_MS = 1000 };
static const double LOOKUP_LIFE_S = 60; /* a robot's name may move to another address */

struct udp {
    struct output output;
    struct condition *condition;
    struct address address;
    struct worker worker; /* because looking up a name can take seconds */
    struct endpoint endpoint;
    bool sending;
};

static bool send_line(struct udp *udp, int fd, const struct line *line, struct error *err)
{
    const struct sockaddr *to = (const struct sockaddr *)&udp->endpoint.socket_address;
    if (sendto(fd, line->text, line->bytes, 0, to, udp->endpoint.bytes) < 0)
        return error_set_errno(err, "cannot send to %s", udp->address.host);
    if (!udp->sending)
        condition_report(udp->condition, true, "sending to port %d of %s", udp->address.port, udp->address.host);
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
         sent && clock_now_s() < end_s && worker_await(&udp->worker, -1, -1);)
        sent = !mailbox_take(&udp->worker.inbox, &line) || send_line(udp, fd, &line, err);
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
            mailbox_empty(&udp->worker.inbox);
        if (!known || !send_lines(udp, &err)) {
            condition_report(udp->condition, false, "%s", err.message);
            udp->sending = false;
        }
    } while (worker_rest(&udp->worker, udp->sending ? 0 : RETRY_MS));
}

static void publish(struct output *output, const struct reading *reading, const struct line *line)
{
    (void)reading;
    mailbox_post(&((struct udp *)output)->worker.inbox, line);
}

static void destroy(struct output *output)
{
    worker_stop(&((struct udp *)output)->worker);
    free(output);
}

struct output *udp_open(const char *address, struct health *health, struct error *err)
{
    struct udp *udp = NEW(struct udp, 1, err);
    if (!udp)
        return NULL;
    udp->output = (struct output){.publish = publish, .destroy = destroy};
    udp->condition = health_add(health, "udp", err);
    const struct worker_job job = {"pinna-udp", run, udp, sizeof(struct line)};
    const bool ready = udp->condition && address_parse(&udp->address, address, ADDRESS_PORT_REQUIRED, err) &&
                       worker_start(&udp->worker, job, err);
    return output_if_ready(&udp->output, ready);
}
