#include "serve/model_watch.h"

#include "core/clock.h"
#include "core/memory.h"
#include "locate/models.h"
#include "serve/output/voice.h"
#include "serve/worker.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { LOOK_EVERY_MS = 500 };
static const double RETRY_S = 10; /* after a failure, even if the file is as it was */

/* From the audio thread: a retired model, or else news of the board. */
struct message {
    struct loaded_model *retired;
    const struct array_preset *board;
    bool is_sure;
};

struct model_watch {
    struct model_watch_config config;
    struct condition condition;
    struct worker worker;
    _Atomic(struct loaded_model *) offered;
    struct stored_model in_use;
    uint64_t stamp;
    double retry_at_s; /* 0 if the last look succeeded */
    struct error store_trouble;
    struct message news;
    bool has_news;  /* until then, it cannot be said that there is no model */
    bool has_array; /* it has offered the model of an array or a board, which is still right */
};

static void destroy(struct loaded_model *loaded)
{
    if (!loaded)
        return;
    engine_destroy(loaded->engine);
    model_destroy(loaded->model);
    free(loaded);
}

static void hear_voices(void *context, const struct voice_hop *hop)
{
    const struct loaded_model *loaded = context;
    if (loaded->voice)
        voice_sink_post(loaded->voice, hop->talker);
}

/* Takes over the model, if there is one. */
static bool offer(struct model_watch *watch, struct loaded_model parts, struct error *err)
{
    parts.is_blank = !parts.model;
    if (parts.is_blank && watch->config.with_voice && !(parts.model = blank_model(err)))
        return false;
    struct loaded_model *loaded = NEW(struct loaded_model, 1, err);
    const struct engine_config config = {parts.model, watch->config.settings,
                                         .listener = watch->config.with_voice ? hear_voices : NULL, loaded};
    if (!loaded || (parts.model && !(parts.engine = engine_create(&config, err)))) {
        model_destroy(parts.model);
        free(loaded);
        return false;
    }
    *loaded = parts;
    watch->in_use = parts.stored;
    watch->has_array = !parts.is_blank && !parts.stored.id;
    destroy(atomic_exchange(&watch->offered, loaded));
    return true;
}

static bool offer_if_new(struct model_watch *watch, struct store *store, struct error *err)
{
    struct loaded_model parts = {0};
    if (!models_current(store, &parts.stored, err))
        return false;
    if (parts.stored.id == watch->in_use.id && parts.stored.checksum == watch->in_use.checksum)
        return true;
    return (!parts.stored.id || (parts.model = current_model_load(store, err))) && offer(watch, parts, err);
}

static void look_at_store(struct model_watch *watch)
{
    const bool retry = watch->retry_at_s > 0 && clock_now_s() >= watch->retry_at_s;
    if (!store_may_have_changed(watch->config.store_path, &watch->stamp) && !retry)
        return;
    struct error *err = &watch->store_trouble;
    struct store *store = store_open(watch->config.store_path, STORE_READ, err);
    const bool done =
        store && store_begin_reading(store, err) && store_end(store, offer_if_new(watch, store, err), err);
    store_close(store);
    watch->retry_at_s = done ? 0 : clock_now_s() + RETRY_S;
}

/* A store that cannot be read may hold a calibration, and an array's azimuths would not be in that one's frame. */
static bool store_lacks_model(const struct model_watch *watch)
{
    const char *path = watch->config.store_path;
    return !path || watch->retry_at_s == 0 || (access(path, F_OK) != 0 && errno == ENOENT);
}

static void offer_array(struct model_watch *watch)
{
    struct error err;
    const char *name = watch->config.array_name;
    struct loaded_model parts = {.board = name ? NULL : watch->news.board, .named = name ? preset_named(name) : NULL};
    parts.model = name ? array_model_read(name, &err) : preset_model(watch->news.board, &err);
    if (parts.model && offer(watch, parts, &err))
        condition_report(&watch->condition, true,
                         "%s %s, in its own frame until 'pinna orient' has found which way is ahead",
                         name ? "the array" : "recognised the", name ? name : watch->news.board->title);
    else
        condition_report(&watch->condition, false, "none yet: %s", err.message);
}

