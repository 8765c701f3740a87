/* Takes a sound through an engine, in constant memory: from a file or a pipe, or block by block. The commands and the
 * library both go this way. */
#ifndef LOCATE_RECORDING_H
#define LOCATE_RECORDING_H

#include "locate/engine.h"
#include "locate/intake.h"
#include "locate/yaw.h"

#define RECORDING_USUAL_EVERY_S 0.1
#define RECORDING_LEAST_EVERY_S 0.02
#define RECORDING_MOST_EVERY_S 3600.0

/* Returning false, with err filled, ends the recording. time_s is NaN for a whole sound. */
typedef bool estimate_visitor(void *context, double time_s, const struct estimate *estimate, struct error *err);

/* Likewise. Takes up to a hop of a source's sound or, for id 0, the talker's. start counts frames of the recording at
 * the engine's rate, and rises for each id. Where nothing is given, a voice is silent. */
typedef bool voice_visitor(void *context, uint32_t id, uint64_t start, const float *samples, size_t frames,
                           struct error *err);

/* What to do with each of one or more sounds. */
struct recording_job {
    struct engine *engine;
    uint64_t channels;       /* a mask of those to use, or 0 for all */
    double every_s;          /* between estimates; NaN for an engine of whole sounds */
    struct yaw_reading *yaw; /* by rising time */
    size_t yaw_count, yaw_room;
    estimate_visitor *visit; /* may be NULL */
    voice_visitor *hear;     /* may be NULL */
    void *context;
    struct estimate last; /* of the estimates */
    uint64_t frames;      /* that the sound has had so far, at the engine's rate */
    struct voice_aligner *aligner;
};

/* Gives a job its engine, once its channels, every_s, visitors and context are set. From then on the job must not
 * move. Close it even if this fails; it may then be opened again. */
bool recording_job_open(struct recording_job *job, struct engine_config config, struct error *err);
void recording_job_close(struct recording_job *job);

/* A job that leaves one estimate for all of a sound as its last. The caller destroys its engine, which is NULL on
 * failure. */
struct recording_job recording_job_for_answers(const struct model *model, uint64_t channels, struct error *err);

/* Adds one reading of the yaw, or those of a table with the columns time_s and yaw_deg. */
bool recording_add_yaw(struct recording_job *job, struct yaw_reading reading, struct error *err);
bool recording_read_yaw(struct recording_job *job, const char *path, struct error *err);

/* "-" is standard input. */
bool recording_run(struct recording_job *job, const char *path, struct error *err);

/* The same for a sound in memory. Messages call it by the name. */
bool recording_run_sound(struct recording_job *job, const char *name, struct sound sound, struct error *err);

/* The same in steps. */
struct recording_state {
    struct recording_job *job;
    const char *name;
    int rate_hz;
    struct channel_layout layout;
    struct intake intake;
    float *block;
    size_t block_frames, next_yaw;
    uint64_t frames_fed, lines;
};

/* The rate and the channels are within core/limits.h. Close the recording even if this fails. */
bool recording_start(struct recording_state *recording, struct recording_job *job, const char *name, int rate_hz,
                     int channels, struct error *err);
void recording_close(struct recording_state *recording);

/* Interleaved frames, in blocks of any size. */
bool recording_feed(struct recording_state *recording, const float *samples, size_t frames, struct error *err);
bool recording_finish(struct recording_state *recording, struct error *err);

/* For an endless sound: takes the readings that the engine has been told out of the job. */
void recording_drop_old_yaw(struct recording_state *recording);

/* Adds time_s, unless that is NaN, and the estimate's members to a line of JSON. False if out of memory. */
bool recording_add_to_json(double time_s, const struct estimate *estimate, struct frame frame, cJSON *line);

#endif
