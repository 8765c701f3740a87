#include "core/array/search.h"

#include "core/angle.h"

enum { LEVEL_POINTS = 72, FINE_LEVEL_POINTS = 60, RINGS_EACH_WAY = 6, MOST_CLIMBS = 6, MOST_STARTS = 5 };
enum { GROUP_BINS = 8, GROUP_PACKS = GROUP_BINS / PACK }; /* that the scan takes or leaves together */

#define HIGHEST_RING_DEG 78.0
#define LONGEST_STEP 0.15 /* of the climb, about in radians */
#define SETTLED_STEP 0.015
#define LONGEST_VECTOR 1.6 /* round a sphere, sound seems half as slow again */
#define LEAST_SOFTENING 0.25
#define DAMPING 1e-3         /* of the whole curvature, so that what cannot be heard stays as it is */
#define RESOLVED_SPAN_M 0.18 /* of the widest array whose peaks the grid cannot miss */
#define PLAIN_LIKENESS 0.75
#define GRID_CLARITY 0.85F /* lower than the steering's, since a source lies between the points */
#define SHALLOW_NOTCH 0.3F /* which the scan can do without */
#define FAINT_WEIGHT 0.3F
#define RIVAL_COSINE 0.8F

/* Rings of equal elevation. A small array's peaks are broad, and those of one that is wide and tall are as narrow in
 * elevation as in azimuth.
 *
 * A body does not make the two sides of a line alike, so a match on the side that was never calibrated could not be
 * taken for its mirror image. That side is left out. */
static void lay_grid(struct array_search *search, double width)
{
    const struct array_model *model = search->steering->model;
    const bool is_flat = array_model_is_flat(model);
    const bool has_sides = geometry_is_line(&model->header->geometry, &(double){0}) && !array_model_is_bare(model);
    const bool is_fine = width > 1 && !is_flat;
    const int rings = is_fine ? 2 * RINGS_EACH_WAY : RINGS_EACH_WAY;
    const double level_points = is_fine ? FINE_LEVEL_POINTS : LEVEL_POINTS * fmin(fmax(width, 0.5), 1);
    for (int ring = is_flat ? 0 : -rings; ring <= rings; ring++) {
        const double elevation_deg = ring * HIGHEST_RING_DEG / rings;
        const long points = lround(level_points * cos(elevation_deg * RAD_PER_DEG));
        if (is_flat && ring == 1) /* which it hears as it does the level one */
            continue;
        for (long point = 0; point < points; point++) {
            const double azimuth_deg = 360.0 * (double)point / (double)points;
            if (!search->count || !has_sides || isfinite(array_sector_at(model, azimuth_deg).sigma_deg))
                direction_vector(azimuth_deg, elevation_deg, search->s[search->count++]);
        }
    }
}

bool array_search_create(struct pool *pool, const struct steering *steering, struct array_search *search,
                         struct error *err)
{
    const double width = geometry_span_m(&steering->model->header->geometry) / RESOLVED_SPAN_M;
    *search = (struct array_search){steering, .starts = 1 + (size_t)fmin(width * width, MOST_STARTS - 1)};
    lay_grid(search, width);
    search->responses = POOL_NEW(pool, cpack, ARRAY_PACKS * search->count * steering->model->channels);
    if (!pool_ok(pool, err))
        return false;
    array_search_renew(search);
    return true;
}

void array_search_renew(struct array_search *search)
{
    const size_t channels = search->steering->channels;
    for (size_t point = 0; point < search->count; point++) {
        cpack response[ARRAY_PACKS * ARRAY_MOST_CHANNELS];
        steering_whitened(search->steering, &(struct notch){0}, search->s[point], response, NULL);
        for (size_t p = 0; p < ARRAY_PACKS; p++)
            memcpy(search->responses + (p * search->count + point) * channels, response + p * channels,
                   channels * sizeof(cpack));
    }
}

/* Over the group of bins that a pack lies in. The groups are the same on every machine, and so are the answers. */
PACKED float group_sum(const pack *values, size_t p)
{
    float sum = 0;
    for (size_t i = 0; i < GROUP_PACKS; i++)
        sum += pack_sum(values[p - p % GROUP_PACKS + i]);
    return sum;
}

