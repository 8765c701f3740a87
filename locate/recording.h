/* Takes sound files and pipes through an engine, in constant memory. */
#ifndef LOCATE_RECORDING_H
#define LOCATE_RECORDING_H

#include "core/sound.h"
#include "locate/engine.h"
#include "locate/yaw.h"

/* Returning false, with err filled, ends the recording. time_s is NaN for a whole sound. */
typedef bool estimate_visitor(void *context, double time_s, const struct estimate *estimate, struct error *err);

struct recording_job {
    struct engine *engine;
    uint64_t channels;       /* a mask of those to use, or 0 for all */
    double every_s;          /* between estimates; NaN for an engine of whole sounds */
    struct yaw_reading *yaw; /* by rising time */
    size_t yaw_count;
    bool flushes;            /* silence follows the sound, until all of its voices have come out */
    estimate_visitor *visit; /* may be NULL */
    void *context;
    struct estimate last; /* of the estimates */
    uint64_t frames;      /* that the sound had at the engine's rate, once it has ended */
};

/* "-" is standard input. */
bool recording_run(struct recording_job *job, const char *path, struct error *err);

/* The same for a sound in memory. Messages call it by the name. */
bool recording_run_sound(struct recording_job *job, const char *name, struct sound sound, struct error *err);

/* A job that leaves one estimate for all of a sound as its last. The caller destroys its engine, which is NULL on
 * failure. */
struct recording_job recording_job_for_answers(const struct model *model, uint64_t channels, struct error *err);

/* Reads a table with the columns time_s and yaw_deg into a job. The caller frees job->yaw, also after a failure. */
bool recording_read_yaw(struct recording_job *job, const char *path, struct error *err);

#endif
