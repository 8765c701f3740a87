#include "serve/worker.h"

#include "core/clock.h"
#include "core/memory.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

enum { INTERRUPT_SIGNAL = SIGURG }; /* ignored by default, so catching it changes nothing else */

static void on_interrupt(int number)
{
    (void)number;
}

static void *work(void *context)
{
    const struct worker_job *job = context;
    pthread_setname_np(pthread_self(), job->name);
    job->run(job->context);
    return NULL;
}

bool worker_start(struct worker *worker, struct worker_job job, struct error *err)
{
    worker->job = job;
    if (!mailbox_open(&worker->inbox, MAX(job.message_bytes, 1), err))
        return false;
    sigaction(INTERRUPT_SIGNAL, &(struct sigaction){.sa_handler = on_interrupt}, NULL);

    /* The thread inherits this mask, so that a request to end the service interrupts none of its calls. */
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, &before);
    const int failure = pthread_create(&worker->thread, NULL, work, &worker->job);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        errno = failure;
        return error_set_errno(err, "cannot start the thread %s", job.name);
    }
    worker->started = true;
    return true;
}

static bool wait_for(const struct worker *worker, short inbox_events, int other_fd, int timeout_ms)
{
    struct pollfd watched[] = {{.fd = worker->inbox.take_fd, .events = inbox_events},
                               {.fd = other_fd, .events = POLLIN}};
    poll(watched, COUNT_OF(watched), timeout_ms);
    return !(watched[0].revents & POLLHUP);
}

bool worker_rest(const struct worker *worker, int duration_ms)
{
    return wait_for(worker, 0, -1, duration_ms);
}

bool worker_await(const struct worker *worker, int other_fd, int timeout_ms)
{
    return wait_for(worker, POLLIN, other_fd, timeout_ms);
}

static bool join_within_a_second(pthread_t thread)
{
    struct timespec deadline = clock_date();
    deadline.tv_sec++;
    return pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT;
}

void worker_dismiss(struct worker *worker)
{
    if (worker->started)
        mailbox_hang_up(&worker->inbox);
}

void worker_stop(struct worker *worker)
{
    worker_dismiss(worker);
    while (worker->started && !join_within_a_second(worker->thread))
        pthread_kill(worker->thread, INTERRUPT_SIGNAL);
    worker->started = false;
    mailbox_close(&worker->inbox);
}
