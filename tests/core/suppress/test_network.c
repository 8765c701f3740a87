/* The network against the twin on which it was fitted. */
#include "core/suppress/network.h"
#include "tests/twin.h"

enum { ROWS = 12 };

static void the_network_answers_as_its_twin(void **state)
{
    static struct row_encoding encodings[ROWS];
    static struct network_future futures[ROWS + 1];
    static struct network_past past;
    static float expected[ROWS][BANDS][TAPS + 1];
    twin_read("tests/core/suppress/twin.bin", expected, sizeof expected);
    for (size_t row = ROWS; row-- > 0;) {
        struct described_row described;
        twin_signal(row * BANDS * FEATURES, BANDS * FEATURES, (float *)described.features);
        network_encode(&described, &encodings[row]);
        futures[row] = futures[row + 1];
        network_foresee(encodings[row].summary, &futures[row]);
    }
    for (size_t row = 0; row < ROWS; row++) {
        struct row_verdict verdict;
        network_decide(&encodings[row], futures[row].hidden, &past, &verdict);
        for (size_t b = 0; b < BANDS; b++) /* inputs are rounded to 15 bits, and errors add up */
            for (size_t i = 0; i <= TAPS; i++)
                assert_near(i < TAPS ? verdict.weights[b][i] : verdict.transient[b], expected[row][b][i], 0.003);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_network_answers_as_its_twin)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