static void look(struct model_watch *watch)
{
    const char *path = watch->config.store_path, *trouble = watch->store_trouble.message;
    if (path)
        look_at_store(watch);
    if (watch->in_use.id && watch->retry_at_s == 0)
        condition_report(&watch->condition, true, "number %" PRId64, watch->in_use.id);
    else if (watch->in_use.id)
        condition_report(&watch->condition, false, "keeping number %" PRId64 ": %s", watch->in_use.id, trouble);
    else if (!watch->has_array && store_lacks_model(watch) && (watch->config.array_name || watch->news.is_sure))
        offer_array(watch);
    else if (watch->has_array || !watch->has_news)
        return;
    else if (store_lacks_model(watch) && watch->news.board)
        condition_report(&watch->condition, false,
                         "none yet: several boards are called '%s', and the first sound will show which this is",
                         watch->news.board->card);
    else if (watch->retry_at_s > 0)
        condition_report(&watch->condition, false, "none yet: %s", trouble);
    else if (path)
        condition_report(&watch->condition, false, "none yet: 'pinna train' adds one to %s", path);
    else
        condition_report(&watch->condition, false,
                         "none yet: plug in a board that 'pinna doctor --arrays' lists, or give --array or --db");
}

/* The model of the last board goes, since this may be another. */
static void take_news(struct model_watch *watch, struct message news)
{
    if (watch->has_array && !watch->config.array_name)
        offer(watch, (struct loaded_model){0}, &(struct error){0});
    watch->news = news;
    watch->has_news = true;
}

static void run(void *context)
{
    struct model_watch *watch = context;
    for (bool going = true; going;) {
        going = worker_await(&watch->worker, -1, LOOK_EVERY_MS);
        for (struct message message; mailbox_take(&watch->worker.inbox, &message); destroy(message.retired))
            if (!message.retired)
                take_news(watch, message);
        if (going)
            look(watch);
    }
}

/* A mistake in the name or the table is better told now than on the day when the store has no model. */
static bool check_array(const char *name, struct error *err)
{
    struct model *model = array_model_read(name, err);
    model_destroy(model);
    return model;
}

struct model_watch *model_watch_start(const struct model_watch_config *config, struct health *health, struct error *err)
{
    struct model_watch *watch =
        !config->array_name || check_array(config->array_name, err) ? NEW(struct model_watch, 1, err) : NULL;
    if (!watch)
        return NULL;
    watch->config = *config;
    health_add(health, "model", &watch->condition);
    const bool has_blank = offer(watch, (struct loaded_model){0}, err);
    look(watch);
    if (has_blank &&
        worker_start(&watch->worker, (struct worker_job){"pinna-store", run, watch, sizeof(struct message)}, err))
        return watch;
    model_watch_stop(watch);
    return NULL;
}

void model_watch_stop(struct model_watch *watch)
{
    if (!watch)
        return;
    worker_stop(&watch->worker);
    destroy(model_watch_take(watch));
    free(watch);
}

struct loaded_model *model_watch_take(struct model_watch *watch)
{
    return atomic_exchange(&watch->offered, NULL);
}

/* The inbox has room for thousands, and each was loaded by the thread that empties it. */
void model_watch_retire(struct model_watch *watch, struct loaded_model *loaded)
{
    if (loaded)
        mailbox_post(&watch->worker.inbox, &(struct message){.retired = loaded});
}

void model_watch_tell_board(struct model_watch *watch, const struct array_preset *board, bool is_sure)
{
    mailbox_post(&watch->worker.inbox, &(struct message){NULL, board, board && is_sure});
}
