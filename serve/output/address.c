#include "serve/output/address.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { HIGHEST_PORT = 65535, SPARE_DESCRIPTORS = 8, STREAM_SOCKET = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

static bool all_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

bool address_is_path(const char *text)
{
    return strchr(text, '/') && !strstr(text, "://");
}

bool address_parse(struct address *address, const char *text, int usual_port, struct error *err)
{
    const bool bracketed = *text == '[';
    const char *host = text + bracketed;
    const size_t host_bytes = all_digits(text) ? 0 : strcspn(host, bracketed ? "]" : ":/ ");
    const char *rest = host + host_bytes;
    const bool closed = bracketed && *rest == ']';
    rest += closed;
    const char *port = all_digits(text) ? text : *rest == ':' ? rest + 1 : NULL;
    if (host_bytes >= sizeof address->host || bracketed != closed || (port ? !all_digits(port) : *rest || !host_bytes))
        return error_set(err, "'%.300s' is not an address; write HOST:PORT, [IPV6]:PORT or PORT", text);
    if (!port && usual_port == ADDRESS_PORT_REQUIRED)
        return error_set(err, "'%s' has no port; write HOST:PORT", text);
    const long number = port ? strtol(port, NULL, 10) : usual_port;
    if (number > HIGHEST_PORT)
        return error_set(err, "'%.300s' has a port above %d", text, HIGHEST_PORT);
    *address = (struct address){"127.0.0.1", (int)number};
    if (host_bytes)
        snprintf(address->host, sizeof address->host, "%.*s", (int)host_bytes, host);
    return true;
}

bool address_resolve(const struct address *address, struct endpoint *endpoint, struct error *err)
{
    char port[16];
    snprintf(port, sizeof port, "%d", address->port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const int failure = getaddrinfo(address->host, port, &hints, &found);
    if (failure)
        return error_set(err, "cannot find %s: %s", address->host, gai_strerror(failure));
    const struct addrinfo *chosen = found;
    for (const struct addrinfo *other = found->ai_next; other && chosen->ai_family != AF_INET; other = other->ai_next)
        if (other->ai_family == AF_INET)
            chosen = other;
    endpoint->bytes = chosen->ai_addrlen;
    memcpy(&endpoint->socket_address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

/* Leaves errno set if it returns -1. */
static int listen_on(const struct sockaddr *where, socklen_t bytes)
{
    const int fd = socket(where->sa_family, STREAM_SOCKET, 0), yes = 1;
    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 && bind(fd, where, bytes) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return fd;
    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int address_listen(const struct address *address, struct error *err)
{
    struct endpoint endpoint;
    if (!address_resolve(address, &endpoint, err))
        return -1;
    const int fd = listen_on((const struct sockaddr *)&endpoint.socket_address, endpoint.bytes);
    if (fd < 0)
        error_set_errno(err, "cannot listen on port %d of %s", address->port, address->host);
    return fd;
}

static bool abandoned(const struct sockaddr_un *where)
{
    struct stat file;
    if (lstat(where->sun_path, &file) != 0 || !S_ISSOCK(file.st_mode))
        return false;
    const int fd = socket(AF_UNIX, STREAM_SOCKET, 0);
    if (fd < 0)
        return false;
    const bool refused = connect(fd, (const struct sockaddr *)where, sizeof *where) != 0 && errno == ECONNREFUSED;
    close(fd);
    return refused;
}

int address_listen_unix(const char *path, struct error *err)
{
    struct sockaddr_un where = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof where.sun_path) {
        error_set(err, "%.300s: a socket's path may have at most %zu bytes", path, sizeof where.sun_path - 1);
        return -1;
    }
    memcpy(where.sun_path, path, strlen(path));
    if (abandoned(&where))
        unlink(path);
    const int fd = listen_on((const struct sockaddr *)&where, sizeof where);
    if (fd < 0)
        error_set_errno(err, "cannot listen on %s", path);
    return fd;
}

/* The system gives out the lowest number that is free. */
bool address_descriptors_run_low(int newest_fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)newest_fd + SPARE_DESCRIPTORS >= limit.rlim_cur;
}

void address_of_socket(int fd, char name[ADDRESS_NAME_BYTES])
{
    union {
        struct sockaddr any;
        struct sockaddr_un local;
    } where = {.local = {0}};
    socklen_t bytes = sizeof where;
    char host[64] = "?", port[8] = "?";
    if (getsockname(fd, &where.any, &bytes) == 0 && where.any.sa_family == AF_UNIX) {
        snprintf(name, ADDRESS_NAME_BYTES, "%.*s", (int)sizeof where.local.sun_path, where.local.sun_path);
        return;
    }
    getnameinfo(&where.any, bytes, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(name, ADDRESS_NAME_BYTES, where.any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
