/* A bounded queue of equal-sized messages from any threads to one. It is a pipe: posting neither waits, locks nor
 * allocates, and the receiver can poll it beside its sockets. */
#ifndef SERVE_MAILBOX_H
#define SERVE_MAILBOX_H

#include "core/error.h"

#include <stddef.h>

/* Start from {0}. */
struct mailbox {
    int take_fd, post_fd;
    size_t message_bytes; /* at most PIPE_BUF, up to which a write arrives whole or not at all */
};

bool mailbox_open(struct mailbox *mailbox, size_t message_bytes, struct error *err);

/* False if the mailbox is full; the message is then lost. */
bool mailbox_post(const struct mailbox *mailbox, const void *message);

/* The oldest message. False if there is none. */
bool mailbox_take(const struct mailbox *mailbox, void *message);

/* Discards the messages that are waiting. */
void mailbox_empty(const struct mailbox *mailbox);

/* Ends the posting. The receiver sees POLLHUP on take_fd. */
void mailbox_hang_up(struct mailbox *mailbox);

void mailbox_close(struct mailbox *mailbox);

#endif
