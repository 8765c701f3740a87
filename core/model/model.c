#include "core/model/model.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 2 };

/* After it come the entries, then the calibration, then the cues' parts. */
struct stored_header {
    uint32_t magic, version;
    uint32_t cue_count, calibration_size;
};

struct stored_entry {
    char name[MODEL_NAME_BYTES], note[MODEL_NOTE_BYTES];
    uint64_t size;
};

/* Returns the size that the parts need. */
static size_t lay_out(void *bytes, struct part *calibration, struct model_cue *cues, size_t cue_count)
{
    struct part_cursor cursor = {bytes, sizeof(struct stored_header) + cue_count * sizeof(struct stored_entry)};
    calibration->bytes = PART_NEXT(&cursor, char, calibration->size);
    for (size_t i = 0; i < cue_count; i++)
        cues[i].part.bytes = PART_NEXT(&cursor, char, cues[i].part.size);
    return cursor.used;
}

struct model *model_assemble(struct part calibration, const struct model_cue *cues, size_t cue_count, struct error *err)
{
    assert(cue_count <= MODEL_MOST_CUES);
    struct part placed = calibration;
    struct model_cue placed_cues[MODEL_MOST_CUES];
    memcpy(placed_cues, cues, cue_count * sizeof *cues);
    const size_t size = lay_out(NULL, &placed, placed_cues, cue_count);
    struct stored_header *header = memory_new(size, 1, err);
    if (!header)
        return NULL;
    lay_out(header, &placed, placed_cues, cue_count);
    *header = (struct stored_header){MODEL_MAGIC, VERSION, (uint32_t)cue_count, (uint32_t)calibration.size};
    memcpy(placed.bytes, calibration.bytes, calibration.size);
    struct stored_entry *entries = (struct stored_entry *)(header + 1);
    for (size_t i = 0; i < cue_count; i++) {
        memccpy(entries[i].name, cues[i].name, '\0', MODEL_NAME_BYTES - 1);
        memccpy(entries[i].note, cues[i].note, '\0', MODEL_NOTE_BYTES - 1);
        entries[i].size = cues[i].part.size;
        if (cues[i].part.size)
            memcpy(placed_cues[i].part.bytes, cues[i].part.bytes, cues[i].part.size);
    }
    return model_from_bytes(header, size, err);
}

static bool open_parts(struct model *model, struct error *err)
{
    const struct stored_header *header = model->bytes;
    if (model->size < sizeof *header || header->magic != MODEL_MAGIC)
        return part_is_damaged(err);
    if (header->version > VERSION)
        return error_set(err, "the model was trained by a newer pinna; upgrade, or run 'pinna train'");
    const struct stored_entry *entries = (const struct stored_entry *)(header + 1);
    if (header->version != VERSION || header->cue_count > MODEL_MOST_CUES || header->calibration_size > model->size ||
        model->size < sizeof *header + header->cue_count * sizeof *entries)
        return part_is_damaged(err);
    for (; model->cue_count < header->cue_count; model->cue_count++) {
        const struct stored_entry *entry = &entries[model->cue_count];
        struct model_cue *cue = &model->cues[model->cue_count];
        if (entry->size > model->size)
            return part_is_damaged(err);
        memcpy(cue->name, entry->name, MODEL_NAME_BYTES - 1);
        memcpy(cue->note, entry->note, MODEL_NOTE_BYTES - 1);
        cue->part.size = (size_t)entry->size;
    }
    struct part calibration = {.size = header->calibration_size};
    if (lay_out(NULL, &calibration, model->cues, model->cue_count) != model->size)
        return part_is_damaged(err);
    lay_out(model->bytes, &calibration, model->cues, model->cue_count);
    return calibration_open(calibration, &model->calibration, err);
}

struct model *model_from_bytes(void *bytes, size_t size, struct error *err)
{
    struct model *model = NEW(struct model, 1, err);
    if (!model) {
        free(bytes);
        return NULL;
    }
    model->bytes = bytes;
    model->size = size;
    if (!open_parts(model, err)) {
        model_destroy(model);
        return NULL;
    }
    return model;
}

void model_destroy(struct model *model)
{
    if (model)
        free(model->bytes);
    free(model);
}

struct part model_part(const struct model *model, const char *cue_name)
{
    for (size_t i = 0; i < model->cue_count; i++)
        if (strcmp(model->cues[i].name, cue_name) == 0)
            return model->cues[i].part;
    return (struct part){0};
}
