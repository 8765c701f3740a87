/* A thread for work that may block, with an inbox whose hanging up tells it to stop. */
#ifndef SERVE_WORKER_H
#define SERVE_WORKER_H

#include "serve/mailbox.h"

#include <pthread.h>

struct worker_job {
    const char *name; /* for top and ps; at most 15 characters */
    void (*run)(void *context);
    void *context;
    size_t message_bytes; /* 0 if it gets no messages */
};

/* Start from {0}. */
struct worker {
    struct worker_job job;
    struct mailbox inbox;
    pthread_t thread;
    bool started;
};

bool worker_start(struct worker *worker, struct worker_job job, struct error *err);

/* For the worker itself; both return false once it is to stop. worker_rest sleeps. worker_await sleeps until there is
 * a message or input on other_fd (-1 for none), or the time is up (-1 for never). */
bool worker_rest(const struct worker *worker, int duration_ms);
bool worker_await(const struct worker *worker, int other_fd, int timeout_ms);

/* Tells it to stop, and does not wait. */
void worker_dismiss(struct worker *worker);

/* Returns when the thread has ended. A system call that holds it up fails with EINTR. */
void worker_stop(struct worker *worker);

#endif
