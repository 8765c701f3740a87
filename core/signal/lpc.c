#include "core/signal/lpc.h"

#include "core/vector.h"

#include <assert.h>
#include <math.h>

void lpc_error_filter(const float *autocorrelation, size_t order, float *taps)
{
    assert(order <= LPC_MOST_ORDER);
    double filter[LPC_MOST_ORDER + 1] = {1}, error = autocorrelation[0];
    for (size_t m = 1; m <= order; m++) {
        double correlation = 0;
        for (size_t l = 0; l < m; l++)
            correlation += filter[l] * autocorrelation[m - l];
        if (fabs(correlation) >= error)
            break;
        const double reflection = -correlation / error;
        for (size_t l = 0; l <= m / 2; l++) {
            const double low = filter[l], high = filter[m - l];
            filter[l] = low + reflection * high;
            filter[m - l] = high + reflection * low;
        }
        error *= 1 - reflection * reflection;
    }
    for (size_t l = 0; l <= order; l++)
        taps[l] = (float)filter[l];
}

void lpc_whiten(const float *taps, size_t order, const float *samples, size_t frames, float *whitened)
{
    memset(whitened, 0, frames * sizeof *whitened);
    for (size_t l = 0; l <= order; l++)
        vector_add(whitened, taps[l], samples - l, frames);
}
