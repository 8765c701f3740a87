#include "core/suppress/detect/event.h"

#include "core/vector.h"

static float total_power(const struct enhancer *enhancer, const float *loudness)
{
    float power[MODEL_BINS];
    enhancer_power(enhancer, loudness, power);
    return vector_sum(power, enhancer->framing.model_bins);
}

bool event_extend(struct event *event, const struct enhancer *enhancer, const struct fit *fit, size_t row)
{
    const float power = total_power(enhancer, matrix_row(fit->transient, row));
    event->peak_power = larger(event->peak_power, power);
    const float least = larger(1e-3F * event->peak_power, total_power(enhancer, matrix_row(fit->stationary, row)));
    const bool sounding = event->frames == 0 || power > least;
    if (sounding)
        event->frames += enhancer->framing.hop;
    return sounding;
}
