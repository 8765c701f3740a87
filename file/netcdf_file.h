/* Reading the arrays and attributes of a netCDF or HDF5 file. libnetcdf brings some forty other libraries, so it is
 * loaded only when such a file is opened. Use it from one thread at a time. The caller puts the file's name before a
 * message. */
#ifndef FILE_NETCDF_FILE_H
#define FILE_NETCDF_FILE_H

#include "core/memory.h"

enum { NETCDF_MOST_DIMENSIONS = 4, NETCDF_TEXT_BYTES = 80 };

struct netcdf_array {
    const char *name; /* borrowed */
    int id;
    size_t rank, shape[NETCDF_MOST_DIMENSIONS];
    size_t count;   /* of all its values; 0 if the file lacks it */
    double *values; /* once loaded */
};

/* kind follows "is not", as in "a SOFA file". */
struct netcdf_file *netcdf_open(const char *path, const char *kind, struct error *err);
void netcdf_close(struct netcdf_file *file);

/* Gives the shape, and reads no values. */
bool netcdf_find(const struct netcdf_file *file, const char *name, struct netcdf_array *array, struct error *err);

/* All values, which the pool owns. Also fails if the pool has failed before. */
bool netcdf_load(const struct netcdf_file *file, struct netcdf_array *array, struct pool *pool, struct error *err);

/* A stretch along the first dimension, with all of the others. */
bool netcdf_read_rows(const struct netcdf_file *file, const struct netcdf_array *array, size_t first, size_t rows,
                      float *values, struct error *err);

/* An attribute of the array, or with NULL of the file. It is "" if that is missing, too long or not printable. */
void netcdf_text(const struct netcdf_file *file, const char *array, const char *attribute,
                 char text[NETCDF_TEXT_BYTES]);

#endif
