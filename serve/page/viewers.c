#include "serve/page/viewers.h"

#include "core/clock.h"
#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 4096 };
static const double SLOW_INTERVAL_S = 0.95;

struct viewer {
    struct viewer *next;
    struct viewers *viewers;
    struct MHD_Connection *connection;
    bool suspended, slow;
    double sent_s;
    char *event;
    size_t event_bytes, sent_bytes;
};

static ssize_t read_event(void *context, uint64_t position, char *block, size_t room_bytes)
{
    (void)position;
    struct viewer *viewer = context;
    const size_t bytes = MIN(room_bytes, viewer->event_bytes - viewer->sent_bytes);
    if (!bytes) {
        viewer->suspended = true;
        MHD_suspend_connection(viewer->connection);
        return 0;
    }
    memcpy(block, viewer->event + viewer->sent_bytes, bytes);
    viewer->sent_bytes += bytes;
    return (ssize_t)bytes;
}

static void forget(void *context)
{
    struct viewer *viewer = context, **link = &viewer->viewers->first;
    while (*link != viewer)
        link = &(*link)->next;
    *link = viewer->next;
    viewer->viewers->count--;
    free(viewer->event);
    free(viewer);
}

struct MHD_Response *viewers_admit(struct viewers *viewers, struct MHD_Connection *connection)
{
    struct error err;
    struct viewer *viewer = NEW(struct viewer, 1, &err);
    if (!viewer)
        return NULL;
    *viewer = (struct viewer){.next = viewers->first, .viewers = viewers, .connection = connection};
    viewer->slow =
        MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, "slow", strlen("slow"), NULL, NULL) == MHD_YES;
    viewers->first = viewer;
    viewers->count++;
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_event, viewer, forget);
    if (!response)
        forget(viewer);
    return response;
}

static void resume(struct viewer *viewer)
{
    if (viewer->suspended)
        MHD_resume_connection(viewer->connection);
    viewer->suspended = false;
}

void viewers_send(struct viewers *viewers, const char *data)
{
    const size_t room_bytes = strlen(data) + sizeof "data: \n\n";
    for (struct viewer *viewer = viewers->first; viewer; viewer = viewer->next) {
        struct error err;
        const bool due = !viewer->slow || clock_now_s() - viewer->sent_s > SLOW_INTERVAL_S;
        char *event =
            due && viewer->sent_bytes == viewer->event_bytes ? memory_resize(viewer->event, room_bytes, 1, &err) : NULL;
        if (!event)
            continue;
        viewer->event = event;
        viewer->event_bytes = (size_t)snprintf(event, room_bytes, "data: %s\n\n", data);
        viewer->sent_bytes = 0;
        viewer->sent_s = clock_now_s();
        resume(viewer);
    }
}

void viewers_dismiss(struct viewers *viewers)
{
    for (struct viewer *viewer = viewers->first; viewer; viewer = viewer->next)
        resume(viewer);
}
