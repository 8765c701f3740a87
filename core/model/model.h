/* A trained model: the calibration, and a part for each cue that the takes supported. It is one block of bytes. */
#ifndef CORE_MODEL_MODEL_H
#define CORE_MODEL_MODEL_H

#include "core/model/calibration.h"

enum { MODEL_MAGIC = 0x6c646d70, MODEL_NAME_BYTES = 16, MODEL_NOTE_BYTES = 1000 };

struct model_cue {
    char name[MODEL_NAME_BYTES];
    char note[MODEL_NOTE_BYTES]; /* sentences for the user: what the cue reaches or, if it is off, why */
    struct part part;            /* empty if the cue is off */
};

struct model {
    int64_t id; /* in the store; 0 if not from there */
    void *bytes;
    size_t size;
    struct calibration calibration; /* this and the cues' parts point into bytes */
    struct model_cue cues[MODEL_MOST_CUES];
    size_t cue_count;
};

/* Copies the parts. */
struct model *model_assemble(struct part calibration, const struct model_cue *cues, size_t cue_count,
                             struct error *err);

/* Takes over bytes, which came from malloc, also on failure. Each cue is left to check its own part. */
struct model *model_from_bytes(void *bytes, size_t size, struct error *err);

void model_destroy(struct model *model);

/* A cue's part, which is empty if the model does not have that cue. */
struct part model_part(const struct model *model, const char *cue_name);

/* The models of store version 1, which held the ripple cue and nothing else. */

bool model_needs_upgrade(const void *bytes, size_t size);

/* A model that gives the same azimuths. bytes are aligned as by malloc, and are not changed. */
struct model *model_upgrade(void *bytes, size_t size, struct error *err);

#endif
