#include "serve/store_watch.h"

#include "core/clock.h"
#include "core/memory.h"
#include "serve/worker.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { LOOK_EVERY_MS = 500 };
static const double RETRY_S = 10; /* after a failure, even if the file is as it was */

struct store_watch {
    const char *path;
    const struct engine_settings *settings;
    struct condition *condition;
    struct worker worker; /* its messages are the retired models */
    _Atomic(struct loaded_model *) offered;
    struct stored_model in_use;
    uint64_t stamp;
    double retry_at_s; /* 0 if the last look succeeded */
};

static bool offer_if_new(struct store_watch *watch, struct store *store, struct error *err)
{
    struct stored_model current;
    if (!models_current(store, &current, err))
        return false;
    if (current.id == watch->in_use.id && current.checksum == watch->in_use.checksum)
        return true;
    struct loaded_model *loaded = loaded_model_read(store, &current, watch->settings, err);
    if (!loaded)
        return false;
    watch->in_use = current;
    loaded_model_destroy(atomic_exchange(&watch->offered, loaded));
    return true;
}

static bool read_store(struct store_watch *watch, struct error *err)
{
    struct store *store = store_open(watch->path, STORE_READ, err);
    const bool done =
        store && store_begin_reading(store, err) && store_end(store, offer_if_new(watch, store, err), err);
    store_close(store);
    return done;
}

static void look(struct store_watch *watch)
{
    const bool retry = watch->retry_at_s > 0 && clock_now_s() >= watch->retry_at_s;
    if (!store_may_have_changed(watch->path, &watch->stamp) && !retry)
        return;
    struct error err;
    const bool done = read_store(watch, &err);
    watch->retry_at_s = done ? 0 : clock_now_s() + RETRY_S;
    if (watch->in_use.id && done)
        condition_report(watch->condition, true, "number %" PRId64, watch->in_use.id);
    else if (watch->in_use.id)
        condition_report(watch->condition, false, "keeping number %" PRId64 ": %s", watch->in_use.id, err.message);
    else if (done)
        condition_report(watch->condition, false, "none yet: 'pinna train' adds one to %s", watch->path);
    else
        condition_report(watch->condition, false, "none yet: %s", err.message);
}

static void run(void *context)
{
    struct store_watch *watch = context;
    for (bool going = true; going;) {
        going = worker_await(&watch->worker, -1, LOOK_EVERY_MS);
        for (struct loaded_model *retired; mailbox_take(&watch->worker.inbox, &retired);)
            loaded_model_destroy(retired);
        if (going)
            look(watch);
    }
}

struct store_watch *store_watch_start(const char *path, const struct engine_settings *settings, struct health *health,
                                      struct error *err)
{
    struct condition *condition = health_add(health, "model", err);
    struct store_watch *watch = condition ? NEW(struct store_watch, 1, err) : NULL;
    if (!watch)
        return NULL;
    watch->path = path;
    watch->settings = settings;
    watch->condition = condition;
    look(watch);
    if (worker_start(&watch->worker, (struct worker_job){"pinna-store", run, watch, sizeof(void *)}, err))
        return watch;
    store_watch_stop(watch);
    return NULL;
}

struct loaded_model *store_watch_take(struct store_watch *watch)
{
    return atomic_exchange(&watch->offered, NULL);
}

/* The inbox has room for thousands, and each was loaded by the thread that empties it. */
void store_watch_retire(struct store_watch *watch, struct loaded_model *loaded)
{
    if (loaded)
        mailbox_post(&watch->worker.inbox, &loaded);
}

void store_watch_stop(struct store_watch *watch)
{
    if (!watch)
        return;
    worker_stop(&watch->worker);
    loaded_model_destroy(store_watch_take(watch));
    free(watch);
}