/* The score of a bin is its odds to the power 1 / channels: as robust as the evidence, and without a logarithm. */
VECTORISED static void scan(const struct array_search *search, const struct snapshot *snapshot, float *scores)
{
    const size_t channels = search->steering->channels;
    pack sums[SEARCH_MOST_POINTS];
    memset(sums, 0, search->count * sizeof *sums);
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        if (group_sum(snapshot->weight, p) < FAINT_WEIGHT)
            continue;
        const cpack *x = snapshot->x + p * channels, *a = search->responses + p * search->count * channels;
        const pack depth = snapshot->notch.depth[p], lost = depth * (2 - depth);
        if (!snapshot->notch.pattern || group_sum(snapshot->notch.depth, p) < GROUP_BINS * SHALLOW_NOTCH) {
            for (size_t point = 0; point < search->count; point++, a += channels)
                sums[point] += snapshot->weight[p] / (1 - GRID_CLARITY * cpack_power(cpack_dot(a, x, channels)));
            continue;
        }
        const cpack *pattern = snapshot->notch.pattern + p * channels;
        cpack twice[ARRAY_MOST_CHANNELS]; /* notched, so that the responses need not be */
        memcpy(twice, x, channels * sizeof *x);
        notch_apply(pattern, depth, channels, twice);
        for (size_t point = 0; point < search->count; point++, a += channels) {
            const pack left = 1 - lost * cpack_power(cpack_dot(a, pattern, channels));
            sums[point] +=
                snapshot->weight[p] * left / (left - GRID_CLARITY * cpack_power(cpack_dot(a, twice, channels)));
        }
    }
    for (size_t point = 0; point < search->count; point++)
        scores[point] = pack_sum(sums[point]);
}

PACKED pack odds_of(pack likeness, float clarity, size_t channels)
{
    const pack unlike = 1 - clarity * likeness;
    pack power = unlike;
    for (size_t m = 1; m < channels; m++)
        power *= unlike;
    return (1 - clarity) / power;
}

/* The evidence near a direction. With f(L) = ln(1 + odds(L)) and L = |a' x|^2, the gradient is f' dL and the curvature
 * f' (2 L |da|^2 - 2 |da' x|^2) - f'' dL^2. Its first term is the steepest that it can be, and the others soften it. */
struct slope {
    struct array_match match;
    double gradient[3], softening[3][3];
};

VECTORISED static void find_slope(const struct steering *steering, const struct snapshot *snapshot, const float s[3],
                                  struct slope *slope)
{
    const size_t channels = steering->channels, stride = ARRAY_PACKS * channels;
    cpack response[ARRAY_PACKS * ARRAY_MOST_CHANNELS], tangents[3 * ARRAY_PACKS * ARRAY_MOST_CHANNELS];
    pack evidence = {0}, weight = {0}, explained = {0}, pull = {0}, gradient[3] = {0}, like = {0};
    const float clarity = steering->clarity;
    pack steepest[3][3] = {0}, softening[3][3] = {0};
    struct array_match *match = &slope->match;
    *match = (struct array_match){.s = {s[0], s[1], s[2]}};
    steering_whitened(steering, &snapshot->notch, s, response, tangents);
    for (size_t p = 0; p < ARRAY_PACKS; p++) {
        const cpack *x = snapshot->x + p * channels, *tangent = tangents + p * channels;
        const cpack along = cpack_dot(response + p * channels, x, channels);
        const pack likeness = cpack_power(along), odds = odds_of(likeness, clarity, channels);
        const pack rate = clarity / (1 - clarity * likeness);
        const pack own = match->own[p] = odds / (1 + odds);
        const pack first = snapshot->weight[p] * own * (float)channels * rate;
        const pack second = first * rate * (1 + (float)channels * (1 - own));
        evidence += snapshot->weight[p] * pack_log((1 + odds) / 2);
        weight += snapshot->weight[p];
        explained += snapshot->weight[p] * own;
        like += snapshot->weight[p] * likeness;
        pull += 2 * first * likeness;
        cpack across[3];
        pack change[3];
        for (size_t i = 0; i < 3; i++) {
            across[i] = cpack_dot(tangent + i * stride, x, channels);
            change[i] = 2 * (along.re * across[i].re + along.im * across[i].im);
            gradient[i] += first * change[i];
            for (size_t j = 0; j <= i; j++) {
                steepest[i][j] +=
                    2 * first * likeness * cpack_dot(tangent + i * stride, tangent + j * stride, channels).re;
                softening[i][j] += 2 * first * (across[i].re * across[j].re + across[i].im * across[j].im) +
                                   second * change[i] * change[j];
            }
        }
    }
    match->evidence = pack_sum(evidence);
    match->weight = pack_sum(weight);
    match->explained = pack_sum(explained);
    match->pull = pack_sum(pull);
    match->likeness = pack_sum(like) / (pack_sum(weight) + PACK_TINY);
    for (size_t i = 0; i < 3; i++) {
        slope->gradient[i] = pack_sum(gradient[i]);
        for (size_t j = 0; j <= i; j++) {
            match->information[i][j] = match->information[j][i] = pack_sum(steepest[i][j]);
            slope->softening[i][j] = slope->softening[j][i] = pack_sum(softening[i][j]);
        }
    }
}

