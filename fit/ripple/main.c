/* Prints core/ripple/constants.h. The strength of mirror images is measured. The other numbers climb from a first guess
 * to the smallest sigmas that are honest for simulated sounds.
 *
 * Usage: fit-ripple FOLDER SPEECH   with an empty scratch folder, and some seconds of speech at 16 kHz */
#include "core/angle.h"
#include "core/quantile.h"
#include "core/ripple/search.h"
#include "fit/ripple/variables.h"
#include "sim/simulated_sweep.h"
#include "sound/sound_file.h"
#include "train/train.h"

#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

/* A simulated room with its sweep, the ripple cue's model of it, and sounds to ask about. Any failure ends the program.
 */

enum { TRIAL_ROOM_MOST_SOUNDS = 1000 };

struct trial_sound {
    double azimuth_deg;
    size_t batch; /* counts the calls that added sounds to the room */
    struct spectrum spectrum;
    struct observation observation;
    struct match match, rival;
};

struct trial_room {
    struct simulated_rig_config config;
    struct simulated_plan plan;
    struct store *store;
    struct model *model;
    struct ripple_model ripple;
    struct trial_sound *sounds;
    size_t count, batches;
};

static struct pool pool;
static struct error error;

static void require(bool done)
{
    if (!done)
        errx(1, "%s", error.message);
}

/* Records the sweep into a new store in a scratch folder. */
static struct trial_room *trial_room_create(const char *folder, struct simulated_rig_config config,
                                            struct simulated_plan plan)
{
    static unsigned stores;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u.db", folder, stores++);
    struct trial_room *room = NEW(struct trial_room, 1, &error);
    struct simulated_rig *rig = simulated_rig_create(&config, &error);
    require(room && rig);
    *room = (struct trial_room){config, plan, store_open(path, STORE_CREATE, &error),
                                .sounds = NEW(struct trial_sound, TRIAL_ROOM_MOST_SOUNDS, &error)};
    require(room->store && room->sounds && simulated_sweep(rig, room->store, plan, NULL, &error));
    simulated_rig_destroy(rig);
    return room;
}

/* Adds a rumble, which falls by 6 dB an octave from 270 Hz. */
static void add_fan(struct simulated_rig *rig, float gain, float *heard, size_t frames)
{
    static float fan[2 * CUE_RATE_HZ];
    simulated_rig_put(rig, 0, (struct spot){200, 2.3, -0.7});
    simulated_rig_record(rig, NULL, fan, frames);
    for (size_t n = 1; n < frames; n++)
        fan[n] += 0.9F * fan[n - 1];
    vector_add(heard, gain * sqrtf(vector_dot(heard, heard, frames) / vector_dot(fan, fan, frames)), fan, frames);
}

/* Adds sounds from random azimuths within the sweep, on a rig that may differ from the room's own. They are a second
 * of white noise and two of the speech in turn. A fan in a corner is fan_gain times as loud as they are. */
static void trial_room_add_sounds(struct trial_room *room, struct simulated_rig_config config, struct sound speech,
                                  float fan_gain, size_t count)
{
    struct random random = {config.noise_seed += room->count + 1};
    struct simulated_rig *rig = simulated_rig_create(&config, &error);
    struct analyser analyser = analyser_new(&pool);
    require(rig && pool_ok(&pool, &error));
    for (size_t i = 0; i < count && room->count < TRIAL_ROOM_MOST_SOUNDS; i++) {
        static float heard[2 * CUE_RATE_HZ];
        struct spectrum_sum sum = {0};
        struct trial_sound *sound = &room->sounds[room->count];
        const size_t frames = (1 + i % 2) * CUE_RATE_HZ;
        const size_t start = (size_t)random_uniform(&random, 0, (double)(speech.frames - frames - rig->taps));
        sound->batch = room->batches;
        sound->azimuth_deg = random_uniform(&random, 0, room->plan.step_deg * (room->plan.angles - 1));
        simulated_rig_place(rig, sound->azimuth_deg);
        simulated_rig_record(rig, i % 2 ? speech.samples + start : NULL, heard, frames);
        if (fan_gain > 0)
            add_fan(rig, fan_gain, heard, frames);
        analyser_add_sound(&analyser, heard, frames, &sum);
        room->count += spectrum_from_sum(&sum, EMPHASIS_LOUD, &sound->spectrum);
    }
    room->batches++;
    simulated_rig_destroy(rig);
}

