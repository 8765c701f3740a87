#include "serve/yaw_port.h"

#include "core/clock.h"
#include "core/memory.h"
#include "locate/yaw.h"
#include "serve/output/address.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MOST_SENDERS = 4, LONGEST_LINE_BYTES = 2048 };
static const double STALE_S = 1; /* after which a reading says nothing of a head that may turn */

/* The datagrams count as one sender. */
struct sender {
    struct yaw_port *port;
    sd_event_source *source; /* NULL while the place is free */
    double heard_s;
    size_t bytes;
    char text[LONGEST_LINE_BYTES];
};

struct yaw_port {
    struct condition condition;
    struct mailbox readings;
    char name[ADDRESS_NAME_BYTES];
    sd_event_source *listening;
    struct sender datagrams, senders[MOST_SENDERS];
    double good_s;          /* when the last usable reading came */
    const char *last_fault; /* of the lines since then, or NULL */
    const char *reported;
};

/* Returns what is wrong with it, or NULL. A robot's clock may be a little ahead. */
static const char *read_line(struct yaw_port *port, const char *text, size_t bytes)
{
    cJSON *json = cJSON_ParseWithLength(text, bytes);
    const double now_s = clock_seconds(clock_date());
    const cJSON *time = cJSON_GetObjectItem(json, "time");
    const struct yaw_reading reading = {time ? cJSON_GetNumberValue(time) : now_s,
                                        cJSON_GetNumberValue(cJSON_GetObjectItem(json, "yaw_deg"))};
    cJSON_Delete(json);
    if (!isfinite(reading.deg) || isnan(reading.time_s))
        return "its lines are not JSON such as {\"yaw_deg\":12.5}";
    if (fabs(reading.time_s - now_s) > STALE_S)
        return "the time in its lines is over a second from this machine's; set the clocks, or leave the time out";
    mailbox_post(&port->readings, &(struct yaw_reading){fmin(reading.time_s, now_s), reading.deg});
    port->good_s = clock_now_s();
    return NULL;
}

/* A line that is too long is cut, and its parts are then malformed. */
static void read_lines(struct sender *sender, bool is_complete)
{
    const char *line = sender->text, *end = line + sender->bytes;
    for (const char *feed; (feed = memchr(line, '\n', (size_t)(end - line))); line = feed + 1)
        sender->port->last_fault = read_line(sender->port, line, (size_t)(feed - line));
    if (line < end && (is_complete || end - line == LONGEST_LINE_BYTES)) {
        sender->port->last_fault = read_line(sender->port, line, (size_t)(end - line));
        line = end;
    }
    sender->bytes = (size_t)(end - line);
    memmove(sender->text, line, sender->bytes);
}

static void dismiss(struct sender *sender)
{
    *sender = (struct sender){.source = sd_event_source_disable_unref(sender->source)};
}

/* Any web page can have a browser post lines to a port of this machine, so a request is turned away. */
static int on_text(sd_event_source *source, int fd, uint32_t events, void *context)
{
    (void)source, (void)events;
    struct sender *sender = context;
    const bool is_datagram = sender == &sender->port->datagrams;
    const ssize_t got = recv(fd, sender->text + sender->bytes, sizeof sender->text - sender->bytes, 0);
    if (got < 0 && (errno == EAGAIN || is_datagram))
        return 0;
    sender->bytes += (size_t)MAX(got, 0);
    sender->heard_s = clock_now_s();
    const bool is_browser = !is_datagram && sender->bytes >= 5 && memcmp(sender->text, "POST ", 5) == 0;
    if (!is_browser)
        read_lines(sender, is_datagram || got <= 0);
    if (is_browser || (got <= 0 && !is_datagram))
        dismiss(sender);
    return 0;
}

/* Takes over the descriptor. */
static bool watch(sd_event *loop, int fd, sd_event_io_handler_t handler, void *context, sd_event_source **source)
{
    const int result = sd_event_add_io(loop, source, fd, EPOLLIN, handler, context);
    if (result < 0)
        close(fd);
    errno = -result;
    return result >= 0 && sd_event_source_set_io_fd_own(*source, true) >= 0;
}

/* A robot that has restarted may never close its old connection, so the one that has been quiet longest makes room. */
static int on_newcomer(sd_event_source *source, int listening_fd, uint32_t events, void *context)
{
    (void)events;
    struct yaw_port *port = context;
    struct sender *place = port->senders;
    const int fd = accept4(listening_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return 0;
    for (struct sender *sender = port->senders; sender < port->senders + MOST_SENDERS; sender++)
        place = sender->heard_s < place->heard_s ? sender : place;
    dismiss(place);
    *place = (struct sender){port, .heard_s = clock_now_s()};
    watch(sd_event_source_get_event(source), fd, on_text, place, &place->source);
    return 0;
}

/* The datagrams get the port that the connections got, which the system may have chosen. */
static bool listen_twice(struct yaw_port *port, const struct address *address, sd_event *loop, struct error *err)
{
    struct endpoint where = {.bytes = sizeof where.socket_address};
    struct sockaddr *socket_address = (struct sockaddr *)&where.socket_address;
    const int fd = address_listen(address, err);
    if (fd < 0)
        return false;
    address_of_socket(fd, port->name);
    getsockname(fd, socket_address, &where.bytes);
    const int udp_fd = watch(loop, fd, on_newcomer, port, &port->listening)
                           ? socket(socket_address->sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
                           : -1;
    return (udp_fd >= 0 && watch(loop, udp_fd, on_text, &port->datagrams, &port->datagrams.source) &&
            bind(udp_fd, socket_address, where.bytes) == 0) ||
           error_set_errno(err, "cannot take datagrams on %s", port->name);
}

struct yaw_port *yaw_port_open(const char *address, sd_event *loop, struct health *health, struct error *err)
{
    struct address parsed;
    struct yaw_port *port = NEW(struct yaw_port, 1, err);
    if (port && mailbox_open(&port->readings, sizeof(struct yaw_reading), err) &&
        address_parse(&parsed, address, ADDRESS_PORT_REQUIRED, err) && listen_twice(port, &parsed, loop, err)) {
        health_add(health, "yaw", &port->condition);
        port->datagrams.port = port;
        port->good_s = -INFINITY;
        yaw_port_check(port);
        return port;
    }
    yaw_port_close(port);
    return NULL;
}

void yaw_port_close(struct yaw_port *port)
{
    if (!port)
        return;
    for (size_t i = 0; i < MOST_SENDERS; i++)
        dismiss(&port->senders[i]);
    dismiss(&port->datagrams);
    sd_event_source_disable_unref(port->listening);
    mailbox_close(&port->readings);
    free(port);
}

const struct mailbox *yaw_port_readings(const struct yaw_port *port)
{
    return &port->readings;
}

void yaw_port_check(struct yaw_port *port)
{
    const bool is_fresh = clock_now_s() - port->good_s < STALE_S;
    const char *state = is_fresh           ? "readings are coming"
                        : port->last_fault ? port->last_fault
                                           : "no readings are coming, so sigma is wide; send one at least every 50 ms";
    if (state != port->reported)
        condition_report(&port->condition, is_fresh, "%s: %s", port->name, state);
    port->reported = state;
}
