#include "serve/loaded_model.h"

#include "core/memory.h"
#include "locate/current_model.h"

#include <stdlib.h>

struct loaded_model *loaded_model_read(struct store *store, const struct stored_model *stored, struct error *err)
{
    struct loaded_model *loaded = NEW(struct loaded_model, 1, err);
    if (!loaded || !stored->id)
        return loaded;
    loaded->stored = *stored;
    loaded->model = current_model_load(store, err);
    if (loaded->model)
        return loaded;
    free(loaded);
    return NULL;
}

bool loaded_model_tune(struct loaded_model *loaded, int source_rate_hz, struct error *err)
{
    if (!loaded->model || !source_rate_hz || (loaded->tracker && loaded->source_rate_hz == source_rate_hz))
        return true;
    tracker_destroy(loaded->tracker);
    loaded->tracker = tracker_create(loaded->model, source_rate_hz, err);
    loaded->source_rate_hz = source_rate_hz;
    return loaded->tracker;
}

void loaded_model_destroy(struct loaded_model *loaded)
{
    if (!loaded)
        return;
    tracker_destroy(loaded->tracker);
    model_destroy(loaded->model);
    free(loaded);
}
