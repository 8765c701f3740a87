/* Writes the voices of a recording to a folder, in constant memory. */
#ifndef LOCATE_VOICE_FILES_H
#define LOCATE_VOICE_FILES_H

#include "locate/recording.h"

enum { VOICE_TRIAL_HOPS = 128 }; /* of a source that is not yet believed, which are kept in case it comes to be */

/* Start from {folder}. */
struct voice_files {
    const char *folder;
    const struct recording_job *job;
    uint64_t hops;
    struct voice_file {
        uint32_t id; /* 0 for the talker */
        struct sound_writer *writer;
        uint64_t frames;
        char *path;
    } * files;
    size_t count;
    struct voice_trial {
        uint32_t serial;
        size_t hops;
        float samples[VOICE_TRIAL_HOPS][VOICE_HOP_FRAMES]; /* a ring, by the number of the hop */
    } * trials;
    struct error err; /* the first that a listener met */
    bool has_failed;
};

/* The listener of the job's engine, whose context is the files. */
void voice_files_hear(void *context, const struct voice_hop *hop);

/* Runs the job on a sound. The folder is made if need be, and its files appear only if all goes well. */
bool voice_files_write(struct voice_files *files, struct recording_job *job, const char *path, struct error *err);

#endif
