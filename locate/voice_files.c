#include "locate/voice_files.h"

#include "file/whole_file.h"
#include "sound/sound_writer.h"

#include <dirent.h>
#include <errno.h>
#include <sndfile.h>
#include <stdlib.h>
#include <unistd.h>

/* The user names only the folder, where 1.wav may well be a recording of their own. This tag tells the two apart. */
#define SOFTWARE "pinna separate"

struct voice_file {
    uint32_t id; /* 0 for the talker */
    struct sound_writer *writer;
    uint64_t frames;
};

struct voice_files {
    const char *folder;
    struct result_reader results; /* the caller's */
    struct voice_file *files;
    size_t count;
};

static const char *path_of(const struct voice_files *files, uint32_t id, char path[PATH_MAX])
{
    if (id)
        snprintf(path, PATH_MAX, "%s/%u.wav", files->folder, id);
    else
        snprintf(path, PATH_MAX, "%s/talker.wav", files->folder);
    return path;
}

static struct voice_file *find_file(const struct voice_files *files, uint32_t id)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->files[i].id == id)
            return &files->files[i];
    return NULL;
}

/* Calls act for each file of the folder that is named as a source's is. */
static bool each_numbered(const struct voice_files *files,
                          bool (*act)(const struct voice_files *, uint32_t id, struct error *), struct error *err)
{
    DIR *folder = opendir(files->folder);
    if (!folder)
        return error_set_errno(err, "%s", files->folder);
    bool done = true;
    for (const struct dirent *entry; done && (entry = readdir(folder));) {
        const uint32_t id = (uint32_t)strtoul(entry->d_name, NULL, 10);
        char path[PATH_MAX];
        if (id && strcmp(basename(path_of(files, id, path)), entry->d_name) == 0)
            done = act(files, id, err);
    }
    closedir(folder);
    return done;
}

static bool is_voice(int descriptor)
{
    char head[128];
    const ssize_t bytes = pread(descriptor, head, sizeof head, 0);
    return bytes > 0 && memmem(head, (size_t)bytes, SOFTWARE, strlen(SOFTWARE));
}

static bool may_replace(const struct voice_files *files, uint32_t id, struct error *err)
{
    static const struct file_kind voice = {"a voice from '" SOFTWARE "'", .recognises = is_voice};
    char path[PATH_MAX];
    return guard_output(path_of(files, id, path), &voice, err);
}

static bool remove_if_stale(const struct voice_files *files, uint32_t id, struct error *err)
{
    char path[PATH_MAX];
    return find_file(files, id) || unlink(path_of(files, id, path)) == 0 ||
           error_set_errno(err, "cannot remove %s, which an earlier run left", path);
}

/* This waits until the sound is open, so that it is known if it is one of the files. */
static bool claim_folder(const struct voice_files *files, struct error *err)
{
    if (mkdir(files->folder, 0777) != 0 && errno != EEXIST)
        return error_set_errno(err, "cannot make the folder %s", files->folder);
    return may_replace(files, 0, err) && each_numbered(files, may_replace, err);
}

static struct voice_file *open_file(struct voice_files *files, uint32_t id, struct error *err)
{
    struct voice_file *file = find_file(files, id);
    if (file || (!files->count && !claim_folder(files, err)))
        return file;
    struct voice_file *more = memory_resize(files->files, files->count + 1, sizeof *more, err);
    if (!more)
        return NULL;
    files->files = more;
    char path[PATH_MAX];
    const struct sound_format format = {CUE_RATE_HZ, 1, .encoding = SF_FORMAT_PCM_16};
    struct sound_writer *writer = sound_writer_create(path_of(files, id, path), format, REPLACE_SOUND, err);
    if (!writer)
        return NULL;
    sound_writer_sign(writer, SOFTWARE);
    more[files->count] = (struct voice_file){id, writer, 0};
    return &more[files->count++];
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

static bool take_voice(void *context, const pinna_voice *voice, struct error *err)
{
    struct voice_file *file = open_file(context, voice->id, err);
    if (!file || !write_silence(file, voice->start, err))
        return false;
    file->frames += voice->frames;
    return sound_writer_write(file->writer, voice->samples, voice->frames, err);
}

/* Every id that a line names gets a file. */
static bool take_line(void *context, const pinna_line *line, struct error *err)
{
    struct voice_files *files = context;
    bool done = open_file(files, 0, err);
    for (size_t i = 0; done && i < line->source_count; i++)
        done = open_file(files, line->sources[i].id, err);
    return done && files->results.take_line(files->results.context, line, err);
}

bool voice_files_write(pinna_locator *locator, const char *path, const char *folder, struct result_reader results,
                       struct error *err)
{
    if (strlen(folder) > PATH_MAX - sizeof "/4294967295.wav")
        return error_set(err, "the folder's name is too long");
    struct voice_files files = {folder, .results = results};
    bool done = recording_run(locator, path, (struct result_reader){take_line, take_voice, &files}, err);
    for (size_t i = 0; done && i < files.count; i++)
        done = write_silence(&files.files[i], locator_frames(locator), err);
    for (size_t i = 0; i < files.count; i++) {
        done = done && sound_writer_finish(files.files[i].writer, err);
        sound_writer_destroy(files.files[i].writer);
    }
    done = done && each_numbered(&files, remove_if_stale, err);
    free(files.files);
    return done;
}
