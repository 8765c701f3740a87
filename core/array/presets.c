#include "core/array/presets.h"

#include "core/angle.h"
#include "core/pack.h"

#include <stdio.h>
#include <strings.h>

#define ODAS "ODAS's configuration files (introlab/odas)"
#define SEEED "Seeed's driver (respeaker/seeed-voicecard)"
#define FLAT_SHARE 0.05 /* of the span: heights that differ by less cannot tell up from down */
#define ALIKE 0.7F

enum { SEARCH_FRAMES = CUE_RATE_HZ / 4 };

/* Lines lie along y, and face x. */
const struct array_preset ARRAY_PRESETS[] = {
    {"respeaker-usb",
     "ReSpeaker USB Mic Array, and Mic Array v2.0",
     "2886:0018",
     "ReSpeaker 4 Mic Array (UAC1.0)",
     6,
     1,
     4,
     5,
     {{-32, 0}, {0, -32}, {32, 0}, {0, 32}},
     .source = "Seeed's repository (respeaker/usb_4_mic_array), and " ODAS,
     .cure = "its firmware gives only processed sound; install Seeed's 6-channel firmware"},
    {"respeaker-xvf3800",
     "ReSpeaker XVF3800",
     "2886:001a",
     "reSpeaker XVF3800 4-Mic Array",
     6,
     2,
     4,
     -1,
     {{33, -33}, {33, 33}, {-33, 33}, {-33, -33}},
     .source = "Seeed's firmware and its notes (respeaker/reSpeaker_XVF3800_USB_4MIC_ARRAY)",
     .cure = "its firmware gives only processed sound; install Seeed's 6-channel firmware, named 6chl or 16k6ch"},
    {"respeaker-2",
     "ReSpeaker 2-Mic HAT",
     NULL,
     "seeed-2mic-voicecard",
     2,
     0,
     2,
     -1,
     {{0, 29}, {0, -29}},
     .source = SEEED ", and voice-engine",
     .doubt = "the second version of the board has another driver"},
    {"respeaker-4",
     "ReSpeaker 4-Mic HAT",
     NULL,
     "seeed-4mic-voicecard",
     4,
     0,
     4,
     -1,
     {{-40.5F, 0}, {0, 40.5F}, {40.5F, 0}, {0, -40.5F}},
     .may_rotate = true,
     .source = SEEED ", and " ODAS},
    {"respeaker-6",
     "ReSpeaker 6-Mic Circular Array Kit",
     NULL,
     "seeed-8mic-voicecard",
     8,
     0,
     6,
     6,
     {{-23.2F, 40.1F}, {-46.3F, 0}, {-23.2F, -40.1F}, {23.2F, -40.1F}, {46.3F, 0}, {23.2F, 40.1F}},
     .may_rotate = true,
     .source = SEEED ", and " ODAS},
    {"respeaker-4-linear",
     "ReSpeaker 4-Mic Linear Array Kit",
     NULL,
     "seeed-8mic-voicecard",
     8,
     0,
     4,
     6,
     {{0, 74.8F}, {0, 24.9F}, {0, -24.9F}, {0, -74.8F}},
     .may_rotate = true,
     .source = SEEED ", and voice-engine",
     .doubt = "the inner two capsules are assumed to be evenly spaced"},
    {"uma-8",
     "miniDSP UMA-8",
     "2752:001d 2752:001c",
     "micArray RAW SPK",
     8,
     0,
     7,
     -1,
     {{0, 0}, {0, 43}, {37, 21}, {37, -21}, {0, -43}, {-37, -21}, {-37, 21}},
     .source = ODAS ", and owners' reports",
     .doubt = "the order of the capsules has not been verified",
     .cure = "its firmware gives only processed sound; install miniDSP's raw firmware"},
    {"matrix-voice",
     "MATRIX Voice",
     NULL,
     "MATRIXIO-SOUND",
     8,
     0,
     8,
     -1,
     {{0, 0},
      {-38.13F, 3.58F},
      {-20.98F, 32.04F},
      {11.97F, 36.38F},
      {35.91F, 13.32F},
      {32.81F, -19.77F},
      {5, -37.97F},
      {-26.57F, -27.58F}},
     .true_rate_hz = 16043,
     .source = "MATRIX Labs' driver and library (matrix-io), and " ODAS},
    {"ps3-eye",
     "PlayStation Eye",
     "1415:2000",
     "USB Camera-B4.09.24.1",
     4,
     0,
     4,
     -1,
     {{0, -30}, {0, 10}, {0, -10}, {0, 30}},
     .source = ODAS ", as corrected after HARK"},
    {"azure-kinect",
     "Azure Kinect",
     "045e:097e",
     "Azure Kinect Microphone Array",
     7,
     0,
     7,
     -1,
     {{0, 0}, {40, 0}, {20, -35}, {-20, -35}, {-40, 0}, {-20, 35}, {20, 35}},
     .source = "Microsoft's sample for a ring of seven capsules",
     .doubt = "that sample does not name this device, and an owner's file has another order"},
    {"kinect-360",
     "Kinect for Xbox 360",
     "045e:02bb 045e:02ad",
     "Kinect USB Audio",
     4,
     0,
     4,
     -1,
     {{0, 113}, {0, -36}, {0, -76}, {0, -113}},
     .source = "G. Salvi's measurements",
     .doubt = "others give the places with the opposite sign"},
    {"ambix", "First-order ambisonics, as W, Y, Z, X", .channels = 4, .capsules = 4, .playback_slot = -1,
     .kind = CAPSULES_AMBIX, .source = "The AmbiX format (Nachbar, Zotter, Deleflie and Sontacchi, 2011)"},
    {"fuma", "First-order ambisonics, as W, X, Y, Z", .channels = 4, .capsules = 4, .playback_slot = -1,
     .kind = CAPSULES_FUMA, .source = "The format of Furse and Malham"},
    {0},
};

