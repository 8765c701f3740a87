#include "serve/mailbox.h"

#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum { ROOM_BYTES = 256 * 1024 }; /* some twenty seconds of lines */

bool mailbox_open(struct mailbox *mailbox, size_t message_bytes, struct error *err)
{
    assert(message_bytes > 0 && message_bytes <= PIPE_BUF);
    int ends[2];
    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) != 0)
        return error_set_errno(err, "cannot make a pipe");
    fcntl(ends[1], F_SETPIPE_SZ, ROOM_BYTES); /* if this is refused, the usual quarter of it will do */
    *mailbox = (struct mailbox){ends[0], ends[1], message_bytes};
    return true;
}

bool mailbox_post(const struct mailbox *mailbox, const void *message)
{
    return write(mailbox->post_fd, message, mailbox->message_bytes) > 0;
}

bool mailbox_take(const struct mailbox *mailbox, void *message)
{
    return read(mailbox->take_fd, message, mailbox->message_bytes) > 0;
}

void mailbox_empty(const struct mailbox *mailbox)
{
    char message[PIPE_BUF];
    while (mailbox_take(mailbox, message))
        continue;
}

void mailbox_hang_up(struct mailbox *mailbox)
{
    if (mailbox->post_fd >= 0)
        close(mailbox->post_fd);
    mailbox->post_fd = -1;
}

void mailbox_close(struct mailbox *mailbox)
{
    if (!mailbox->message_bytes)
        return;
    mailbox_hang_up(mailbox);
    close(mailbox->take_fd);
    mailbox->message_bytes = 0;
}
