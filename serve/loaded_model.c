#include "serve/loaded_model.h"

#include "core/memory.h"
#include "locate/current_model.h"

#include <stdio.h>
#include <stdlib.h>

struct loaded_model *loaded_model_read(struct store *store, const struct stored_model *stored, struct error *err)
{
    struct loaded_model *loaded = NEW(struct loaded_model, 1, err);
    if (!loaded || !stored->id)
        return loaded;
    loaded->stored = *stored;
    loaded->model = current_model_load(store, err);
    loaded->tracker = loaded->model ? tracker_create(loaded->model, err) : NULL;
    if (loaded->tracker)
        return loaded;
    loaded_model_destroy(loaded);
    return NULL;
}

void loaded_model_destroy(struct loaded_model *loaded)
{
    if (!loaded)
        return;
    tracker_destroy(loaded->tracker);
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
    if (channel_picker_start(&loaded->picker, loaded->model->calibration.header->layout, layout, &loaded->mismatch))
        tracker_restart(loaded->tracker, source_rate_hz, loaded->picker.channels);
    else
        error_prefix(&loaded->mismatch, "the microphone");
}

void loaded_model_feed(struct loaded_model *loaded, struct sound block, float *scratch)
{
    if (has_model(loaded) && !*loaded->mismatch.message)
        tracker_feed(loaded->tracker, channel_picker_pick(&loaded->picker, block, scratch).samples, block.frames);
}

struct estimate loaded_model_estimate(struct loaded_model *loaded, const struct frame *frame)
{
    if (!has_model(loaded))
        return estimate_blank(ESTIMATE_NO_MODEL, 0);
    if (!*loaded->mismatch.message)
        return tracker_estimate(loaded->tracker, frame);
    struct estimate estimate = estimate_blank(ESTIMATE_UNKNOWN, loaded->model->id);
    snprintf(estimate.message, sizeof estimate.message, "%.*s", ESTIMATE_MESSAGE_BYTES - 1, loaded->mismatch.message);
    return estimate;
}
