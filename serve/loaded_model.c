#include "serve/loaded_model.h"

#include "core/memory.h"
#include "locate/models.h"

#include <stdio.h>
#include <stdlib.h>

struct loaded_model *loaded_model_read(struct store *store, const struct stored_model *stored,
                                       const struct engine_settings *settings, struct error *err)
{
    struct loaded_model *loaded = NEW(struct loaded_model, 1, err);
    if (!loaded || !stored->id)
        return loaded;
    loaded->stored = *stored;
    loaded->model = current_model_load(store, err);
    loaded->engine =
        loaded->model ? engine_create(&(struct engine_config){loaded->model, *settings, .whole = false}, err) : NULL;
    if (loaded->engine)
        return loaded;
    loaded_model_destroy(loaded);
    return NULL;
}

void loaded_model_destroy(struct loaded_model *loaded)
{
    if (!loaded)
        return;
    engine_destroy(loaded->engine);
    model_destroy(loaded->model);
    free(loaded);
}

static bool has_model(const struct loaded_model *loaded)
{
    return loaded && loaded->model;
}

void loaded_model_restart(struct loaded_model *loaded, int source_rate_hz, struct channel_layout layout)
{
    if (!has_model(loaded))
        return;
    *loaded->mismatch.message = '\0';
    if (!engine_restart(loaded->engine, source_rate_hz, layout, &loaded->mismatch))
        error_prefix(&loaded->mismatch, "the microphone");
}

void loaded_model_feed(struct loaded_model *loaded, struct sound block)
{
    if (has_model(loaded) && !*loaded->mismatch.message)
        engine_feed(loaded->engine, block.samples, block.frames);
}

struct estimate loaded_model_estimate(struct loaded_model *loaded)
{
    if (!has_model(loaded))
        return estimate_blank(ESTIMATE_NO_MODEL, 0);
    if (!*loaded->mismatch.message)
        return engine_estimate(loaded->engine);
    struct estimate estimate = estimate_blank(ESTIMATE_UNKNOWN, loaded->model->id);
    snprintf(estimate.message, sizeof estimate.message, "%.*s", ESTIMATE_MESSAGE_BYTES - 1, loaded->mismatch.message);
    return estimate;
}
