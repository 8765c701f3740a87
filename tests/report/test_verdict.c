#include "report/verdict.h"
#include "tests/report/pages.h"

enum { CLOUDS = 180 };

/* A full circle in steps of 2 degrees, with nothing wrong. */
static struct model *good_model(void)
{
    struct error err;
    struct model *model = model_create(&(struct model_sizes){.classes = 360, .clouds = CLOUDS, .closed = 1}, &err);
    assert_ok(model, &err);
    model->header->step_deg = 2;
    model->header->spacing_deg = 1;
    model->header->takes_left_out = model->header->clouds_left_out = (struct model_trial){0.1, 0.25, CLOUDS, CLOUDS};
    for (size_t i = 0; i < CLOUDS; i++)
        model->clouds[i].azimuth_deg = model->clouds[i].label_deg = 2 * (double)i;
    return model;
}

static void assert_verdict(struct model *model, const char *headline, const char *advice)
{
    struct page page;
    struct error err;
    assert_ok(page_begin(&page, "page.html", "", "", &err), &err);
    verdict_write(&page, model);
    const char *text = strstr(finished_text(&page), "<main>");
    assert_that(text && strstr(text, headline) && strstr(text, advice), "%s", text);
    model_destroy(model);
}

static void a_good_calibration_gets_no_advice(void **state)
{
    assert_verdict(good_model(), "Good", "located 180, nine in ten of them to within 0.25°.</p>\n</section>");
}

static void weak_clouds_are_named_in_stretches(void **state)
{
    struct model *model = good_model();
    model->clouds[5].take_error_deg = INFINITY;
    model->clouds[9].take_error_deg = NAN;
    for (size_t i = 177; i < CLOUDS; i++)
        model->clouds[i].take_error_deg = 1.1F;
    assert_verdict(model, "Usable", "Record again at 10°, 354° to 358°: ");

    model = good_model();
    for (size_t i = 0; i < CLOUDS; i += 2)
        model->clouds[i].take_error_deg = 3;
    assert_verdict(model, "Usable", "24°, 28° and more: ");
}

static void each_kind_of_trouble_has_its_advice(void **state)
{
    struct model *model = good_model();
    model->header->takes_left_out.answered = 140;
    assert_verdict(model, "Do not rely", "Record the whole sweep again");

    model = good_model();
    model->header->clouds_left_out.answered = 100;
    assert_verdict(model, "Usable", "half-way between the clouds");

    model = good_model();
    model->clouds[20].label_deg = NAN;
    model->clouds[20].sigma_deg = 2.5;
    assert_verdict(model, "up to 2.50°, which comes on top", "Add pivots at 40°,");

    model = good_model();
    for (size_t i = 100; i <= 120; i++)
        model->class_sigmas_deg[i] = -1;
    assert_verdict(model, "Usable", "Record at 100° to 120°, where nothing is calibrated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_good_calibration_gets_no_advice),
                                       cmocka_unit_test(weak_clouds_are_named_in_stretches),
                                       cmocka_unit_test(each_kind_of_trouble_has_its_advice)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
