#include "locate/voice_files.h"

#include "sound/sound_writer.h"

#include <errno.h>
#include <sndfile.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct voice_file *open_file(struct voice_files *files, uint32_t id, struct error *err)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->files[i].id == id)
            return &files->files[i];
    struct voice_file *more = memory_resize(files->files, files->count + 1, sizeof *more, err);
    if (!more)
        return NULL;
    files->files = more;
    struct voice_file *file = &more[files->count++];
    const size_t bytes = strlen(files->folder) + sizeof "/4294967295.wav";
    *file = (struct voice_file){id, .path = NEW(char, bytes, err)};
    if (!file->path)
        return NULL;
    if (id)
        snprintf(file->path, bytes, "%s/%u.wav", files->folder, id);
    else
        snprintf(file->path, bytes, "%s/talker.wav", files->folder);
    const struct sound_format format = {CUE_RATE_HZ, 1, .encoding = SF_FORMAT_FLOAT};
    return (file->writer = sound_writer_create(file->path, format, REPLACE_SOUND, err)) ? file : NULL;
}

static bool write_silence(struct voice_file *file, uint64_t until_frames, struct error *err)
{
    static const float silence[16 * VOICE_HOP_FRAMES];
    for (size_t count; file->frames < until_frames; file->frames += count)
        if (!sound_writer_write(file->writer, silence,
                                count = (size_t)MIN(until_frames - file->frames, COUNT_OF(silence)), err))
            return false;
    return true;
}

/* What lies before the sound's start, or past its end, is left out. */
static bool write_hop(struct voice_files *files, uint32_t id, uint64_t hop, const float *samples, struct error *err)
{
    struct voice_file *file = open_file(files, id, err);
    const uint64_t start = hop * VOICE_HOP_FRAMES - VOICE_LAG_FRAMES;
    if (!file || hop * VOICE_HOP_FRAMES < VOICE_LAG_FRAMES || start >= files->job->frames || start < file->frames)
        return file;
    const size_t count = (size_t)MIN(files->job->frames - start, VOICE_HOP_FRAMES);
    if (!write_silence(file, start, err))
        return false;
    file->frames += count;
    return sound_writer_write(file->writer, samples, count, err);
}

static bool write_source(struct voice_files *files, const struct voice_of_source *voice, struct voice_trial *trial,
                         struct error *err)
{
    if (trial->serial != voice->serial)
        trial->hops = 0;
    trial->serial = voice->serial;
    memcpy(trial->samples[files->hops % VOICE_TRIAL_HOPS], voice->samples, sizeof voice->samples);
    trial->hops = MIN(trial->hops + 1, VOICE_TRIAL_HOPS);
    for (; voice->id && trial->hops > 0; trial->hops--) {
        const uint64_t hop = files->hops + 1 - trial->hops;
        if (!write_hop(files, voice->id, hop, trial->samples[hop % VOICE_TRIAL_HOPS], err))
            return false;
    }
    return true;
}

void voice_files_hear(void *context, const struct voice_hop *hop)
{
    struct voice_files *files = context;
    files->has_failed = files->has_failed || !write_hop(files, 0, files->hops, hop->talker, &files->err);
    for (size_t k = 0; k < BEAMFORMER_SOURCES; k++)
        files->has_failed = files->has_failed || !write_source(files, &hop->sources[k], &files->trials[k], &files->err);
    files->hops++;
}

struct watched_visit {
    struct voice_files *files;
    struct recording_job job;
};

/* Every id that a line names gets a file. */
static bool visit(void *context, double time_s, const struct estimate *estimate, struct error *err)
{
    struct watched_visit *watched = context;
    if (watched->files->has_failed) {
        *err = watched->files->err;
        return false;
    }
    for (size_t i = 0; i < estimate->source_count; i++)
        if (!open_file(watched->files, estimate->sources[i].id, err))
            return false;
    return watched->job.visit(watched->job.context, time_s, estimate, err);
}

bool voice_files_write(struct voice_files *files, struct recording_job *job, const char *path, struct error *err)
{
    struct watched_visit watched = {files, *job};
    job->visit = visit;
    job->context = &watched;
    job->flushes = true;
    files->job = job;
    bool done = (mkdir(files->folder, 0777) == 0 || errno == EEXIST || error_set_errno(err, "%s", files->folder)) &&
                (files->trials = NEW(struct voice_trial, BEAMFORMER_SOURCES, err)) && recording_run(job, path, err);
    if (done && files->has_failed)
        done = error_set(err, "%s", files->err.message);
    for (struct voice_file *file = files->files; file < files->files + files->count; file++) {
        done = done && write_silence(file, job->frames, err) && sound_writer_finish(file->writer, err);
        sound_writer_destroy(file->writer);
        free(file->path);
    }
    free(files->files);
    free(files->trials);
    return done;
}