/* Trains, and finds each sound's match and its rival. */
static void trial_room_solve(struct trial_room *room)
{
    model_destroy(room->model);
    room->model = train(room->store, NULL, NULL, &(struct training_set){0}, &error);
    require(room->model && ripple_model_open(model_part(room->model, "ripple"), &room->ripple, &error));
    struct search *search = search_new(&pool, &room->ripple);
    require(pool_ok(&pool, &error));
    for (struct trial_sound *sound = room->sounds; sound < room->sounds + room->count; sound++) {
        struct matches matches;
        observation_start(&sound->observation, &room->ripple, &sound->spectrum, cue_bandwidth_hz(CUE_RATE_HZ), 0);
        search_everywhere(search, &sound->observation, STRETCH_NEAR, &matches);
        sound->match = matches.each[0];
        sound->rival = search_rival(search, &sound->observation, sound->match.likeliest_class);
    }
}

double RIPPLE_MIRROR_SHARE = 0.035, RIPPLE_SHORT_ARM_DEG_HZ = 8000;
double RIPPLE_WIDENING = 1.2;
double RIPPLE_DISPLACEMENT_ERROR = 0.9, RIPPLE_USUAL_DISPLACEMENT_STEPS = 0.2, RIPPLE_POOR_FIT = 0.2,
       RIPPLE_STALE_BAND_HZ = 1000;
double RIPPLE_USUAL_FADE = 0.1, RIPPLE_FADE_RANGE = 0.12, RIPPLE_FADE_BAND_HZ = 1800;

struct constant {
    const char *name;
    double *value;
    const char *meaning;
};

#define CONSTANT(name, meaning)                                                                                        \
    {                                                                                                                  \
#name, &(name), meaning                                                                                        \
    }

static const struct constant OF_IMAGES[] = {
    CONSTANT(RIPPLE_MIRROR_SHARE,
             "The scale at which the strengths of mirror images fall off, as a share of a true match's."),
    CONSTANT(RIPPLE_SHORT_ARM_DEG_HZ,
             "On an arm so short that its coherence is wider than this, that scale grows in proportion."),
};

static const struct constant OF_TRAINING[] = {
    CONSTANT(RIPPLE_WIDENING, "Of the fitted coherence. Too narrow a one pulls answers towards the clouds."),
};

static const struct constant OF_BIAS[] = {
    CONSTANT(RIPPLE_DISPLACEMENT_ERROR, "A source off the circle is misplaced along it by this share of the distance."),
    CONSTANT(RIPPLE_USUAL_DISPLACEMENT_STEPS,
             "One on the circle reads as this far off, since a class is only a guess."),
    CONSTANT(RIPPLE_POOR_FIT, "A fit under this may be of a room that has changed in ways that no band shows."),
    CONSTANT(RIPPLE_STALE_BAND_HZ, "As it falls to nothing, sigma grows to the width of this band's coherence."),
    CONSTANT(RIPPLE_USUAL_FADE, "The share by which late echoes may fit worse than early ones for no reason."),
    CONSTANT(RIPPLE_FADE_RANGE, "With this much more, the microphone has plainly moved."),
    CONSTANT(RIPPLE_FADE_BAND_HZ, "The source may then be off by the width of this band's coherence."),
};

enum {
    FIRST_SEED = 21,
    MOST_ROOMS = 16,
    MOST_BATCHES = 16,
    CIRCLES = 6,
    SHORT_ARMS = 3,
    CLEAN_SOUNDS = 200,
    CHANGED_SOUNDS = 30
};

static const double TAIL = 0.03;        /* the share of mirror images whose strength gives their scale */
static const double LEAST_GAIN = 0.003; /* nats a sound; a smaller gain is chance */

static const float FAN_GAIN = 0.7F;
static const double ALLOWED_MISSES = 0.05, MISS_COST = 20;
static const double CLIMB_FACTOR = 1.2;
static const double WIDENING_STEP = 0.05, WIDENING_TOLERANCE = 1.03;
enum { WIDENINGS = 9 };

static const char *folder;
static struct sound speech;

