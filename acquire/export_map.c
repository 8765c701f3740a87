#include "acquire/export_map.h"

#include "core/angle.h"
#include "file/whole_file.h"
#include "table/table.h"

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
        fprintf(file.stream, ",%.8g,%d", cloud->azimuth_deg + 0.0, is_pivot(calibration, cloud));
        for (size_t j = 0; j < MAP_COORDINATES; j++)
            fprintf(file.stream, ",%.7g", cloud->coordinates[j]);
        fputc('\n', file.stream);
    }
    return whole_file_commit(&file, err);
}
