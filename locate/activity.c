#include "locate/activity.h"

#include "core/vector.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Pitch is sought at 4 kHz, in two moments of sound, from 400 Hz down to 70. */
    DECIMATION = 4,
    PITCH_FRAMES = CUE_MOMENT_FRAMES / DECIMATION,
    PITCH_WINDOW = 2 * PITCH_FRAMES,
    SHORTEST_PERIOD = 10,
    LONGEST_PERIOD = 57,

    FLOOR_MOMENTS = 125, /* the floor is judged from at least 2 s */
    LAG_MOMENTS = 3,     /* 48 ms, in which a click dies away and a vowel does not */
    TAIL_MOMENTS = 6,    /* in which what follows a click is its reverberation */
    FILTER_TAPS = 5,
};

/* The thresholds below were set by hand, on speech, typing, knocks and fans in simulated and measured rooms.
 * The floor is this quantile of the moments' power, and noise seldom exceeds this many times it. */
static const float FLOOR_QUANTILE = 0.2F, FLOOR_HEADROOM = 2.8F;

/* A moment is voiced if what rises above the floor correlates well with itself a period earlier, had begun a lag ago,
 * and holds up, in all bands, against the loudest moment in the tail before it. It is sudden if it is gone a lag later.
 */
static const float PITCH_CORRELATION = 0.6F, BEGUN = 0.12F, HELD = 0.55F, GONE = 0.35F;

/* The least shares that make a sound changing, that speech, and otherwise transient. */
static const double CHANGING_SHARE = 0.1, VOICED_SHARE = 0.07, SUDDEN_SHARE = 0.25;
static const double VOICED_PER_SUDDEN = 0.45; /* more than a second blow on a ringing plate gives */

struct moment {
    float power;       /* without DC */
    float voice_power; /* between about 250 and 1000 Hz, where speech stands out from rumble and from hiss */
    float periodicity; /* NaN until it is asked for */
    float voice[PITCH_FRAMES];
};

struct activity {
    float pending[CUE_MOMENT_FRAMES];
    size_t pending_frames;
    float sums[FILTER_TAPS - 1 + PITCH_FRAMES]; /* the decimated sound of a moment, after the end of the one before */
    size_t count;                               /* of moments since the restart */
    double summed_power;
    struct moment ring[ACTIVITY_MOMENTS];
};

struct activity *activity_create(struct error *err)
{
    return NEW(struct activity, 1, err);
}

void activity_destroy(struct activity *activity)
{
    free(activity);
}

void activity_restart(struct activity *activity)
{
    activity->pending_frames = activity->count = 0;
    activity->summed_power = 0;
}

VECTORISED static void add_moment(struct activity *activity, const float *samples)
{
    struct moment *moment = &activity->ring[activity->count % ACTIVITY_MOMENTS];
    const float mean = vector_sum(samples, CUE_MOMENT_FRAMES) / CUE_MOMENT_FRAMES;
    float centred[CUE_MOMENT_FRAMES], *sums = activity->sums + FILTER_TAPS - 1;
    for (size_t n = 0; n < CUE_MOMENT_FRAMES; n++)
        centred[n] = samples[n] - mean;
    for (size_t n = 0; n < FILTER_TAPS - 1; n++)
        activity->sums[n] = activity->count ? activity->sums[PITCH_FRAMES + n] : DECIMATION * mean;
    for (size_t n = 0; n < PITCH_FRAMES; n++)
        sums[n] = samples[DECIMATION * n] + samples[DECIMATION * n + 1] + samples[DECIMATION * n + 2] +
                  samples[DECIMATION * n + 3];
    for (int n = 0; n < PITCH_FRAMES; n++) /* a band-pass */
        moment->voice[n] = sums[n] - sums[n - 4] + 2 * (sums[n - 1] - sums[n - 3]);
    activity->count++;
    moment->power = vector_dot(centred, centred, CUE_MOMENT_FRAMES) / CUE_MOMENT_FRAMES;
    moment->voice_power = vector_dot(moment->voice, moment->voice, PITCH_FRAMES) / PITCH_FRAMES;
    moment->periodicity = NAN;
    activity->summed_power += moment->power;
}

void activity_feed(struct activity *activity, const float *samples, size_t frames)
{
    for (size_t at = 0, count; at < frames; at += count) {
        count = MIN(frames - at, CUE_MOMENT_FRAMES - activity->pending_frames);
        memcpy(activity->pending + activity->pending_frames, samples + at, count * sizeof *samples);
        activity->pending_frames = (activity->pending_frames + count) % CUE_MOMENT_FRAMES;
        if (!activity->pending_frames)
            add_moment(activity, activity->pending);
    }
}

size_t activity_moments(const struct activity *activity, double span_s)
{
    return (size_t)fmin(round(span_s * CUE_RATE_HZ / CUE_MOMENT_FRAMES),
                        (double)MIN(activity->count, ACTIVITY_MOMENTS));
}

/* The newest moment has age 0. */
static size_t slot(const struct activity *activity, size_t age)
{
    return (activity->count - 1 - age) % ACTIVITY_MOMENTS;
}

