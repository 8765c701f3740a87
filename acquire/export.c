#include "acquire/export.h"

#include "acquire/manifest.h"
#include "db/upkeep.h"
#include "file/whole_file.h"
#include "sound/sound_writer.h"

#include <errno.h>
#include <sys/stat.h>

struct writing {
    const char *folder;
    const struct progress *progress;
    struct whole_file manifest;
    struct store_counts counts;
    size_t done;
};

static bool write_take(void *context, const struct take *take, struct error *err)
{
    struct writing *writing = context;
    char file[48], path[PATH_MAX + sizeof file];
    snprintf(file, sizeof file, "take-%06lld.wav", (long long)take->id);
    snprintf(path, sizeof path, "%s/%s", writing->folder, file);
    manifest_write_row(writing->manifest.stream, writing->counts.sweeps > 1, file, take);
    progress_report(writing->progress, "Writing the takes", ++writing->done, writing->counts.takes);
    return sound_file_write(path, take->sound, REPLACE_NOTHING, err);
}

static bool write_all(struct writing *writing, struct store *store, struct error *err)
{
    if (!upkeep_count(store, &writing->counts, err))
        return false;
    if (!writing->counts.takes)
        return error_set(err, "%s has no takes", store_path(store));
    if (mkdir(writing->folder, 0777) != 0 && errno != EEXIST)
        return error_set_errno(err, "cannot make the folder %s", writing->folder);
    char path[PATH_MAX + sizeof EXPORT_MANIFEST];
    snprintf(path, sizeof path, "%s/" EXPORT_MANIFEST, writing->folder);
    if (!whole_file_begin(&writing->manifest, path, &file_kind_new, err))
        return false;
    manifest_write_header(writing->manifest.stream, writing->counts.sweeps > 1);
    return takes_visit(store, TAKES_ALL, write_take, writing, err) && whole_file_commit(&writing->manifest, err);
}

bool export_takes(struct store *store, const char *folder, const struct progress *progress, size_t *count,
                  struct error *err)
{
    struct writing writing = {.folder = folder, .progress = progress};
    const bool exported = store_begin_reading(store, err) && store_end(store, write_all(&writing, store, err), err);
    whole_file_abandon(&writing.manifest);
    *count = writing.done;
    return exported;
}
