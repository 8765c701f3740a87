/* A model's bytes, and then the locator on whatever is accepted. A whole model is too long for the fuzzer to find, so
 * the input is a list of changes to a small sound one: 3 bytes of offset and a value each. */
#include "core/random.h"
#include "locate/locator.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <string.h>

static struct model *original;
static struct spectrum_sum sound;

static void prepare(void)
{
    struct error err;
    const uint32_t widths = (uint32_t)(features_cell(4).width + features_cell(CELLS - 1).width);
    original = model_create(
        &(struct model_sizes){2, widths, .classes = 9, .clouds = 2, .suspects = 1, .table_rows = 2, .text_bytes = 4},
        &err);
    struct analyser *analyser = analyser_create(&err);
    assert(original && analyser);
    struct model_header *header = original->header;
    header->spacing_deg = header->step_deg = header->take_seconds = header->least_strength = 1;
    header->usual_fit = header->sigma_gain = 1;
    original->cells[0] = (struct model_cell){4, 1, 0.2F};
    original->cells[1] = (struct model_cell){CELLS - 1, 1, 0.2F};
    for (size_t i = 0; i < FEATURES; i++)
        original->scale[i] = 10;
    assert(model_check(original, &err));
    float noise[4000];
    random_noise(&(struct random){1}, 0.1F, noise, COUNT_OF(noise));
    analyser_feed(analyser, noise, COUNT_OF(noise), &sound);
    analyser_destroy(analyser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!original)
        prepare();
    const size_t length = original->size - (size % 4 == 3 ? MIN(original->size, data[size - 1] * 64U) : 0);
    uint8_t *bytes = malloc(MAX(length, 1));
    assert(bytes);
    memcpy(bytes, original->bytes, length);
    for (const uint8_t *change = data; length && change + 4 <= data + size; change += 4) {
        const size_t offset = change[0] + 256U * change[1]; /* from the start, within the header, or from the end */
        bytes[(change[2] % 3 == 0   ? offset
               : change[2] % 3 == 1 ? offset % 200
                                    : length - 1 - offset % MIN(length, 1400)) %
              length] = change[3];
    }
    struct error err;
    struct model *model = model_from_bytes(bytes, length, &err);
    struct locator *locator = model ? locator_create(model, &err) : NULL;
    if (locator) {
        const struct estimate estimate = locator_locate(locator, &sound, 0, true).estimate;
        float shares[36];
        search_profile(locator->search, shares, COUNT_OF(shares));
        assert(estimate.status != ESTIMATE_OK ||
               isfinite(estimate.candidates[0].azimuth_deg + estimate.candidates[0].sigma_deg));
    }
    locator_destroy(locator);
    model_destroy(model);
    return 0;
}
