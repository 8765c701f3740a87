#include "locate/locator.h"

#include "core/array/presets.h"
#include "tests/check.h"

enum { HOPS = 30, LAG_HOPS = VOICE_LAG_FRAMES / VOICE_HOP_FRAMES };

static struct engine_config engine_config;

/* The linker puts this in front of engine_create, so that the test can speak for the engine. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
struct engine *__real_engine_create(const struct engine_config *config, struct error *err);
struct engine *__wrap_engine_create(const struct engine_config *config, struct error *err);
struct engine *__wrap_engine_create(const struct engine_config *config, struct error *err)
{
    struct engine_config mute = engine_config = *config;
    mute.listener = NULL;
    return __real_engine_create(&mute, err);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Each hop of the source with id 1 adds a letter. */
static void spell(pinna_locator *locator, char *letters)
{
    for (const pinna_voice *voice; (voice = pinna_locator_next_voice(locator));)
        if (voice->id == 1) {
            assert_int_equal(voice->start, strlen(letters) * VOICE_HOP_FRAMES);
            letters[voice->start / VOICE_HOP_FRAMES] = (char)voice->samples[0];
        }
}

/* Track a is believed from hop 8 to 14. Track b is on trial from hop 10, and takes over its id at hop 20. */
static void a_voice_reaches_back_over_its_trial_but_gives_no_hop_twice(void **state)
{
    struct error err;
    char letters[HOPS + 1] = "";
    struct model *model = preset_model(preset_named("respeaker-usb"), &err);
    static const float silence[HOPS * VOICE_HOP_FRAMES * 6];
    pinna_locator *locator =
        pinna_locator_create((pinna_model *)model, &(pinna_locator_config){CUE_RATE_HZ, 6, .voices = true}, NULL);
    assert_true(locator && pinna_locator_feed(locator, silence, COUNT_OF(silence) / 6, NULL));
    for (int n = 0; n < HOPS; n++) {
        const struct voice_hop hop = {
            .sources = {{n >= 10 ? 2 : 0, n >= 20, {'b'}}, {n < 15, n >= 8 && n < 15, {'a'}}}};
        engine_config.listener(engine_config.context, &hop);
    }
    spell(locator, letters);
    assert_string_equal(letters, &"aaaaaaaaaaaaaaabbbbbbbbbbbbbbb"[LAG_HOPS]);
    pinna_locator_destroy(locator);
    model_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_voice_reaches_back_over_its_trial_but_gives_no_hop_twice)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