struct rooms {
    struct trial_room *each[MOST_ROOMS];
    size_t count;
};

static struct trial_room *add_room(struct rooms *rooms, double radius_m, int step_deg, int angles, bool exact)
{
    static uint64_t seed = FIRST_SEED;
    struct simulated_rig_config config = simulated_rig_defaults(seed++, CUE_RATE_HZ);
    config.radius_m = radius_m;
    if (exact)
        config.angle_error_deg = config.position_error_m = 0;
    return rooms->each[rooms->count++] =
               trial_room_create(folder, config, (struct simulated_plan){step_deg, angles, 4, CUE_RATE_HZ});
}

static void add_changed_sounds(struct trial_room *room)
{
    static const double shifts_m[] = {0.02, 0.05, 0.1};
    for (size_t i = 0; i < 4 * COUNT_OF(shifts_m); i++) {
        struct simulated_rig_config config = room->config;
        double *lengths_m[] = {&config.radius_m, &config.height_m, &config.mic_offset_m[0], &config.mic_offset_m[1]};
        *lengths_m[i % 4] += shifts_m[i / 4];
        trial_room_add_sounds(room, config, speech, 0, CHANGED_SOUNDS);
    }
}

static double mirror_share(const struct rooms *rooms)
{
    static double shares[MOST_ROOMS * CLEAN_SOUNDS];
    size_t count = 0;
    for (size_t r = 0; r < rooms->count; r++) {
        const struct trial_sound *sounds = rooms->each[r]->sounds;
        double cloud_nats = 0;
        for (size_t i = 0; i < CLEAN_SOUNDS; i += 2) /* the noises */
            cloud_nats = fmax(cloud_nats, sounds[i].match.expected);
        for (size_t i = 0; i < CLEAN_SOUNDS; i += 2)
            shares[count++] = match_strength(&sounds[i].rival) / sqrt(cloud_nats);
    }
    return quantile(shares, count, 1 - TAIL) / -log(TAIL);
}

/* NaN if the sound gets no answer. */
static double answered_sigma_deg(const struct ripple_model *model, struct trial_sound *sound)
{
    struct match *match = &sound->match;
    match->displacement_deg = displacement_deg(&sound->observation, match->likeliest_class);
    const double sigma_deg = hypot(match_noise_deg(model, match), match_bias_deg(model, match));
    return match_is_credible(model, match) && sigma_deg <= match_most_sigma_deg(match->about.step_deg) ? sigma_deg
                                                                                                       : NAN;
}

/* The mean logarithm of sigma, with the largest for no answer, plus the answers of each kind of sound that are past two
 * sigma and more than it is allowed. */
static double mean_loss(const struct rooms *rooms)
{
    size_t count = 0;
    double sum = 0, misses[MOST_BATCHES] = {0};
    for (size_t r = 0; r < rooms->count; r++) {
        struct trial_room *room = rooms->each[r];
        for (struct trial_sound *sound = room->sounds; sound < room->sounds + room->count; sound++, count++) {
            const double sigma_deg = answered_sigma_deg(&room->ripple, sound);
            sum += log(fmin(sigma_deg, match_most_sigma_deg(sound->match.about.step_deg)));
            if (!isnan(sigma_deg))
                misses[sound->batch] +=
                    (fabs(angle_turn(sound->azimuth_deg, sound->match.azimuth_deg)) > 2 * sigma_deg) - ALLOWED_MISSES;
        }
    }
    for (size_t batch = 0; batch < MOST_BATCHES; batch++)
        sum += MISS_COST * fmax(misses[batch], 0);
    return sum / (double)count;
}

static void climb(const struct rooms *rooms, const struct constant *constants, size_t count)
{
    double least = mean_loss(rooms);
    for (size_t at = 0, unmoved = 0; unmoved < count; at = (at + 1) % count) {
        const struct constant *constant = &constants[at];
        const double start = *constant->value, tried[] = {start * CLIMB_FACTOR, start / CLIMB_FACTOR};
        bool moved = false;
        for (size_t i = 0; i < COUNT_OF(tried) && !moved; i++) {
            *constant->value = tried[i];
            const double loss = mean_loss(rooms);
            moved = loss < least - LEAST_GAIN;
            least = moved ? loss : least;
        }
        *constant->value = moved ? *constant->value : start;
        unmoved = moved ? 0 : unmoved + 1;
    }
}

