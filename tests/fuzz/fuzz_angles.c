#include "acquire/sweep/plan.h"
#include "core/limits.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct plan plan;
    struct error err;
    double angle_deg;
    if (text && plan_parse_angle(text, &angle_deg))
        assert(fabs(angle_deg) <= 360);
    if (text && plan_parse(text, 2, &plan, &err)) {
        assert(plan.angles >= 1 && plan.angles <= LIMIT_CLOUDS);
        assert(fabs(plan_stop(&plan, plan.angles - 1).azimuth_deg - plan.first_deg) < 360);
        assert(fabs(plan_stop(&plan, plan_stops(&plan) - 1).azimuth_deg - plan.first_deg) <= 1e-6);
    }
    free(text);
    return 0;
}
