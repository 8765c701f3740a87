#include "core/memory.h"
#include "core/random.h"
#include "core/text.h"
#include "tests/check.h"

#include <float.h>
#include <stdio.h>

static void numbers_match_the_c_library(void **state)
{
    struct random random = {1};
    for (int i = 0; i < 20000; i++) {
        char text[400];
        double number;
        snprintf(text, sizeof text, "%.*f", i % 10, random_uniform(&random, -720, 720));
        assert_true(text_to_number(text, &number));
        assert_near(number, strtod(text, NULL), 0);
        const double wide = random_gaussian(&random) * pow(10, random_uniform(&random, -200, 200));
        snprintf(text, sizeof text, i % 2 ? "%.*e" : "%.*f", i % 40, wide);
        assert_true(text_to_number(text, &number));
        assert_near(number, strtod(text, NULL), 2 * DBL_EPSILON * fabs(number));
    }
}

static void numbers_are_read_as_typed_or_not_at_all(void **state)
{
    const char *const halves[] = {"-0,5", "-.5", "\u22120.50", "-5E-1", "-,05e+1", "-500.e-3"};
    const char *const others[] = {"", "-", ".", "nan", "inf", "1e999", "1e", "0x10", "1,", "1.2.3", "1,234.5", "1 2"};
    double number;
    for (size_t i = 0; i < COUNT_OF(halves); i++)
        assert_that(text_to_number(halves[i], &number) && number == -0.5, "%s", halves[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_that(!text_to_number(others[i], &number), "%s", others[i]);
    assert_string_equal(text_read_number("+12 deg", &number), " deg");
}

static void blanks_and_unprintable_text_are_found(void **state)
{
    assert_string_equal(text_trim((char[]){" \u00a0a \u00e0\u00a0\t"}), "a \u00e0");
    assert_string_equal(text_trim((char[]){"\u00a0 "}), "");
    assert_true(text_is_printable("T\u00fcr \u6771"));
    assert_false(text_is_printable("T\xfcr") || text_is_printable("a\033[2J") || text_is_printable("\xc3"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_match_the_c_library),
                                       cmocka_unit_test(numbers_are_read_as_typed_or_not_at_all),
                                       cmocka_unit_test(blanks_and_unprintable_text_are_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
