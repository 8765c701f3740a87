#include "report/plot.h"
#include "tests/report/pages.h"

static const char MARKUP[] = "<b x='1' y=\"2\">&lt;%s";

static void assert_ticks(struct axis axis, const char *expected)
{
    struct tick ticks[AXIS_MOST_TICKS];
    char joined[512] = "";
    for (size_t i = 0, count = axis_ticks(&axis, 7, ticks), length = 0; i < count; i++)
        length += (size_t)snprintf(joined + length, sizeof joined - length, "%s ", ticks[i].text);
    assert_string_equal(joined, expected);
}

static void ticks_are_round_numbers(void **state)
{
    assert_ticks((struct axis){.low = -0.11, .high = 0.3}, "-0.1 0 0.1 0.2 0.3 ");
    assert_ticks((struct axis){.low = -0.01, .high = 0.3}, "0 0.05 0.1 0.15 0.2 0.25 0.3 ");
    assert_ticks((struct axis){.kind = AXIS_DEGREES, .high = 360}, "0° 90° 180° 270° 360° ");
    assert_ticks((struct axis){.kind = AXIS_COUNT, .low = 0.5, .high = 2.5}, "1 2 ");
    assert_ticks((struct axis){.kind = AXIS_LOG, .low = 0.3, .high = 30}, "0.5 1 2 5 10 20 ");
    assert_ticks((struct axis){.kind = AXIS_LOG, .low = 1e-9, .high = 1}, "1e-08 1e-06 0.0001 0.01 1 ");
    assert_ticks((struct axis){.kind = AXIS_LOG, .low = 21, .high = 45}, "25 30 35 40 45 ");
    assert_ticks((struct axis){.kind = AXIS_DEGREES, .low = -72, .high = 40, .wraps = true}, "300° 330° 0° 30° ");
    assert_ticks((struct axis){.kind = AXIS_DEGREES, .high = 360, .wraps = true}, "0° 90° 180° 270° 360° ");
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = memmem(text, strlen(text), part, strlen(part))); text++)
        count++;
    return count;
}

static void every_text_stays_text(void **state)
{
    const char *const names[] = {MARKUP, NULL};
    const struct axis axis = {.label = MARKUP};
    struct series dot = {MARK_DOTS, COLOUR_RED, .key = MARKUP};
    series_add(&dot, 1, 1, MARKUP);
    struct page page;
    struct error err;
    assert_ok(page_begin(&page, "page.html", MARKUP, MARKUP, &err), &err);
    page_verdict_begin(&page, TONE_BAD, MARKUP);
    page_paragraph(&page, "%s", MARKUP);
    page_verdict_end(&page);
    page_heading(&page, MARKUP);
    page_fact(&page, MARKUP, "%s", MARKUP);
    page_table_begin(&page, names);
    page_table_cell(&page, "%s", MARKUP);
    page_table_end(&page);
    plot_draw(&page, &(struct plot){MARKUP, MARKUP, .x = axis, .y = axis, .shade = axis, .series = {dot}});
    const char *text = finished_text(&page);
    assert_int_equal(occurrences(text, "&#60;b x=&#39;1&#39; y=&#34;2&#34;&#62;&#38;lt;%s"), 18);
    assert_int_equal(occurrences(text, "x='1'"), 0);
}

static void values_without_a_place_are_left_out(void **state)
{
    float values[] = {1, NAN, 10, INFINITY, 0, -1, 100, 100};
    const struct axis axis = {.kind = AXIS_LOG, .low = 1, .high = 100};
    struct plot gaps = {"gaps", .x = axis, .y = axis, .heat = matrix_view(values, 2, 4)};
    for (enum mark mark = MARK_DOTS; mark <= MARK_BANDS; mark++) {
        gaps.series[mark] = (struct series){mark, .colour = COLOUR_RED};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            series_add_shaded(&gaps.series[mark], values[i], values[i], values[i], NULL);
    }
    struct page page;
    struct error err;
    assert_ok(page_begin(&page, "page.html", "", "", &err), &err);
    plot_draw(&page, &(struct plot){"empty", .same_scale = true});
    plot_draw(&page, &gaps);
    const char *text = finished_text(&page);
    assert_int_equal(occurrences(text, "nan\"") + occurrences(text, "nan ") + occurrences(text, "inf\""), 0);
    assert_int_equal(occurrences(text, "<circle"), 2 * 3);
    assert_int_equal(occurrences(text, "<circle cx=\"50.00%\" cy=\"50.00%\""), 2); /* 10 is in the frame's middle */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ticks_are_round_numbers),
                                       cmocka_unit_test(every_text_stays_text),
                                       cmocka_unit_test(values_without_a_place_are_left_out)};
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
