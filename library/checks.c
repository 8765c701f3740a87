#include "library/checks.h"

#include "core/limits.h"
#include "core/vector.h"

#include <fftw3.h>
#include <math.h>
#include <stdio.h>

const char *pinna_version(void)
{
    return PINNA_VERSION;
}

bool fail_publicly(pinna_error *err, const struct error *cause)
{
    if (err)
        snprintf(err->message, sizeof err->message, "%s", cause->message);
    return false;
}

void guard_planner(void)
{
    fftwf_make_planner_thread_safe();
}

bool check_format(const char *name, int rate_hz, int channels, struct error *err)
{
    if (rate_hz < LIMIT_LOWEST_RATE_HZ || rate_hz > LIMIT_HIGHEST_RATE_HZ)
        return error_set(err, "%s has a rate of %d Hz; it must be %d to %d Hz", name, rate_hz, LIMIT_LOWEST_RATE_HZ,
                         LIMIT_HIGHEST_RATE_HZ);
    return (channels >= 1 && channels <= LIMIT_CHANNELS) ||
           error_set(err, "%s has %d channels; it must have 1 to %d", name, channels, LIMIT_CHANNELS);
}

VECTORISED bool check_samples(const char *name, const float *samples, size_t count, float loudest, struct error *err)
{
    int usable = 1;
    for (size_t i = 0; i < count; i++)
        usable &= fabsf(samples[i]) <= loudest;
    for (size_t i = 0; !usable; i++)
        if (!(fabsf(samples[i]) <= loudest))
            return error_set(err, "%s has a sample that is %g; samples must be numbers whose full scale is 1", name,
                             samples[i]);
    return true;
}
