#include "core/random.h"
#include "core/vector.h"
#include "sim/simulated_rig.h"
#include "tests/check.h"

enum { RATE_HZ = 16000, TAPS = 6000, JUMP = 5000, LENGTH = 12000 };

static struct simulated_rig *create(double noise_dbfs)
{
    struct simulated_rig_config config = simulated_rig_defaults(3, RATE_HZ);
    config.noise_dbfs = noise_dbfs;
    struct error err;
    struct simulated_rig *rig = simulated_rig_create(&config, &err);
    assert_ok(rig, &err);
    return rig;
}

static void a_stream_with_a_jump_equals_the_direct_sum(void **state)
{
    static float played[LENGTH], heard[LENGTH], responses[2][TAPS];
    random_noise(&(struct random){1}, 1, played, LENGTH);
    struct simulated_rig *rig = create(-INFINITY);
    memcpy(responses[0], rig->responses, sizeof responses[0]);
    simulated_rig_stream(rig, played, heard, 7);
    simulated_rig_stream(rig, played + 7, heard + 7, JUMP - 7);
    simulated_rig_move(rig, 100);
    memcpy(responses[1], rig->responses, sizeof responses[1]);
    simulated_rig_stream(rig, played + JUMP, heard + JUMP, LENGTH - JUMP);
    for (int n = 0; n < LENGTH; n += 97) {
        double sum = 0;
        for (int lag = 0; lag < TAPS && lag <= n; lag++)
            sum += played[n - lag] * responses[n - lag >= JUMP][lag];
        assert_near(heard[n], sum, 1e-5); /* single-precision rounding */
    }
    simulated_rig_destroy(rig);
}

static double level_db(const float *samples, size_t count)
{
    return 10 * log10(vector_dot(samples, samples, count) / (double)count);
}

static void a_recording_is_steady_from_its_start_and_forgets_the_last(void **state)
{
    static float heard[LENGTH], silence[TAPS + LENGTH];
    struct simulated_rig *rig = create(-64);
    simulated_rig_record(rig, NULL, heard, LENGTH);
    assert_near(level_db(heard, LENGTH), -34, 2);
    assert_near(level_db(heard, 200), level_db(heard, LENGTH), 1.5); /* three deviations of 200 samples' power */
    simulated_rig_record(rig, silence, heard, LENGTH);
    assert_near(level_db(heard, LENGTH), -64, 0.2);
    simulated_rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stream_with_a_jump_equals_the_direct_sum),
                                       cmocka_unit_test(a_recording_is_steady_from_its_start_and_forgets_the_last)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
