/* A plot's axis: its range, the place of a value on it, and round numbers to mark. */
#include "report/plot.h"

#include "core/angle.h"
#include "core/memory.h"

#include <math.h>
#include <stdio.h>

static double straighten(const struct axis *axis, double value)
{
    return axis->kind == AXIS_LOG ? log10(value) : value;
}

static double bend(const struct axis *axis, double straight)
{
    return axis->kind == AXIS_LOG ? pow(10, straight) : straight;
}

bool axis_takes(const struct axis *axis, double value)
{
    return isfinite(straighten(axis, value));
}

void axis_fit(struct axis *axis, double lowest, double highest, double margin)
{
    const double low = highest < lowest ? 0 : straighten(axis, lowest);
    const double high = highest < lowest ? 1 : straighten(axis, highest);
    const double more = high > low ? margin * (high - low) : fmax(fabs(low) / 10, 0.5);
    axis->low = bend(axis, low - more);
    axis->high = bend(axis, high + more);
}

double axis_place(const struct axis *axis, double value)
{
    const double low = straighten(axis, axis->low);
    return (straighten(axis, value) - low) / (straighten(axis, axis->high) - low);
}

static double round_step(enum axis_kind kind, double least)
{
    static const double turns_deg[] = {10, 15, 30, 45, 90, 180, 360};
    for (size_t i = 0; kind == AXIS_DEGREES && least > 5 && i < COUNT_OF(turns_deg); i++)
        if (turns_deg[i] >= least)
            return turns_deg[i];
    if (kind == AXIS_COUNT || kind == AXIS_LOG)
        least = fmax(least, 1);
    const double decade = pow(10, floor(log10(least))), share = least / decade;
    return decade * (share <= 1 ? 1 : share <= 2 ? 2 : share <= 5 ? 5 : 10);
}

static struct tick tick_at(const struct axis *axis, double value)
{
    struct tick tick = {.value = value + 0.0};         /* no negative zero */
    const double turn_end = axis->wrap_from_deg + 360; /* which a whole turn's last mark keeps */
    const bool wrapped = axis->wraps && !(value == turn_end && value >= axis->high);
    const int digits = axis->kind == AXIS_LOG ? 4 : 8;
    snprintf(tick.text, sizeof tick.text, "%.*g%s", digits,
             wrapped ? angle_from(axis->wrap_from_deg, value) + 0.0 : tick.value,
             axis->kind == AXIS_DEGREES ? "°" : "");
    return tick;
}

/* A logarithmic axis of few decades is marked at 1, 2 and 5 times each. */
static size_t ticks_within_decades(const struct axis *axis, struct tick *ticks)
{
    static const double shares[] = {1, 2, 5};
    size_t count = 0;
    for (int decade = (int)floor(log10(axis->low)); decade <= log10(axis->high); decade++)
        for (size_t i = 0; i < COUNT_OF(shares); i++) {
            const double value = shares[i] * pow(10, decade);
            if (value >= axis->low && value <= axis->high)
                ticks[count++] = tick_at(axis, value);
        }
    return count;
}

size_t axis_ticks(const struct axis *axis, size_t wanted, struct tick *ticks)
{
    struct axis marked = *axis;
    if (axis->kind == AXIS_LOG && axis->high < 5 * axis->low)
        marked.kind = AXIS_LINEAR;
    const double low = straighten(&marked, axis->low), high = straighten(&marked, axis->high);
    if (marked.kind == AXIS_LOG && 3 * (high - low) <= (double)wanted + 1)
        return ticks_within_decades(axis, ticks);
    const double step = round_step(marked.kind, (high - low) / (double)wanted), first = ceil(low / step - 1e-9);
    size_t count = 0;
    for (; count < AXIS_MOST_TICKS && first + (double)count <= high / step + 1e-9; count++)
        ticks[count] = tick_at(&marked, bend(&marked, (first + (double)count) * step));
    return count;
}
