#include "acquire/export.h"

#include "acquire/manifest.h"
#include "core/angle.h"
#include "db/upkeep.h"
#include "file/whole_file.h"
#include "sound/sound_writer.h"
#include "table/table.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

struct writing {
    const char *folder;
    const struct progress *progress;
    struct whole_file manifest;
    struct store_counts counts;
    struct manifest_extras extras;
    size_t done;
};

/* Several channels keep their numbers, with silence for those that were dropped, so that the file fits the model. */
static bool write_sound(const char *path, const struct take *take, struct error *err)
{
    const struct sound kept = take->sound;
    if (kept.channels == 1 || kept.channels == take->layout.offered)
        return sound_file_write(path, kept, REPLACE_NOTHING, err);
    const size_t offered = (size_t)take->layout.offered;
    const struct sound spread = {NEW(float, kept.frames *offered, err), kept.frames, kept.rate_hz, (int)offered};
    for (int i = 0; spread.samples && i < kept.channels; i++) {
        float *channel = spread.samples + channel_layout_channel(take->layout, i);
        for (size_t frame = 0; frame < kept.frames; frame++)
            channel[frame * offered] = kept.samples[frame * (size_t)kept.channels + (size_t)i];
    }
    const bool written = spread.samples && sound_file_write(path, spread, REPLACE_NOTHING, err);
    free(spread.samples);
    return written;
}

static bool write_take(void *context, const struct take *take, struct error *err)
{
    struct writing *writing = context;
    char file[48], path[PATH_MAX + sizeof file];
    snprintf(file, sizeof file, "take-%06lld.wav", (long long)take->id);
    snprintf(path, sizeof path, "%s/%s", writing->folder, file);
    manifest_write_row(writing->manifest.stream, writing->extras, file, take);
    progress_report(writing->progress, "Writing the takes", ++writing->done, writing->counts.takes);
    return write_sound(path, take, err);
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
    writing->extras =
        (struct manifest_extras){writing->counts.clouds_with_distance > 0, writing->counts.clouds_with_elevation > 0,
                                 writing->counts.sweeps > 1, writing->counts.slices > 0};
    manifest_write_header(writing->manifest.stream, writing->extras);
    return takes_visit(store, TAKES_ALL, write_take, writing, err) && whole_file_commit_batch(&writing->manifest, err);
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

#define FIRST_COLUMNS "cloud,azimuth_deg,pivot"

static const struct file_kind map_kind = {"a map from pinna", .openings = {FIRST_COLUMNS}};

/* A label that the sound overruled named no place. */
static bool is_pivot(const struct calibration *calibration, const struct calibration_cloud *cloud)
{
    return !isnan(cloud->label_deg) &&
           fabs(angle_turn(cloud->label_deg, cloud->azimuth_deg)) < calibration->header->step_deg / 4;
}

bool export_map(const struct calibration *calibration, const char *path, struct error *err)
{
    struct whole_file file;
    if (!whole_file_begin(&file, path, &map_kind, err))
        return false;
    fputs(FIRST_COLUMNS, file.stream);
    for (int j = 1; j <= MAP_COORDINATES; j++)
        fprintf(file.stream, ",psi%d", j);
    fputc('\n', file.stream);
    for (size_t i = 0; i < calibration->header->sizes.clouds; i++) {
        const struct calibration_cloud *cloud = &calibration->clouds[i];
        table_write_text(file.stream, calibration_text(calibration, cloud->name));
        fputc(',', file.stream);
        if (calibration_has_degrees(calibration))
            fprintf(file.stream, "%.8g", cloud->azimuth_deg + 0.0);
        fprintf(file.stream, ",%d", is_pivot(calibration, cloud));
        for (size_t j = 0; j < MAP_COORDINATES; j++)
            fprintf(file.stream, ",%.7g", cloud->coordinates[j]);
        fputc('\n', file.stream);
    }
    return whole_file_commit(&file, err);
}
