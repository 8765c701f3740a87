#include "acquire/sweep/plan.h"
#include "core/memory.h"
#include "core/random.h"
#include "tests/check.h"

#include <stdio.h>

static void ranges_as_people_type_them(void **state)
{
    const struct {
        const char *text;
        size_t angles;
        double last_deg;
    } cases[] = {
        {"0:358:2", 180, 358},  {"0:360:2", 180, 358}, {"-180:180:5", 72, 175}, {" 0° : 59 ° : 2° ", 30, 58},
        {"0:1,5:0,5", 4, 1.5},  {"-0.3:0:0.1", 4, 0},  {"90:0:-2", 46, 0},      {"+30:30:1", 1, 30},
        {"350:370:10", 3, 370}, {"0:360:7", 52, 357},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan plan;
        struct error err;
        assert_ok(plan_parse(cases[i].text, 1, &plan, &err), &err);
        assert_int_equal(plan.angles, cases[i].angles);
        assert_near(plan_stop(&plan, plan.angles - 1).azimuth_deg, cases[i].last_deg, 0);
    }
}

static void refusals_name_the_cause(void **state)
{
    const char *const cases[][2] = {
        {"0:358", "first:last:step"},   {"0-358:2", "first:last:step"}, {"0:358:2:4", "first:last:step"},
        {"0:nan:2", "first:last:step"}, {"0:358:0", "at least 0.01"},   {"350:10:2", "to cross zero"},
        {"0:2:358", "the order is"},    {"0:400:2", "one turn"},        {"0:359:0.1", "3591 angles; the limit"},
        {"0:359:0.2", "53880 takes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct plan plan;
        struct error err;
        assert_refused(plan_parse(cases[i][0], 30, &plan, &err), &err, cases[i][1]);
    }
}

static void no_move_is_longer_than_a_step_and_each_pass_has_each_angle(void **state)
{
    struct random random = {1};
    for (int trial = 0; trial < 100; trial++) {
        const double first_deg = random_uniform(&random, -180, 180), step_deg = random_uniform(&random, 0.5, 20);
        char text[80];
        snprintf(text, sizeof text, "%f:%f:%f", first_deg, first_deg + random_uniform(&random, 20, 359), step_deg);
        struct plan plan;
        struct error err;
        assert_ok(plan_parse(text, 3, &plan, &err), &err);
        for (size_t i = 1; i < plan_stops(&plan); i++) {
            assert_near(plan_stop(&plan, i).azimuth_deg, plan_stop(&plan, i - 1).azimuth_deg, step_deg + 1e-5);
            const size_t angle = i / 3, pass = i % 3;
            const struct stop stop =
                plan_stop(&plan, pass * plan.angles + (pass == 1 ? plan.angles - 1 - angle : angle));
            assert_near(stop.azimuth_deg, first_deg + (double)angle * step_deg, 1e-3); /* %f has six decimals */
            assert_int_equal(stop.pass, i % 3 + 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranges_as_people_type_them),
                                       cmocka_unit_test(refusals_name_the_cause),
                                       cmocka_unit_test(no_move_is_longer_than_a_step_and_each_pass_has_each_angle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
