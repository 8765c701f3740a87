#include "serve/output/listener.h"

#include "core/limits.h"
#include "serve/output/address.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

/* What the kernel may hold for a client. Left alone it grows to megabytes, an hour of stale lines. */
enum { SEND_BUFFER_BYTES = 32 * 1024 };

struct client {
    int fd;
    size_t lines_behind; /* lost since the last one that it took */
    size_t unsent_bytes; /* the end of a line that was taken in part, which must go before any other */
    char unsent[LINE_ROOM_BYTES];
};

struct socket_listener {
    struct output output;
    int fd;
    const char *path; /* of a socket file to remove at the end, or NULL */
    char name[ADDRESS_NAME_BYTES];
    size_t refusing_at; /* the number of clients at which it last refused one, plus 1; 0 once one of them has left */
    size_t client_count;
    struct client clients[LIMIT_CLIENTS];
};

/* The bytes taken, or -1 if the client has gone. */
static ssize_t send_some(const struct client *client, const char *text, size_t bytes)
{
    const ssize_t sent = send(client->fd, text, bytes, MSG_NOSIGNAL);
    return sent < 0 && (errno == EAGAIN || errno == ENOBUFS) ? 0 : sent;
}

static void keep_unsent(struct client *client, const char *text, size_t bytes, size_t sent)
{
    client->unsent_bytes = bytes - sent;
    memmove(client->unsent, text + sent, client->unsent_bytes);
}

/* False if the client has gone. */
static bool serve(struct client *client, const struct line *line)
{
    ssize_t sent = client->unsent_bytes ? send_some(client, client->unsent, client->unsent_bytes) : 0;
    if (sent < 0)
        return false;
    keep_unsent(client, client->unsent, client->unsent_bytes, (size_t)sent);
    sent = client->unsent_bytes ? 0 : send_some(client, line->text, line->bytes);
    if (sent > 0)
        keep_unsent(client, line->text, line->bytes, (size_t)sent);
    client->lines_behind = sent > 0 ? 0 : client->lines_behind + 1;
    return sent >= 0;
}

static void dismiss(struct socket_listener *listener, struct client *client)
{
    close(client->fd);
    *client = listener->clients[--listener->client_count];
}

/* A client that has stopped reading, or whose machine has vanished, keeps its place only until another needs it. */
static bool make_room(struct socket_listener *listener, int newcomer_fd)
{
    if (listener->client_count < LIMIT_CLIENTS && !address_descriptors_run_low(newcomer_fd))
        return true;
    struct client *slowest = listener->clients;
    for (size_t i = 1; i < listener->client_count; i++)
        if (listener->clients[i].lines_behind > slowest->lines_behind)
            slowest = &listener->clients[i];
    if (!listener->client_count || !slowest->lines_behind)
        return false;
    dismiss(listener, slowest);
    return true;
}

static void report(struct socket_listener *listener, bool refusing)
{
    listener->refusing_at = refusing ? listener->client_count + 1 : 0;
    if (refusing)
        condition_report(&listener->output.condition, false,
                         "%s has %zu clients, %s, and refuses more; close those that are not needed", listener->name,
                         listener->client_count,
                         listener->client_count == LIMIT_CLIENTS ? "the limit"
                                                                 : "all that the limit on open files allows");
    else
        condition_report(&listener->output.condition, true, "%s", listener->name);
}

static void admit(struct socket_listener *listener, int fd)
{
    if (!make_room(listener, fd)) {
        close(fd);
        if (!listener->refusing_at)
            report(listener, true);
        return;
    }
    const int yes = 1, buffer_bytes = SEND_BUFFER_BYTES;
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes); /* refused by a Unix socket, which has no delay */
    listener->clients[listener->client_count++] = (struct client){.fd = fd};
}

/* Newcomers are let in when there is a line for them. They get it no later than if they had been awaited, and a flood
 * of connections cannot keep the event loop busy. */
static void admit_newcomers(struct socket_listener *listener)
{
    for (int tries = 0; tries < LIMIT_CLIENTS; tries++) {
        const int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            admit(listener, fd);
        else if (errno != ECONNABORTED)
            return;
    }
}

static void publish(struct output *output, const struct reading *reading, const struct line *line)
{
    (void)reading;
    struct socket_listener *listener = (struct socket_listener *)output;
    admit_newcomers(listener);
    for (size_t i = listener->client_count; i-- > 0;)
        if (!serve(&listener->clients[i], line))
            dismiss(listener, &listener->clients[i]);
    if (listener->client_count + 1 < listener->refusing_at)
        report(listener, false);
}

static void close_listener(struct output *output)
{
    struct socket_listener *listener = (struct socket_listener *)output;
    while (listener->client_count)
        dismiss(listener, listener->clients);
    if (listener->path)
        unlink(listener->path);
    if (listener->fd >= 0)
        close(listener->fd);
}

static struct socket_listener *create(const char *part, struct health *health, struct error *err)
{
    struct socket_listener *listener =
        output_new(sizeof *listener, (struct output){.publish = publish, close_listener}, part, health, err);
    if (listener)
        listener->fd = -1;
    return listener;
}

static struct output *announce(struct socket_listener *listener)
{
    if (listener->fd >= 0) {
        address_of_socket(listener->fd, listener->name);
        report(listener, false);
    }
    return output_if_ready(&listener->output, listener->fd >= 0);
}

struct output *listener_open(const char *part, const char *address, struct health *health, struct error *err)
{
    struct socket_listener *listener = create(part, health, err);
    if (!listener)
        return NULL;
    struct address parsed;
    if (address_is_path(address)) {
        listener->fd = address_listen_unix(address, err);
        listener->path = listener->fd >= 0 ? address : NULL;
    } else if (address_parse(&parsed, address, ADDRESS_PORT_REQUIRED, err)) {
        listener->fd = address_listen(&parsed, err);
    }
    return announce(listener);
}

struct output *listener_adopt(int fd, struct health *health, struct error *err)
{
    struct socket_listener *listener = create("listen", health, err);
    if (!listener)
        return NULL;
    if (sd_is_socket(fd, AF_UNSPEC, SOCK_STREAM, true) > 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0)
        listener->fd = fd;
    else
        error_set(err, "the socket unit passed something other than a listening stream; use ListenStream=");
    return announce(listener);
}
