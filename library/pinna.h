/* libpinna finds the directions of sounds, separates voices, and takes clicks and clatter out of speech.
 * Build with `pkg-config --cflags --libs pinna`. The manual's library.md has examples.
 *
 * Samples are interleaved floats whose full scale is 1, at 4 to 384 kHz, in up to 64 channels.
 * Configurations start from zero, which gives every member its default.
 * A call that fails returns false or NULL and fills err, which may be NULL. No call prints or exits.
 * Threads may share a model. Use any other object from one thread at a time. Destroying NULL does nothing. */
#ifndef PINNA_H
#define PINNA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pinna_error {
    char message[768]; /* for the user: what is wrong, and what would do */
} pinna_error;

/* Such as "0.3.0". */
const char *pinna_version(void);

/* ---- Locating ---- */

typedef struct pinna_model pinna_model;

/* db is a store's path. array is a preset, such as "respeaker-usb", or the path of a table with the columns channel,
 * x_m, y_m and z_m. One of them may be NULL; given both, the array serves if the store has no model. */
pinna_model *pinna_model_load(const char *db, const char *array, pinna_error *err);
void pinna_model_destroy(pinna_model *model);

typedef struct pinna_locator_config {
    int rate_hz, channels;
    bool whole;           /* one line for all of the sound, at its end, in place of tracks */
    double every_s;       /* between tracked lines: 0.02 to 3600, by default 0.1 */
    bool voices;          /* also separate the tracked sources */
    bool turns;           /* pinna_locator_turn will say how the microphone is turned */
    bool has_playback;    /* playback_channel carries what the robot plays; a preset may know that by itself */
    int playback_channel; /* counted from 0 */
    uint64_t used;        /* a bit for each channel to use, by default all */
    double offset_deg;    /* where the model's zero lies in the robot's frame */
    bool clockwise;       /* the model's angles grow clockwise; report counter-clockwise ones */
    const char *ignored;  /* sectors to leave out, in the robot's degrees, such as "170:200 350:10" */
} pinna_locator_config;

enum { PINNA_MOST_SOURCES = 4, PINNA_DIRECTIONS = 360, PINNA_VOICE_RATE_HZ = 16000, PINNA_VOICE_FRAMES = 256 };

typedef enum pinna_status {
    PINNA_OK,        /* there is at least one source */
    PINNA_SILENT,    /* there is nothing to locate */
    PINNA_UNKNOWN,   /* there is sound, but it fits no direction */
    PINNA_AMBIGUOUS, /* it fits both of the candidates */
} pinna_status;

typedef enum pinna_kind { PINNA_SPEECH, PINNA_TRANSIENT, PINNA_STEADY } pinna_kind;

/* A number that is not known is NaN. */
typedef struct pinna_source {
    uint32_t id; /* of its track, from 1; 0 in a whole sound */
    pinna_kind kind;
    double azimuth_deg, sigma_deg, elevation_deg, distance_m, level_dbfs;
} pinna_source;

typedef struct pinna_candidate {
    double azimuth_deg, sigma_deg, probability;
} pinna_candidate;

typedef struct pinna_line {
    double time_s; /* how much had been heard; NaN for a whole sound */
    pinna_status status;
    double level_dbfs;
    size_t source_count;
    pinna_source sources[PINNA_MOST_SOURCES]; /* speech first */
    pinna_candidate candidates[2];            /* if ambiguous: the likelier first */
    pinna_source talker;                      /* whom to face, also through a pause; its id is 0 if there is nobody */
    bool talker_is_speaking;
    char message[300]; /* a fault of the sound, such as a dead channel; or "" */
} pinna_line;

/* A piece of one voice: mono, at PINNA_VOICE_RATE_HZ. Where a source has no piece, it is silent. */
typedef struct pinna_voice {
    uint32_t id;    /* of a source; or 0 for whoever has the floor, whose pieces leave no gaps */
    uint64_t start; /* in frames of that rate since the sound began */
    size_t frames;
    float samples[PINNA_VOICE_FRAMES];
} pinna_voice;

typedef struct pinna_locator pinna_locator;

/* The model must outlive the locator. */
pinna_locator *pinna_locator_create(const pinna_model *model, const pinna_locator_config *config, pinna_error *err);
void pinna_locator_destroy(pinna_locator *locator);

/* Takes a block of any size. The lines and voices that it completes are there to be read until the next feed, finish or
 * restart. It allocates only to hold more of them than ever before. */
bool pinna_locator_feed(pinna_locator *locator, const float *samples, size_t frames, pinna_error *err);

/* Ends the sound, which completes the last lines and voices. */
bool pinna_locator_finish(pinna_locator *locator, pinna_error *err);

/* Begins another sound, in less time than a new locator takes. Times and ids start again. */
bool pinna_locator_restart(pinna_locator *locator, int rate_hz, int channels, pinna_error *err);

/* The microphone's angle, counter-clockwise, at a time since the sound began. Give readings in order, and before the
 * sound of their time if you can. Azimuths are then in the fixed frame. */
bool pinna_locator_turn(pinna_locator *locator, double time_s, double yaw_deg, pinna_error *err);

/* Each gives the next that has not been read, or NULL. */
const pinna_line *pinna_locator_next_line(pinna_locator *locator);
const pinna_voice *pinna_locator_next_voice(pinna_locator *locator);

/* The line that was read last, as `pinna locate` prints it, but without "file". It allocates, and lasts until the next
 * call of this function. */
const char *pinna_locator_json(pinna_locator *locator, pinna_error *err);

/* The evidence behind the line that was read last, or NULL: a value for each of the PINNA_DIRECTIONS degrees from 0,
 * about how often sound has lately come from there. */
const float *pinna_locator_evidence(const pinna_locator *locator);

/* ---- Suppressing ---- */

typedef struct pinna_suppressor_config {
    int rate_hz, channels;
    double depth_db;       /* how far unwanted sound is turned down: up to 100, by default 60 */
    bool transients_only;  /* leave steady noise alone */
    const float *examples; /* NULL, or the transients alone, to learn from: one channel at the same rate, up to 120 s */
    size_t example_frames;
} pinna_suppressor_config;

/* Cleans a whole recording, which works better than a suppressor does. The output is aligned with the input, and may be
 * the input. */
bool pinna_suppress(const pinna_suppressor_config *config, const float *input, float *output, size_t frames,
                    pinna_error *err);

/* For live sound. */
typedef struct pinna_suppressor pinna_suppressor;

pinna_suppressor *pinna_suppressor_create(const pinna_suppressor_config *config, pinna_error *err);
void pinna_suppressor_destroy(pinna_suppressor *suppressor);

/* Takes a block of any size and gives as many frames, a little late. The output may be the input. A sample that is not
 * finite counts as 0. It neither allocates nor locks. */
void pinna_suppressor_process(pinna_suppressor *suppressor, const float *input, float *output, size_t frames);
size_t pinna_suppressor_delay_frames(const pinna_suppressor *suppressor);

#ifdef __cplusplus
}
#endif

#endif