double activity_level_dbfs(const struct activity *activity, double span_s)
{
    const size_t count = isinf(span_s) ? activity->count : activity_moments(activity, span_s);
    double power = isinf(span_s) ? activity->summed_power : 0;
    for (size_t age = 0; !isinf(span_s) && age < count; age++)
        power += activity->ring[slot(activity, age)].power;
    return 10 * log10(fmax(power / (double)MAX(count, 1), 1e-20));
}

/* The highest correlation between a moment and the one before it, and the sound one pitch period earlier. */
VECTORISED static float measure_periodicity(const struct activity *activity, size_t age)
{
    float voice[3 * PITCH_FRAMES], best = 0;
    for (size_t i = 0; i < 3; i++)
        memcpy(voice + i * PITCH_FRAMES, activity->ring[slot(activity, age + 2 - i)].voice,
               sizeof(float[PITCH_FRAMES]));
    const float *window = voice + PITCH_FRAMES, power = vector_dot(window, window, PITCH_WINDOW);
    for (const float *earlier = window - LONGEST_PERIOD; earlier <= window - SHORTEST_PERIOD; earlier++)
        best = larger(
            2 * vector_dot(window, earlier, PITCH_WINDOW) / (power + vector_dot(earlier, earlier, PITCH_WINDOW)), best);
    return best;
}

static float periodicity(struct activity *activity, size_t age)
{
    struct moment *moment = &activity->ring[slot(activity, age)];
    if (isnan(moment->periodicity))
        moment->periodicity = measure_periodicity(activity, age);
    return moment->periodicity;
}

static float voice_power(const struct activity *activity, size_t age)
{
    return activity->ring[slot(activity, age)].voice_power;
}

/* The quantile is found by bisection, since sorting may allocate. */
static float floor_power(const struct activity *activity, size_t count)
{
    float powers[ACTIVITY_MOMENTS], low = 1e-18F, high = 1e12F;
    for (size_t age = 0; age < count; age++)
        powers[age] = voice_power(activity, age);
    while (high > 1.02F * low) {
        const float middle = sqrtf(low) * sqrtf(high);
        int below = 0;
        for (size_t age = 0; age < count; age++)
            below += powers[age] <= middle;
        *((float)below >= FLOOR_QUANTILE * (float)count ? &high : &low) = middle;
    }
    return high;
}

static bool is_voiced(struct activity *activity, size_t age, float floor)
{
    const float power = voice_power(activity, age), above = power - floor;
    float most = 0, most_in_all_bands = 0;
    for (size_t back = 1; back <= TAIL_MOMENTS; back++) {
        most = larger(voice_power(activity, age + back) - floor, most);
        most_in_all_bands = larger(activity->ring[slot(activity, age + back)].power, most_in_all_bands);
    }
    return activity->ring[slot(activity, age)].power >= HELD * most_in_all_bands &&
           voice_power(activity, age + LAG_MOMENTS) - floor >= BEGUN * above && above >= HELD * most &&
           periodicity(activity, age) >= PITCH_CORRELATION * above / power;
}

struct tally activity_tally(struct activity *activity, double span_s, const float *shares)
{
    const size_t count = activity_moments(activity, span_s), remembered = activity_moments(activity, INFINITY);
    const float floor = floor_power(activity, MIN(MAX(count, FLOOR_MOMENTS), remembered));
    struct tally tally = {0};
    for (size_t age = 0; age < count; age++) {
        const float power = voice_power(activity, age), share = shares ? smaller(shares[count - 1 - age], 1) : 1;
        if (!(power > FLOOR_HEADROOM * floor)) {
            tally.total += power;
            continue;
        }
        const double changing = share * (power - floor);
        tally.total += floor + changing;
        tally.changing += changing;
        if (age >= LAG_MOMENTS && voice_power(activity, age - LAG_MOMENTS) - floor < GONE * (power - floor))
            tally.sudden += changing;
        if (age + TAIL_MOMENTS < remembered && is_voiced(activity, age, floor))
            tally.voiced += changing;
    }
    return tally;
}

void tally_add(struct tally *tally, double keep, struct tally more)
{
    *tally = (struct tally){keep * tally->total + more.total, keep * tally->changing + more.changing,
                            keep * tally->voiced + more.voiced, keep * tally->sudden + more.sudden};
}

enum source_kind tally_kind(struct tally tally, enum component component)
{
    const bool changes = tally.changing > CHANGING_SHARE * tally.total, rises = component == COMPONENT_CHANGING;
    if ((changes || rises) && tally.voiced > VOICED_SHARE * tally.changing)
        return KIND_SPEECH;
    return rises || (changes && tally.sudden >= SUDDEN_SHARE * tally.changing) ? KIND_TRANSIENT : KIND_STEADY;
}

bool tally_is_clatter(struct tally tally)
{
    return tally_kind(tally, COMPONENT_WHOLE) == KIND_TRANSIENT && tally.voiced < VOICED_SHARE / 4 * tally.changing;
}

bool tally_is_plain_speech(struct tally tally)
{
    return tally_kind(tally, COMPONENT_WHOLE) == KIND_SPEECH && tally.voiced >= VOICED_PER_SUDDEN * tally.sudden;
}