const struct array_preset *preset_named(const char *name)
{
    const struct array_preset *preset = ARRAY_PRESETS;
    while (preset->name && strcasecmp(preset->name, name) != 0)
        preset++;
    return preset->name ? preset : NULL;
}

const struct array_preset *preset_of_card(const char *usb_id, const char *card, int channels)
{
    const struct array_preset *found = NULL;
    for (const struct array_preset *preset = ARRAY_PRESETS; preset->name; preset++)
        if (((preset->usb_id && *usb_id && strstr(preset->usb_id, usb_id)) ||
             (preset->card && strcasecmp(preset->card, card) == 0)) &&
            (!found || (found->channels != channels && preset->channels == channels)))
            found = preset;
    return found;
}

/* The one with the fewest capsules that has at least so many: one may be dead. */
static const struct array_preset *twin_with(const struct array_preset *board, int capsules)
{
    const struct array_preset *found = NULL;
    for (const struct array_preset *preset = ARRAY_PRESETS; preset->name; preset++)
        if (preset->card && strcmp(preset->card, board->card) == 0 && preset->channels == board->channels &&
            preset->capsules >= capsules && (!found || preset->capsules < found->capsules))
            found = preset;
    return found;
}

void board_search_start(struct board_search *search, const struct array_preset *board, struct channel_layout layout)
{
    const bool has_twin = board && board->card && twin_with(board, 0) != board && layout.offered == board->channels;
    *search = (struct board_search){board, .is_sure = !has_twin};
}

/* 1 for two channels with the same sound at the same level. An empty slot may have the same sound, but faintly. */
static float likeness(const struct board_search *search, int i, int j)
{
    return 2 * search->products[MAX(i, j)][MIN(i, j)] / (search->products[i][i] + search->products[j][j] + 1e-20F);
}

/* The size of the largest group of channels that are joined by likeness, or 0 if it is in doubt. */
static int count_alike(const struct board_search *search, int channels)
{
    int most = 0;
    for (int first = 0; first < channels; first++) {
        uint32_t group = 1U << first, doubtful = 0;
        for (int round = 0; round < channels; round++)
            for (int i = 0; i < channels; i++)
                for (int j = 0; group >> i & 1 && j < channels; j++) {
                    group |= (uint32_t)(likeness(search, i, j) > ALIKE) << j;
                    doubtful |= (uint32_t)(likeness(search, i, j) > ALIKE / 2) << j;
                }
        most = MAX(most, doubtful & ~group ? 0 : __builtin_popcount(group));
    }
    return most;
}

