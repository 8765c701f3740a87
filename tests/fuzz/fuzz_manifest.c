/* Whatever manifest is accepted must be written and read back unchanged. */
#include "acquire/manifest.h"
#include "core/limits.h"
#include "core/text.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

static bool read_clouds(const char *path, struct manifest *manifest, struct error *err)
{
    return manifest_read(path, manifest, err) && manifest_form_clouds(manifest, LIMIT_CLOUDS, err);
}

static void check_round_trip(const struct manifest *manifest)
{
    const struct manifest_extras extras = {true, true, true, true};
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    manifest_write_header(stream, extras);
    for (const struct manifest_row *row = manifest->rows; row < manifest->rows + manifest->count; row++) {
        assert(*row->file && *row->cloud && text_is_printable(row->cloud) && !isinf(row->azimuth_deg));
        const struct take take = {.sweep_id = row->part,
                                  .cloud = row->cloud,
                                  .azimuth_deg = row->azimuth_deg,
                                  .distance_m = row->distance_m,
                                  .elevation_deg = row->elevation_deg};
        manifest_write_row(stream, extras, "a.wav", &take);
    }
    fclose(stream);
    struct manifest again;
    struct error err;
    if (!read_clouds(fuzz_file((const uint8_t *)text, size), &again, &err) || again.count != manifest->count)
        abort();
    for (size_t i = 0; i < again.count; i++) {
        const struct manifest_row *was = &manifest->rows[i], *is = &again.rows[i];
        assert(strcmp(is->cloud, was->cloud) == 0 && is->part == was->part);
        assert(!isnan(is->azimuth_deg) == !isnan(was->azimuth_deg));
        assert(!cloud_labels_conflict((struct cloud_labels){is->azimuth_deg, is->distance_m, is->elevation_deg},
                                      (struct cloud_labels){was->azimuth_deg, was->distance_m, was->elevation_deg})
                    .what);
    }
    manifest_release(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct manifest manifest;
    struct error err = {""};
    if (read_clouds(fuzz_file(data, size), &manifest, &err))
        check_round_trip(&manifest);
    else
        assert(strstr(err.message, manifest.name));
    manifest_release(&manifest);
    return 0;
}
