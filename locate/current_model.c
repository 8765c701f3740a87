#include "locate/current_model.h"

#include "core/cues.h"
#include "db/models.h"

struct model *current_model_load(struct store *store, struct error *err)
{
    struct stored_model stored;
    size_t size;
    void *bytes = models_load_current(store, &stored, &size, err);
    if (!bytes)
        return NULL;
    struct model *model = model_from_bytes(bytes, size, err);
    if (model && cues_check(model, err)) {
        model->id = stored.id;
        return model;
    }
    model_destroy(model);
    error_prefix(err, "%s", store_path(store));
    return NULL;
}

struct model *current_model_read(const char *store_path, struct error *err)
{
    struct store *store = store_open(store_path, STORE_READ, err);
    struct model *model = store ? current_model_load(store, err) : NULL;
    store_close(store);
    return model;
}