bool board_search_hear(struct board_search *search, struct sound sound)
{
    const float slow = 2 * (float)M_PI * 150 / CUE_RATE_HZ, fast = 2 * (float)M_PI * 500 / CUE_RATE_HZ;
    if (search->is_sure)
        return false;
    for (const float *frame = sound.samples; frame < sound.samples + sound_sample_count(sound); frame += sound.channels)
        for (int i = 0; i < sound.channels; i++) {
            float *filter = search->filters[i]; /* a band from 150 to 500 Hz, which neighbours hear in step */
            filter[0] += slow * (frame[i] - filter[0]);
            filter[1] += fast * (frame[i] - filter[0] - filter[1]);
            filter[2] += fast * (filter[1] - filter[2]);
            for (int j = 0; j <= i; j++)
                search->products[i][j] += filter[2] * search->filters[j][2];
        }
    if ((search->frames += sound.frames) < SEARCH_FRAMES)
        return false;
    const int alike = count_alike(search, sound.channels);
    const struct array_preset *found = twin_with(search->board, alike);
    search->frames = 0;
    memset(search->products, 0, sizeof search->products);
    search->is_sure = found && alike >= twin_with(search->board, 0)->capsules;
    search->board = search->is_sure ? found : search->board;
    return search->is_sure;
}

void array_orient(struct array_model *array, double front_deg, bool is_upside_down)
{
    const float sign = is_upside_down ? -1 : 1;
    for (size_t m = 0; m < array->channels; m++) {
        float *place_m = array->header->geometry.place_m[m];
        const float complex turn = cexpf(-I * (float)(front_deg * RAD_PER_DEG));
        const float complex level_m = turn * CMPLXF(place_m[0], place_m[1]);
        memcpy(place_m, (float[]){crealf(level_m), sign * cimagf(level_m), sign * place_m[2]}, 3 * sizeof *place_m);
        for (size_t k = 0; array->header->orders == 1 && k < ARRAY_BINS; k++) { /* ambisonics, whose gains are real */
            float complex *x = &array_remainder(array, m, 2)[k], *y = &array_remainder(array, m, 3)[k];
            const float complex axis = turn * CMPLXF(crealf(*x), crealf(*y));
            *x = crealf(axis);
            *y = sign * cimagf(axis);
            array_remainder(array, m, 1)[k] *= sign;
        }
    }
    array_face(array, 45);
}

void array_set_gains(struct array_model *array, const float *gain_db)
{
    for (size_t i = 0; i < array->channels; i++)
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            array_remainder(array, i, 0)[k] *= powf(10, gain_db[i] / 20);
            for (size_t j = 0; j <= i; j++)
                array_diffuse(array, i, j)[k] *= powf(10, (gain_db[i] + gain_db[j]) / 20);
        }
    array->header->traits |= ARRAY_KNOWS_GAINS;
}

void array_face(struct array_model *array, double front_deg)
{
    double axis_deg;
    if (!geometry_is_line(&array->header->geometry, &axis_deg))
        return;
    const double square_deg = axis_deg + (angle_turn(axis_deg, front_deg) > 0 ? 90 : -90);
    for (size_t sector = 0; sector < ARRAY_SECTORS; sector++)
        array->header->sectors[sector].sigma_deg =
            fabs(angle_turn(square_deg, (double)sector * ARRAY_SECTOR_DEG)) < 90 + ARRAY_SECTOR_DEG / 2 ? 0 : INFINITY;
}