/* Solves with the steepest curvature, by Cramer's rule, and then lengthens the step as far as the softening allows. */
static void newton_step(const struct slope *slope, double step[3])
{
    const double(*steepest)[3] = slope->match.information;
    const double damping = DAMPING * (steepest[0][0] + steepest[1][1] + steepest[2][2]) + 1e-9;
    double a[3][3], cofactors[3][3];
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            a[i][j] = steepest[i][j] + (i == j) * damping;
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++)
            cofactors[i][j] = a[(i + 1) % 3][(j + 1) % 3] * a[(i + 2) % 3][(j + 2) % 3] -
                              a[(i + 1) % 3][(j + 2) % 3] * a[(i + 2) % 3][(j + 1) % 3];
    const double determinant = a[0][0] * cofactors[0][0] + a[0][1] * cofactors[0][1] + a[0][2] * cofactors[0][2];
    double steep = 1e-30, soft = 0;
    for (size_t i = 0; i < 3; i++) {
        step[i] = 0;
        for (size_t j = 0; j < 3; j++)
            step[i] += cofactors[i][j] * slope->gradient[j] / determinant;
    }
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 3; j++) {
            steep += step[i] * a[i][j] * step[j];
            soft += step[i] * slope->softening[i][j] * step[j];
        }
    for (size_t i = 0; i < 3; i++)
        step[i] /= fmax(1 - soft / steep, LEAST_SOFTENING);
}

struct array_match array_search_climb(const struct steering *steering, const struct snapshot *snapshot,
                                      const float start[3])
{
    struct slope best, tried;
    double reach = 1;
    find_slope(steering, snapshot, start, &best);
    for (size_t climb = 0; climb < MOST_CLIMBS; climb++) {
        double step[3];
        float next[3];
        newton_step(&best, step);
        const double length = sqrt(step[0] * step[0] + step[1] * step[1] + step[2] * step[2]);
        for (size_t i = 0; i < 3; i++)
            next[i] = best.match.s[i] + (float)(step[i] * reach / fmax(length / LONGEST_STEP, 1));
        if (vector_dot(next, next, 3) > LONGEST_VECTOR * LONGEST_VECTOR)
            break;
        if (reach * length < SETTLED_STEP) {
            memcpy(best.match.s, next, sizeof next);
            break;
        }
        find_slope(steering, snapshot, next, &tried);
        if (tried.match.evidence > best.match.evidence)
            best = tried;
        else
            reach /= 3;
    }
    return best.match;
}

/* A wide array's peaks are narrower than the grid, so a side lobe may score better than the points round the best. */
struct array_match array_search_find(const struct array_search *search, const struct snapshot *snapshot)
{
    float scores[SEARCH_MOST_POINTS], rival = 0;
    scan(search, snapshot, scores);
    size_t start = vector_largest(scores, search->count);
    const float top = scores[start], mean = vector_sum(scores, search->count) / (float)search->count;
    for (size_t point = 0; point < search->count; point++)
        if (vector_dot(search->s[point], search->s[start], 3) < RIVAL_COSINE)
            rival = larger(scores[point], rival);

    struct array_match best = array_search_climb(search->steering, snapshot, search->s[start]);
    for (size_t tried = 1; tried < search->starts && best.likeness < PLAIN_LIKENESS; tried++) {
        scores[start] = 0;
        start = vector_largest(scores, search->count);
        const struct array_match match = array_search_climb(search->steering, snapshot, search->s[start]);
        best = match.evidence > best.evidence ? match : best;
    }
    best.contrast = (top - mean) / best.weight;
    best.margin = (top - rival) / (top - mean + 1e-9);
    return best;
}
