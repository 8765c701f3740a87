#include "report/verdict.h"
#include "tests/report/pages.h"

enum { CLOUDS = 180 };

static struct pool pool;
static struct model model = {.cues = {{.name = "ripple"}}, .cue_count = 1};

/* A full circle in steps of 2 degrees, with nothing wrong. */
static struct calibration *good_calibration(void)
{
    struct calibration *calibration = &model.calibration;
    struct error err;
    strcpy(model.cues[0].name, "ripple");
    assert_ok(calibration_create(&pool, (struct calibration_sizes){.clouds = CLOUDS}, calibration, &err), &err);
    calibration->header->closed = calibration->header->circles = 1;
    calibration->header->step_deg = 2;
    calibration->header->trials[0].takes_left_out = calibration->header->trials[0].clouds_left_out =
        (struct trial_summary){0.1, 0.25, CLOUDS, CLOUDS};
    for (size_t i = 0; i < CLOUDS; i++)
        calibration->clouds[i].azimuth_deg = calibration->clouds[i].label_deg = 2 * (double)i;
    return calibration;
}

static void assert_verdict(const char *headline, const char *advice)
{
    struct page page;
    struct error err;
    assert_ok(page_begin(&page, "page.html", "", "", &err), &err);
    verdict_write(&page, &model, "");
    const char *text = strstr(finished_text(&page), "<main>");
    assert_that(text && strstr(text, headline) && strstr(text, advice), "%s", text);
    pool_release(&pool);
}

static void a_good_calibration_gets_no_advice(void **state)
{
    good_calibration();
    assert_verdict("Good", "located 180 of 180 takes, nine in ten of them to within 0.25°.</p>\n</section>");
}

static void weak_clouds_are_named_in_stretches(void **state)
{
    struct calibration *calibration = good_calibration();
    calibration->clouds[5].take_error_deg = INFINITY;
    calibration->clouds[9].take_error_deg = NAN;
    for (size_t i = 177; i < CLOUDS; i++)
        calibration->clouds[i].take_error_deg = 1.1F;
    assert_verdict("Usable", "Record again at 10, 354 to 358 degrees: ");

    calibration = good_calibration();
    for (size_t i = 0; i < CLOUDS; i += 2)
        calibration->clouds[i].take_error_deg = 3;
    assert_verdict("Usable", "24, 28, ... degrees");
}

static void each_kind_of_trouble_has_its_advice(void **state)
{
    struct calibration *calibration = good_calibration();
    calibration->header->trials[0].takes_left_out.answered = 140;
    assert_verdict("Do not rely", "Record everything again");

    calibration = good_calibration();
    calibration->header->trials[0].clouds_left_out.answered = 100;
    assert_verdict("Usable", "half-way between the clouds");

    calibration = good_calibration();
    calibration->header->trials[0].clouds_left_out.answered = 5;
    assert_verdict("Do not rely", "most of what lies between the recorded angles");

    calibration = good_calibration();
    calibration->clouds[20].label_deg = NAN;
    calibration->clouds[20].sigma_deg = 2.5;
    assert_verdict("up to 2.50°, which comes on top", "Add pivots at 40 degrees");

    calibration = good_calibration();
    for (size_t i = 50; i < CLOUDS - 11; i++)
        calibration->clouds[i] = calibration->clouds[i + 11];
    calibration->header->sizes.clouds -= 11;
    assert_verdict("Usable", "Not covered: 100 to 120 degrees");
}

/* An array that was tried only with whole clouds left out, at steps of 30 degrees. */
static struct calibration *array_with(struct trial_summary trial)
{
    struct calibration *calibration = good_calibration();
    strcpy(model.cues[0].name, "array");
    calibration->header->sizes.clouds = 12;
    calibration->header->step_deg = 30;
    calibration->header->trials[0] = (struct cue_trials){.clouds_left_out = trial};
    for (size_t i = 0; i < 12; i++)
        calibration->clouds[i].azimuth_deg = 30 * (double)i;
    return calibration;
}

static void an_array_is_judged_by_its_trials_whatever_its_step(void **state)
{
    array_with((struct trial_summary){1, 3, 12, 12});
    assert_verdict("Good", "12 of 12");
    array_with((struct trial_summary){NAN, NAN, 12, 0}); /* a line, swept all round */
    assert_verdict("Do not rely", "its two sides sound alike");
    array_with((struct trial_summary){1, 27, 12, 12});
    assert_verdict("Do not rely", "were far off");
    array_with((struct trial_summary){1, 14, 12, 12})->clouds[3].cloud_error_deg = 14;
    assert_verdict("Usable", "the clouds at 90 degrees were off by more than 10");
    array_with((struct trial_summary){1, 1, 3, 3});
    assert_verdict("Do not rely", "too few clouds");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_good_calibration_gets_no_advice),
                                       cmocka_unit_test(weak_clouds_are_named_in_stretches),
                                       cmocka_unit_test(each_kind_of_trouble_has_its_advice),
                                       cmocka_unit_test(an_array_is_judged_by_its_trials_whatever_its_step)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
