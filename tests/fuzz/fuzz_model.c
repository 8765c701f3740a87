/* A model's bytes, and then the locator on whatever is accepted. A whole model is too long for the fuzzer to find, so
 * the input is a list of changes to a small sound one: 3 bytes of offset and a value each. */
#include "core/array/presets.h"
#include "core/cue.h"
#include "core/random.h"
#include "core/ripple/model.h"
#include "locate/engine.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

static struct model *originals[2]; /* of one microphone, and of an array */
static float noise[4 * 4000];

static void prepare(void)
{
    struct error err;
    struct pool pool = {0};
    struct calibration calibration;
    struct ripple_model ripple;
    const struct ripple_cell cells[] = {{4, 1, 0.2F}, {CELLS - 1, 1, 0.2F}};
    assert(calibration_create(&pool, (struct calibration_sizes){2, 1, 2, 4}, &calibration, &err));
    assert(ripple_model_create(&pool, (struct ripple_sizes){2, .classes = 9}, cells, &ripple, &err));
    struct ripple_header *header = ripple.header;
    header->spacing_deg = header->take_seconds = header->least_strength = 1;
    header->usual_fit = header->sigma_gain = calibration.header->step_deg = 1;
    for (size_t i = 0; i < 9; i++)
        ripple.classes[i].step_deg = 1;
    for (size_t i = 0; i < FEATURES; i++)
        ripple.scale[i] = 10;
    originals[1] = preset_model(preset_named("respeaker-4"), &err);
    originals[0] = model_assemble(calibration.part, &(struct model_cue){"ripple", "", ripple.part}, 1, &err);
    assert(originals[0] && originals[1] && cues_check(originals[0], &err));
    random_noise(&(struct random){1}, 0.1F, noise, COUNT_OF(noise));
    pool_release(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!*originals)
        prepare();
    const struct model *original = originals[size % 4 == 1];
    const size_t length = original->size - (size % 4 == 3 ? MIN(original->size, data[size - 1] * 64U) : 0);
    uint8_t *bytes = malloc(MAX(length, 1));
    assert(bytes);
    memcpy(bytes, original->bytes, length);
    for (const uint8_t *change = data; length && change + 4 <= data + size; change += 4) {
        const size_t offset = change[0] + 256U * change[1]; /* from the start, within the header, or from the end */
        bytes[(change[2] % 3 == 0   ? offset
               : change[2] % 3 == 1 ? offset % 2400
                                    : length - 1 - offset % MIN(length, 1400)) %
              length] = change[3];
    }
    struct error err;
    struct model *model = model_from_bytes(bytes, length, &err);
    const struct engine_config config = {model, {.playback = NO_PLAYBACK}, .whole = true};
    struct engine *engine = model && cues_check(model, &err) ? engine_create(&config, &err) : NULL;
    if (engine && engine_restart(engine, CUE_RATE_HZ, channel_layout_all(size % 4 == 1 ? 4 : 1), &err)) {
        engine_feed(engine, noise, COUNT_OF(noise) / 4);
        const struct estimate estimate = engine_estimate(engine);
        assert(estimate.status != ESTIMATE_OK ||
               isfinite(estimate.sources[0].azimuth_deg + estimate.sources[0].sigma_deg));
    }
    engine_destroy(engine);
    model_destroy(model);
    return 0;
}
