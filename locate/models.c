#include "locate/models.h"

#include "core/array/presets.h"
#include "core/array/upgrade.h"
#include "core/cue.h"
#include "core/limits.h"
#include "db/models.h"
#include "table/table.h"

#include <unistd.h>

#define WIDEST_ARRAY_M 1.5
#define CLOSEST_CAPSULES_M 0.001

struct model *current_model_load(struct store *store, struct error *err)
{
    struct stored_model stored;
    size_t size;
    void *bytes = models_load_current(store, &stored, &size, err);
    if (!bytes)
        return NULL;
    struct model *model = model_from_bytes(bytes, size, err);
    model = model ? array_upgrade(model, err) : NULL;
    if (model && cues_check(model, err)) {
        model->id = stored.id;
        return model;
    }
    model_destroy(model);
    error_prefix(err, "%s", store_path(store));
    return NULL;
}

struct model *current_calibration_load(struct store *store, struct error *err)
{
    struct model *model = current_model_load(store, err);
    if (!model || calibration_has_clouds(&model->calibration))
        return model;
    model_destroy(model);
    error_set(err, "%s: its model is an array that was only oriented, and has no calibration to show",
              store_path(store));
    return NULL;
}

struct model *current_model_read(const char *store_path, struct error *err)
{
    struct store *store = store_open(store_path, STORE_READ, err);
    struct model *model = store ? current_model_load(store, err) : NULL;
    store_close(store);
    return model;
}

/* The capsules in the order of their channels. */
struct capsule_table {
    struct geometry geometry;
    uint32_t slots[ARRAY_MOST_CHANNELS];
    size_t numbered_rows; /* a table without channels has them in the order of its rows */
};

/* People head the channel and the height in more ways than one. */
enum capsule_column { COLUMN_CHANNEL, COLUMN_CH, COLUMN_MIC, COLUMN_X, COLUMN_Y, COLUMN_Z, COLUMN_HEIGHT };

static double either(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

static bool add_capsule(void *context, const struct table_record *record, struct error *err)
{
    const double *values = record->numbers;
    struct capsule_table *table = context;
    struct geometry *geometry = &table->geometry;
    const double number = either(values[COLUMN_CHANNEL], either(values[COLUMN_CH], values[COLUMN_MIC]));
    const double channel = either(number, geometry->channels);
    const float place_m[3] = {(float)values[COLUMN_X], (float)values[COLUMN_Y],
                              (float)either(values[COLUMN_Z], either(values[COLUMN_HEIGHT], 0))};
    table->numbered_rows += !isnan(number);
    if (table->numbered_rows && table->numbered_rows <= geometry->channels)
        return error_set(err, "the channel is missing %s", isnan(number) ? "here" : "in the rows above");
    if (geometry->channels == ARRAY_MOST_CHANNELS)
        return error_set(err, "an array may have at most %d capsules; leave some out", ARRAY_MOST_CHANNELS);
    if (channel != floor(channel))
        return error_set(err, "the channel is %g; it must be a whole number", channel);
    size_t at = geometry->channels++;
    for (size_t m = 0; m < at; m++)
        if (table->slots[m] == channel)
            return error_set(err, "channel %g has a row already", channel);
    for (; at > 0 && table->slots[at - 1] > channel; at--) {
        table->slots[at] = table->slots[at - 1];
        memcpy(geometry->place_m[at], geometry->place_m[at - 1], sizeof place_m);
    }
    table->slots[at] = (uint32_t)channel;
    memcpy(geometry->place_m[at], place_m, sizeof place_m);
    return true;
}

static bool check_capsules(const struct capsule_table *table, struct error *err)
{
    const struct geometry *geometry = &table->geometry;
    const double span_m = geometry_span_m(geometry);
    if (geometry->channels < 2)
        return error_set(err, "has %u row%s of capsules, and an array needs at least 2", geometry->channels,
                         geometry->channels == 1 ? "" : "s");
    if (span_m > WIDEST_ARRAY_M)
        return error_set(err,
                         "its capsules are up to %.3g m apart, and an array may be %g m across. If the numbers are "
                         "millimetres or centimetres, head the columns x_mm or x_cm, and so on",
                         span_m, WIDEST_ARRAY_M);
    float level_m2 = 0;
    for (size_t i = 0; i < geometry->channels; i++)
        for (size_t j = 0; j < i; j++) {
            level_m2 = larger(vector_squared_distance(geometry->place_m[i], geometry->place_m[j], 2), level_m2);
            if (sqrtf(vector_squared_distance(geometry->place_m[i], geometry->place_m[j], 3)) < CLOSEST_CAPSULES_M)
                return error_set(err,
                                 "channels %u and %u are under a millimetre apart; check their places and the unit",
                                 table->slots[j], table->slots[i]);
        }
    return sqrtf(level_m2) >= CLOSEST_CAPSULES_M ||
           error_set(err, "its capsules are all above one another, and so cannot hear an azimuth; z is up");
}

static bool refuse_name(const char *name, struct error *err)
{
    char names[400] = "";
    for (const struct array_preset *preset = ARRAY_PRESETS; preset->name; preset++)
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "", preset->name);
    return error_set(err, "'%.200s' is neither a file of capsules nor one of the arrays that pinna knows: %s", name,
                     names);
}

struct model *array_model_read(const char *name, struct error *err)
{
    static const struct table_column columns[] = {
        {"channel", "a number", NO_UNITS, 0, LIMIT_CHANNELS - 1, .need = TABLE_OPTIONAL},
        {"ch", "a number", NO_UNITS, 0, LIMIT_CHANNELS - 1, .need = TABLE_OPTIONAL},
        {"mic", "a number", NO_UNITS, 0, LIMIT_CHANNELS - 1, .need = TABLE_OPTIONAL},
        {"x", "metres", METRES, -1e4, 1e4, .need = TABLE_NEEDED},
        {"y", "metres", METRES, -1e4, 1e4, .need = TABLE_NEEDED},
        {"z", "metres", METRES, -1e4, 1e4, .need = TABLE_OPTIONAL},
        {"height", "metres", METRES, -1e4, 1e4, .need = TABLE_OPTIONAL},
    };
    static const struct table_form form = {columns, COUNT_OF(columns), "such as 'channel,x_m,y_m,z_m'",
                                           .visit = add_capsule};
    const struct array_preset *preset = preset_named(name);
    struct capsule_table table = {0};
    if (preset)
        return preset_model(preset, err);
    const bool read = (strpbrk(name, "./") || access(name, F_OK) == 0 || refuse_name(name, err)) &&
                      table_read_records(name, &form, &table, err) &&
                      (check_capsules(&table, err) || error_prefix(err, "%s", name));
    return read ? geometry_model(table.geometry, table.slots, err) : NULL;
}

struct model *model_choose(const char *store_path, const char *array_name, struct error *err)
{
    if (!array_name)
        return current_model_read(store_path, err);
    if (!store_path || access(store_path, F_OK) != 0)
        return array_model_read(array_name, err);
    struct stored_model stored;
    struct store *store = store_open(store_path, STORE_READ, err);
    struct model *model = !store || !models_current(store, &stored, err) ? NULL
                          : stored.id                                    ? current_model_load(store, err)
                                                                         : array_model_read(array_name, err);
    store_close(store);
    return model;
}