/* Trains again. An error counts as a quarter of a step at most. */
static double usual_error_steps(const struct rooms *rooms)
{
    size_t count = 0;
    double sum = 0;
    for (size_t r = 0; r < rooms->count; r++) {
        struct trial_room *room = rooms->each[r];
        trial_room_solve(room);
        for (const struct trial_sound *sound = room->sounds; sound < room->sounds + room->count; sound++, count++)
            sum += fmin(fabs(angle_turn(sound->azimuth_deg, sound->match.azimuth_deg)) / room->plan.step_deg, 0.25);
    }
    return sum / (double)count;
}

/* The least that is nearly as good as any, on arcs of few clouds and of many, from fine steps to coarse ones. */
static void fit_widening(void)
{
    static const int steps_deg[] = {1, 2, 3, 5}, angles[] = {5, 9, 17};
    struct rooms arcs = {0};
    for (size_t i = 0; i < COUNT_OF(steps_deg) * COUNT_OF(angles); i++) {
        struct trial_room *room = add_room(&arcs, i % 3 == i / 4 ? 1 : 2, steps_deg[i % 4], angles[i / 4], i % 3 > 0);
        trial_room_add_sounds(room, room->config, speech, 0, 2 * CHANGED_SOUNDS);
    }
    double errors[WIDENINGS], least = INFINITY;
    for (size_t i = 0; i < WIDENINGS; i++) {
        RIPPLE_WIDENING = 1 + WIDENING_STEP * (double)i;
        least = fmin(errors[i] = usual_error_steps(&arcs), least);
    }
    for (size_t i = WIDENINGS; i-- > 0;)
        if (errors[i] <= WIDENING_TOLERANCE * least)
            RIPPLE_WIDENING = 1 + WIDENING_STEP * (double)i;
}

static void solve_circles(struct rooms *rooms, size_t count, double radius_m, int step_deg)
{
    while (rooms->count < count) {
        struct trial_room *room = add_room(rooms, radius_m, step_deg, 360 / step_deg, false);
        trial_room_add_sounds(room, room->config, speech, 0, CLEAN_SOUNDS);
        if (radius_m == 2)
            trial_room_add_sounds(room, room->config, speech, FAN_GAIN, CLEAN_SOUNDS);
        if (radius_m == 2 && rooms->count % 2)
            add_changed_sounds(room);
        trial_room_solve(room);
    }
}

static void print(const struct constant *constants, size_t count)
{
    for (const struct constant *constant = constants; constant < constants + count; constant++)
        printf("/* %s */\n#define %s %.*g\n\n", constant->meaning, constant->name, *constant->value < 1000 ? 3 : 4,
               *constant->value);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "expected a scratch folder and a file of speech");
    require(sound_file_read(argv[2], 60, &speech, &error));
    folder = argv[1];
    vector_scale(speech.samples,
                 SIMULATED_RIG_LEVEL /
                     sqrtf(vector_dot(speech.samples, speech.samples, speech.frames) / (float)speech.frames),
                 speech.frames);
    fit_widening();
    struct rooms circles = {0}, short_arms = {0};
    solve_circles(&circles, CIRCLES, 2, 2);
    solve_circles(&short_arms, SHORT_ARMS, 0.5, 6);
    RIPPLE_MIRROR_SHARE = mirror_share(&circles);
    RIPPLE_SHORT_ARM_DEG_HZ =
        short_arms.each[0]->ripple.classes[0].coherent_deg_hz * RIPPLE_MIRROR_SHARE / mirror_share(&short_arms);
    climb(&circles, OF_BIAS, COUNT_OF(OF_BIAS));

    puts("/* Numbers that depend on what rooms and sounds are like. fit/ripple/ writes this, from simulated rooms. */\n"
         "#ifndef CORE_RIPPLE_CONSTANTS_H\n#define CORE_RIPPLE_CONSTANTS_H\n");
    print(OF_IMAGES, COUNT_OF(OF_IMAGES));
    print(OF_TRAINING, COUNT_OF(OF_TRAINING));
    print(OF_BIAS, COUNT_OF(OF_BIAS));
    puts("#endif");
    return 0;
}
