#include "core/random.h"
#include "core/ripple/features.h"
#include "core/vector.h"
#include "tests/check.h"

enum { FRAMES = 4 * CUE_RATE_HZ, LONGEST_DELAY = 2000 };

static struct spectrum spectrum;

/* White noise with one echo of half its size, fed in blocks of the given length. */
static struct spectrum_sum hear_echo(size_t delay_frames, size_t block_frames)
{
    static float noise[FRAMES + LONGEST_DELAY], sound[FRAMES];
    random_noise(&(struct random){1}, 0.1F, noise, FRAMES + LONGEST_DELAY);
    for (size_t n = 0; n < FRAMES; n++)
        sound[n] = noise[n + delay_frames] + noise[n] / 2;
    struct pool pool = {0};
    struct analyser analyser = analyser_new(&pool);
    assert_false(pool.failed);
    analyser_restart(&analyser);
    struct spectrum_sum sum = {0};
    for (size_t at = 0; at < FRAMES; at += block_frames)
        analyser_feed(&analyser, sound + at, block_frames, &sum);
    analyser_finish(&analyser, &sum);
    pool_release(&pool);
    return sum;
}

static void extract(const struct spectrum_sum *sum, double stretch, float *values)
{
    assert_true(spectrum_from_sum(sum, EMPHASIS_LOUD, &spectrum));
    features_extract(&spectrum, stretch, FEATURES, values);
}

static double ripple_correlation(const float *one, const float *other)
{
    const size_t count = features_cell(CELLS - 16).first;
    return vector_dot(one, other, count) / sqrt((double)vector_dot(one, one, count) * vector_dot(other, other, count));
}

static void cells_do_not_overlap(void **state)
{
    for (size_t c = 0, end = 0; c < CELLS; c++) {
        const struct cell cell = features_cell(c);
        assert_true(cell.first >= end && cell.width >= 3 && cell.width <= CELL_MOST_WIDTH);
        end = cell.first + cell.width;
        assert_true(end <= FEATURES);
    }
}

static void an_echo_lands_in_the_cells_of_its_delay(void **state)
{
    const size_t delays_ms[] = {9, 21, 38, 60};
    for (size_t delay = 0; delay < 4; delay++) {
        const struct spectrum_sum sum = hear_echo(delays_ms[delay] * CUE_RATE_HZ / 1000, FRAMES);
        float values[FEATURES], energies[4] = {0};
        extract(&sum, 0, values);
        for (size_t c = 0; features_cell(c).of_ripple; c++) {
            const struct cell cell = features_cell(c);
            energies[cell.delay] += vector_dot(values + cell.first, values + cell.first, cell.width);
        }
        assert_true(energies[delay] > 0.85 * vector_sum(energies, 4));
        assert_near(spectrum_sum_level_dbfs(&sum), 10 * log10(0.01 * 1.25), 0.1);
    }
}

static void stretching_undoes_a_faster_sound(void **state)
{
    const struct spectrum_sum slow = hear_echo(404, FRAMES), fast = hear_echo(400, FRAMES);
    float expected[FEATURES], plain[FEATURES], stretched[FEATURES];
    extract(&slow, 0, expected);
    extract(&fast, 0, plain);
    extract(&fast, 0.01, stretched);
    assert_true(ripple_correlation(expected, stretched) > 0.9 && fabs(ripple_correlation(expected, plain)) < 0.2);
}

static void the_blocks_do_not_matter(void **state)
{
    const struct spectrum_sum whole = hear_echo(300, FRAMES), in_blocks = hear_echo(300, 100);
    float one[FEATURES], other[FEATURES];
    extract(&whole, 0, one);
    extract(&in_blocks, 0, other);
    assert_int_equal(whole.windows, in_blocks.windows);
    assert_near(ripple_correlation(one, other), 1, 1e-4); /* the DC is followed a block at a time */
    assert_true(spectrum_sum_is_steady(&whole, 0, CUE_RATE_HZ / 2.));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_do_not_overlap), cmocka_unit_test(an_echo_lands_in_the_cells_of_its_delay),
        cmocka_unit_test(stretching_undoes_a_faster_sound), cmocka_unit_test(the_blocks_do_not_matter)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