static struct model *uncalibrated_model(const struct model_cue *cue, struct channel_layout layout, struct error *err)
{
    struct pool pool = {0};
    struct calibration calibration;
    if (!calibration_create(&pool, (struct calibration_sizes){.text_bytes = 1}, &calibration, err))
        return NULL;
    calibration.header->layout = layout;
    calibration.header->closed = true;
    calibration.header->lowest_label_deg = -180;
    calibration.header->step_deg = ARRAY_SECTOR_DEG;
    calibration.header->take_level_dbfs = NAN;
    struct model *model = model_assemble(calibration.part, cue, 1, err);
    pool_release(&pool);
    return model;
}

struct model *blank_model(struct error *err)
{
    return uncalibrated_model(&(struct model_cue){ARRAY_CUE_NAME, .part = {0}}, channel_layout_all(1), err);
}

/* Each channel is one harmonic. Sound from everywhere gives a figure of eight a third of its power from ahead. */
static void make_ambisonic(struct array_model *array, bool is_fuma)
{
    static const size_t ambix[] = {0, 3, 1, 2}, fuma[] = {0, 2, 3, 1};
    memset(array->remainder, 0, array->channels * array->harmonics * ARRAY_BINS * sizeof *array->remainder);
    for (size_t i = 0; i < array->channels; i++) {
        const float gain = i == 0 && is_fuma ? sqrtf(0.5F) : 1;
        for (size_t k = 0; k < ARRAY_BINS; k++) {
            array_remainder(array, i, is_fuma ? fuma[i] : ambix[i])[k] = gain;
            for (size_t j = 0; j <= i; j++)
                array_diffuse(array, i, j)[k] = i != j ? 0 : gain * gain / (i ? 3.F : 1.F);
        }
    }
}

/* A device without a name is known only by its capsules' places. It may have more channels, and has no front. */
static struct model *assumed_model(const struct array_preset *device, struct geometry geometry, const uint32_t *slots,
                                   struct error *err)
{
    geometry_centre(&geometry);
    bool is_flat = true;
    for (size_t m = 0; m < geometry.channels; m++)
        is_flat &= fabsf(geometry.place_m[m][2]) < FLAT_SHARE * geometry_span_m(&geometry);
    for (size_t m = 0; is_flat && m < geometry.channels; m++)
        geometry.place_m[m][2] = 0;

    struct pool pool = {0};
    struct array_model array;
    if (!array_model_create(&pool, &geometry, device->kind != CAPSULES_OMNIDIRECTIONAL, &array, err))
        return NULL;
    array.header->traits =
        ARRAY_KNOWS_UP | (device->may_rotate ? ARRAY_MAY_ROTATE : 0) | (device->name ? 0 : ARRAY_ANY_DEVICE);
    array.header->playback_slot = device->playback_slot;
    memcpy(array.header->slot, slots, array.channels * sizeof *slots);
    for (size_t sector = 0; sector < ARRAY_SECTORS; sector++)
        array.header->sectors[sector].error_deg = NAN;
    if (device->kind != CAPSULES_OMNIDIRECTIONAL)
        make_ambisonic(&array, device->kind == CAPSULES_FUMA);
    if (device->name)
        array_face(&array, 0);

    struct model_cue cue = {ARRAY_CUE_NAME, .part = array.part};
    snprintf(cue.note, sizeof cue.note, "%s", device->title);
    struct model *model = uncalibrated_model(&cue, (struct channel_layout){device->channels, array_slots(&array)}, err);
    pool_release(&pool);
    return model;
}

struct model *preset_model(const struct array_preset *preset, struct error *err)
{
    struct geometry geometry = {.channels = (uint32_t)preset->capsules};
    uint32_t slots[PRESET_MOST_CAPSULES];
    for (uint32_t m = 0; m < geometry.channels; m++) {
        slots[m] = (uint32_t)preset->first_slot + m;
        for (size_t axis = 0; axis < 2; axis++)
            geometry.place_m[m][axis] = preset->place_mm[m][axis] / 1000;
    }
    return assumed_model(preset, geometry, slots, err);
}

struct model *geometry_model(struct geometry geometry, const uint32_t *slots, struct error *err)
{
    const struct array_preset device = {
        .title = "An array of typed places", .channels = (int)slots[geometry.channels - 1] + 1, .playback_slot = -1};
    return assumed_model(&device, geometry, slots, err);
}
