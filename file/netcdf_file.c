#include "file/netcdf_file.h"

#include "core/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netcdf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* clang-format off */
#define EACH_FUNCTION(DO) \
    DO(nc_open) DO(nc_close) DO(nc_strerror) DO(nc_inq_varid) DO(nc_inq_var) DO(nc_inq_varnatts) DO(nc_inq_dimlen) \
    DO(nc_inq_att) DO(nc_get_att) DO(nc_free_string) DO(nc_get_var_double) DO(nc_get_vara_float)
/* clang-format on */
#define DECLARE(function) __typeof__(function) *function; /* NOLINT(bugprone-macro-parentheses) */
#define LOOK_UP(function) found = found && (*(void **)&file->function = dlsym(library, #function));

enum { TRIAL_CPU_S = 3 }; /* an intact file takes a hundredth of that */

struct netcdf_file {
    int id;
    EACH_FUNCTION(DECLARE)
};

/* It stays loaded, since HDF5 tidies up at exit. */
static bool load_library(struct netcdf_file *file, struct error *err)
{
    void *library = dlopen(NETCDF_SONAME, RTLD_LAZY);
    bool found = library != NULL;
    EACH_FUNCTION(LOOK_UP)
    return found || error_set(err, "reading it needs the netCDF library (%s)", dlerror());
}

/* HDF5 crashes or spins on some damaged files, so a child process reads all of the file's description first. */
static bool survives(const struct netcdf_file *file, const char *name)
{
    const pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setrlimit(RLIMIT_CPU, &(struct rlimit){TRIAL_CPU_S, TRIAL_CPU_S});
        int id, attributes, array = 0;
        if (file->nc_open(name, NC_NOWRITE, &id) == NC_NOERR) {
            file->nc_inq_varnatts(id, NC_GLOBAL, &attributes);
            while (file->nc_inq_var(id, array, NULL, NULL, NULL, NULL, &attributes) == NC_NOERR)
                array++;
            file->nc_close(id);
        }
        _exit(0);
    }
    int status = 0;
    return child < 0 || waitpid(child, &status, 0) < 0 || status == 0;
}

/* By its descriptor, so that netCDF takes no name for an address. */
static bool open_file(struct netcdf_file *file, const char *path, const char *kind, struct error *err)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_set(err, "%s", strerror(errno));
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", descriptor);
    const int status = survives(file, name) ? file->nc_open(name, NC_NOWRITE, &file->id) : NC_EHDFERR;
    close(descriptor);
    if (status == NC_EHDFERR)
        return error_set(err, "it is damaged or cut short, or another program is writing it");
    return status == NC_NOERR || error_set(err, "it is not %s (%s)", kind, file->nc_strerror(status));
}

struct netcdf_file *netcdf_open(const char *path, const char *kind, struct error *err)
{
    struct netcdf_file *file = NEW(struct netcdf_file, 1, err);
    if (file && load_library(file, err) && open_file(file, path, kind, err))
        return file;
    free(file);
    return NULL;
}

void netcdf_close(struct netcdf_file *file)
{
    if (file)
        file->nc_close(file->id);
    free(file);
}

static bool check(const struct netcdf_file *file, const struct netcdf_array *array, int status, struct error *err)
{
    return status == NC_NOERR || error_set(err, "%s cannot be read (%s)", array->name, file->nc_strerror(status));
}

bool netcdf_find(const struct netcdf_file *file, const char *name, struct netcdf_array *array, struct error *err)
{
    *array = (struct netcdf_array){.name = name};
    int rank = 0, dimensions[NC_MAX_VAR_DIMS], status = file->nc_inq_varid(file->id, name, &array->id);
    if (status == NC_ENOTVAR)
        return true;
    if (status == NC_NOERR)
        status = file->nc_inq_var(file->id, array->id, NULL, NULL, &rank, dimensions, NULL);
    bool fits = rank <= NETCDF_MOST_DIMENSIONS;
    for (array->count = 1; status == NC_NOERR && fits && array->rank < (size_t)rank; array->rank++) {
        status = file->nc_inq_dimlen(file->id, dimensions[array->rank], &array->shape[array->rank]);
        fits = !__builtin_mul_overflow(array->count, array->shape[array->rank], &array->count);
    }
    return check(file, array, status, err) && (fits || error_set(err, "%s has the wrong size", name));
}

bool netcdf_load(const struct netcdf_file *file, struct netcdf_array *array, struct pool *pool, struct error *err)
{
    array->values = POOL_NEW(pool, double, array->count);
    return pool_ok(pool, err) &&
           (!array->count || check(file, array, file->nc_get_var_double(file->id, array->id, array->values), err));
}

bool netcdf_read_rows(const struct netcdf_file *file, const struct netcdf_array *array, size_t first, size_t rows,
                      float *values, struct error *err)
{
    const size_t start[NETCDF_MOST_DIMENSIONS] = {first};
    size_t extent[NETCDF_MOST_DIMENSIONS];
    memcpy(extent, array->shape, sizeof extent);
    extent[0] = rows;
    return check(file, array, file->nc_get_vara_float(file->id, array->id, start, extent, values), err);
}

void netcdf_text(const struct netcdf_file *file, const char *array, const char *attribute, char text[NETCDF_TEXT_BYTES])
{
    memset(text, 0, NETCDF_TEXT_BYTES);
    int id = NC_GLOBAL;
    nc_type type;
    size_t length;
    if ((array && file->nc_inq_varid(file->id, array, &id) != NC_NOERR) ||
        file->nc_inq_att(file->id, id, attribute, &type, &length) != NC_NOERR)
        return;
    char *string;
    if (type == NC_CHAR && length < NETCDF_TEXT_BYTES) {
        file->nc_get_att(file->id, id, attribute, text);
    } else if (type == NC_STRING && length == 1 && file->nc_get_att(file->id, id, attribute, &string) == NC_NOERR) {
        snprintf(text, NETCDF_TEXT_BYTES, "%s", string ? string : "");
        file->nc_free_string(1, &string);
    }
    const char *trimmed = text_is_printable(text) ? text_trim(text) : "";
    memmove(text, trimmed, strlen(trimmed) + 1);
}
