#include "serve/page/guests.h"

#include "serve/output/address.h"

#include <errno.h>

static int descriptor_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void strike_off(struct guests *guests, const struct MHD_Connection *connection)
{
    size_t kept = 0;
    for (size_t i = 0; i < guests->count; i++)
        if (guests->passing[i] != connection)
            guests->passing[kept++] = guests->passing[i];
    guests->count = kept;
}

/* The library then finds the connection ended, and closes it. */
static void dismiss_oldest(struct guests *guests)
{
    shutdown(descriptor_of(guests->passing[0]), SHUT_RDWR);
    strike_off(guests, guests->passing[0]);
}

void guests_note(void *context, struct MHD_Connection *connection, void **socket_context,
                 enum MHD_ConnectionNotificationCode code)
{
    (void)socket_context;
    struct guests *guests = context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        strike_off(guests, connection);
        return;
    }
    if (guests->count == GUESTS_MOST || (guests->count && address_descriptors_run_low(descriptor_of(connection))))
        dismiss_oldest(guests);
    guests->passing[guests->count++] = connection;
}

void guests_admit(struct guests *guests, int listening_fd, struct MHD_Daemon *daemon)
{
    for (int tries = 0; tries < GUESTS_MOST; tries++) {
        struct endpoint peer = {.bytes = sizeof peer.socket_address};
        struct sockaddr *address = (struct sockaddr *)&peer.socket_address;
        const int fd = accept4(listening_fd, address, &peer.bytes, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            MHD_add_connection(daemon, fd, address, peer.bytes); /* closes it if it fails */
        else if (errno == EMFILE && guests->count)
            dismiss_oldest(guests);
        else if (errno != ECONNABORTED)
            return;
        MHD_run(daemon);
    }
}

bool guests_lodge(struct guests *guests, struct MHD_Connection *connection)
{
    if (address_descriptors_run_low(descriptor_of(connection)))
        return false;
    strike_off(guests, connection);
    return true;
}
