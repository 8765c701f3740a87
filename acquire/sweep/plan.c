#include "acquire/sweep/plan.h"

#include "core/limits.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

static const double FINEST_STEP_DEG = 0.01, ROUNDING = 1e-6;

/* Reads up to the given end, allowing for spaces, a degree sign and a decimal comma. Returns what follows, or NULL. */
static const char *read_angle(const char *text, char end, double *angle_deg)
{
    text = text_read_number(text + strspn(text, " "), angle_deg);
    if (!text)
        return NULL;
    text += strspn(text, " ");
    text += strncmp(text, "°", strlen("°")) == 0 ? strlen("°") : 0;
    text += strspn(text, " ");
    return *text == end ? text + 1 : NULL;
}

static bool count_angles(struct plan *plan, double last_deg, struct error *err)
{
    const double span_deg = last_deg - plan->first_deg;
    if (fabs(plan->first_deg) > 360 || fabs(last_deg) > 720 || fabs(span_deg) > 360)
        return error_set(err, "they must start within -360 to 360 and span at most one turn");
    if (fabs(plan->step_deg) < FINEST_STEP_DEG)
        return error_set(err, "the step must be at least %g", FINEST_STEP_DEG);
    if (span_deg * plan->step_deg < 0)
        return error_set(err, "the step leads away from the last angle; write -10:10:2 to cross zero, or 90:0:-2 to "
                              "go backwards");
    if (span_deg != 0 && fabs(plan->step_deg) > fabs(span_deg))
        return error_set(err, "the step is longer than the arc; the order is first:last:step");
    const double steps = floor(span_deg / plan->step_deg + ROUNDING);
    plan->angles = (size_t)steps + (fabs(steps * plan->step_deg) < 360 - ROUNDING);
    if (plan->angles > LIMIT_CLOUDS)
        return error_set(err, "that is %zu angles; the limit is %d", plan->angles, LIMIT_CLOUDS);
    return plan_stops(plan) <= LIMIT_TAKES ||
           error_set(err, "%zu passes make %zu takes; the limit is %d", plan->passes, plan_stops(plan), LIMIT_TAKES);
}

bool plan_parse(const char *angles, size_t passes, struct plan *plan, struct error *err)
{
    *plan = (struct plan){.passes = passes};
    double last_deg = 0;
    const char *rest = read_angle(angles, ':', &plan->first_deg);
    rest = rest ? read_angle(rest, ':', &last_deg) : NULL;
    rest = rest ? read_angle(rest, '\0', &plan->step_deg) : NULL;
    if (!rest)
        return error_set(err, "angles is '%.60s'; it must be first:last:step in degrees, such as 0:358:2", angles);
    return count_angles(plan, last_deg, err) || error_prefix(err, "angles is '%.60s'", angles);
}

bool plan_parse_angle(const char *text, double *angle_deg)
{
    return read_angle(text, '\0', angle_deg) && fabs(*angle_deg) <= 360;
}

size_t plan_stops(const struct plan *plan)
{
    return plan->angles * plan->passes;
}

struct stop plan_stop(const struct plan *plan, size_t index)
{
    const size_t pass = index / plan->angles, step = index % plan->angles;
    const double azimuth_deg = plan->first_deg + plan->step_deg * (double)(pass % 2 ? plan->angles - 1 - step : step);
    return (struct stop){round(azimuth_deg * 1e6) / 1e6 + 0, (int)pass + 1}; /* so that -0.3 + 3 * 0.1 is named 0 */
}
