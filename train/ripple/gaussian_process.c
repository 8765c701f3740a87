#include "train/ripple/gaussian_process.h"

#include "core/angle.h"
#include "core/ripple/constants.h"
#include "core/ripple/model.h"

enum {
    N = GP_SITES,
    MOST_RUNS = 24, /* enough for six variances; so a large sweep takes no longer to fit */
    FEWEST_RUNS = 6,
    RUN_FEATURES = 160, /* a wide cell needs only so many runs that they have this many features between them */
    RIPPLE_ROUNDS = 30,
    OUTLINE_ROUNDS = 80, /* its variances end far from where they start */
    SLOWEST_PART = GP_SLOW_PARTS,
    OWN_PART = GP_PARTS - 1,
};

static const double slow_steps[GP_SLOW_PARTS] = {1.5, 4, 10, 30};

/* Where the fit starts. Parts that a coarse sweep cannot tell apart keep about these proportions. */
static const double first_shares[GP_PARTS] = {0.89, 0.025, 0.025, 0.025, 0.025, 0.01};

/* The prior deviation of the outline's local variances from its overall ones. */
static const double ROUGHNESS_OCTAVES = 2;

static const double SHORTEST_ARM_M = 0.25, LONGEST_ARM_M = 10;

/* The covariances of each part, and of the data, for one run of sites. Rows past its count are those of the identity.
 */
struct window_covariance {
    float parts[GP_PARTS][N * N];
    double noise[N], data[N][N];
    size_t count;
    float apart_deg[N * N];
};

static inline float matern(float apart)
{
    const float r = smaller(1.7320508F * apart, 60);
    return (1 + r) * quick_exp(-r);
}

/* Gauss-Jordan elimination in place, which a positive definite matrix needs no pivoting for. A fit does some hundred
 * thousand of these, and a call to LAPACK costs several times as much. Returns the log determinant. */
VECTORISED static double invert(double matrix[N][N])
{
    double determinant = 1;
    for (size_t k = 0; k < N; k++) {
        const double pivot = matrix[k][k];
        double row[N];
        determinant *= pivot;
        matrix[k][k] = 1;
        for (size_t j = 0; j < N; j++)
            row[j] = matrix[k][j] / pivot;
        for (size_t i = 0; i < N; i++) {
            const double factor = matrix[i][k];
            matrix[i][k] = 0;
            for (size_t j = 0; j < N; j++)
                matrix[i][j] -= factor * row[j];
        }
        memcpy(matrix[k], row, sizeof row);
    }
    return log(determinant);
}

static size_t run_of_sites(const struct sites *sites, long first, struct site *run)
{
    const size_t count = MIN(N, sites->count);
    first = sites->closed ? first : MIN(MAX(first, 0), (long)(sites->count - count));
    for (size_t i = 0; i < count; i++)
        run[i] = sites_at(sites, first + (long)i);
    return count;
}

VECTORISED static void shape_parts(const struct gaussian_process *gp, const float *restrict apart_deg, size_t count,
                                   float parts[restrict][N * N])
{
    for (size_t i = 0; i < count; i++)
        parts[0][i] = coherence(apart_deg[i] * (float)(1 / gp->coherent_deg));
    for (size_t p = 0; p < GP_SLOW_PARTS; p++)
        for (size_t i = 0; i < count; i++)
            parts[1 + p][i] = matern(apart_deg[i] * (float)(1 / gp->slow_deg[p]));
}

static void lay_out_block(const struct gaussian_process *gp, const struct site *run, size_t count,
                          struct window_covariance *block)
{
    block->count = count;
    for (size_t i = 0; i < N; i++) {
        block->noise[i] = i < count ? gp->noise / (double)run[i].takes : 1;
        for (size_t j = 0; j < N; j++) {
            const bool filled = i < count && j < count;
            block->apart_deg[i * N + j] = filled ? (float)fabs(run[i].azimuth_deg - run[j].azimuth_deg) : 1e9F;
            block->parts[OWN_PART][i * N + j] = filled && i == j ? 1 : 0;
        }
    }
    shape_parts(gp, block->apart_deg, N * N, block->parts);
}

VECTORISED static double invert_covariance(const struct gaussian_process *gp, const struct window_covariance *block,
                                           double inverse[N][N])
{
    float sum[N * N] = {0};
    for (size_t p = 0; p < GP_PARTS; p++)
        vector_add(sum, (float)gp->variances[p], block->parts[p], N * N);
    for (size_t i = 0; i < N * N; i++)
        ((double *)inverse)[i] = sum[i];
    for (size_t i = 0; i < N; i++)
        inverse[i][i] += block->noise[i] + 1e-4 * inverse[i][i]; /* covers the rounding of the parts */
    return invert(inverse);
}

static void observe(const struct gaussian_process *gp, const struct site *run, struct window_covariance *block)
{
    const struct cell cell = gp->cell;
    memset(block->data, 0, sizeof block->data);
    for (size_t i = 0; i < block->count; i++)
        for (size_t j = 0; j <= i; j++)
            block->data[i][j] = block->data[j][i] =
                vector_dot(run[i].mean + cell.first, run[j].mean + cell.first, cell.width) / (double)cell.width;
}

/* Evenly spread runs of sites. Returns their number. */
static size_t gather(const struct gaussian_process *gp, const struct sites *sites, struct window_covariance *blocks)
{
    const size_t runs =
        MIN((sites->count + N - 1) / N, MIN(MAX(RUN_FEATURES / gp->cell.width, FEWEST_RUNS), MOST_RUNS));
    for (size_t r = 0; r < runs; r++) {
        struct site run[N];
        const size_t count =
            run_of_sites(sites, (long)((sites->count - MIN(N, sites->count)) * r / MAX(runs - 1, 1)), run);
        lay_out_block(gp, run, count, &blocks[r]);
        observe(gp, run, &blocks[r]);
    }
    return runs;
}

static void set_arm(struct gaussian_process *gp, double arm_m, double step_deg)
{
    gp->coherent_deg = COHERENCE_M_HZ / gp->cell.centre_hz / arm_m / RAD_PER_DEG;
    for (size_t p = 0; p < GP_SLOW_PARTS; p++)
        gp->slow_deg[p] = fmax(slow_steps[p] * step_deg, gp->coherent_deg);
}

/* Twice the negative log likelihood, less a constant. */
static double misfit(const struct gaussian_process *gp, const struct window_covariance *blocks, size_t runs)
{
    double sum = 0, inverse[N][N];
    for (const struct window_covariance *block = blocks; block < blocks + runs; block++) {
        sum += invert_covariance(gp, block, inverse);
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < N * N; i++)
            sum += ((const double *)inverse)[i] * ((const double *)block->data)[i];
    }
    return (double)gp->cell.width * sum;
}

/* The arm's length, as the ripple has it: the one number that sets every band's coherence. */
static double fit_arm_m(struct gaussian_process *gps, size_t count, const struct sites *sites,
                        struct window_covariance *blocks)
{
    enum { TRIED = 20 };
    const double ratio = pow(LONGEST_ARM_M / SHORTEST_ARM_M, 1. / (TRIED - 1));
    double misfits[TRIED] = {0};
    for (struct gaussian_process *gp = gps; gp < gps + count; gp++) {
        if (!gp->cell.of_ripple && gp > gps)
            break;
        const size_t runs = gather(gp, sites, blocks);
        for (size_t t = 0; t < TRIED; t++) {
            set_arm(gp, SHORTEST_ARM_M * pow(ratio, (double)t), sites->step_deg);
            for (struct window_covariance *block = blocks; block < blocks + runs; block++)
                shape_parts(gp, block->apart_deg, N * N, block->parts);
            misfits[t] += misfit(gp, blocks, runs);
        }
    }
    size_t best = 0;
    for (size_t t = 1; t < TRIED; t++)
        best = misfits[t] < misfits[best] - 1 ? t : best; /* of lengths that fit alike, the shortest */
    double shift = 0;
    if (best > 0 && best < TRIED - 1)
        shift =
            (misfits[best - 1] - misfits[best + 1]) / (2 * (misfits[best - 1] - 2 * misfits[best] + misfits[best + 1]));
    return SHORTEST_ARM_M * pow(ratio, (double)best + fmin(fmax(shift, -1), 1));
}

static inline void multiply(double a[N][N], const double *b, double product[restrict N][N])
{
    memset(product, 0, N * sizeof *product);
    for (size_t i = 0; i < N; i++)
        for (size_t k = 0; k < N; k++)
            for (size_t j = 0; j < N; j++)
                product[i][j] += a[i][k] * b[k * N + j];
}

/* The likelihood is stationary where tr(K^-1 data K^-1 part) = tr(K^-1 part) for each part. Multiplying its variance by
 * their ratio climbs there, and keeps it positive. */
VECTORISED static void improve_variances(struct gaussian_process *gp, const struct window_covariance *blocks,
                                         size_t runs)
{
    double seen[GP_PARTS] = {0}, foreseen[GP_PARTS] = {0};
    for (const struct window_covariance *block = blocks; block < blocks + runs; block++) {
        double inverse[N][N], half[N][N], whole[N][N];
        invert_covariance(gp, block, inverse);
        multiply(inverse, (const double *)block->data, half);
        multiply(half, (const double *)inverse, whole);
        for (size_t p = 0; p < GP_PARTS; p++) {
            double above = 0, below = 0;
#pragma omp simd reduction(+ : above, below)
            for (size_t i = 0; i < N * N; i++) {
                above += ((const double *)whole)[i] * block->parts[p][i];
                below += ((const double *)inverse)[i] * block->parts[p][i];
            }
            seen[p] += above;
            foreseen[p] += below;
        }
    }
    for (size_t p = 0; p < GP_PARTS; p++)
        gp->variances[p] = fmax(gp->variances[p] * fmin(fmax(seen[p] / foreseen[p], 0.2), 5), 1e-9);
}

double gaussian_processes_start(const struct clouds *clouds, const struct sites *sites, struct gaussian_process *gps)
{
    struct window_covariance blocks[MOST_RUNS];
    for (size_t c = 0; c < clouds->cell_count; c++) {
        gps[c] = (struct gaussian_process){features_cell(clouds->cells[c].index), .noise = clouds->cells[c].noise};
        set_arm(&gps[c], SHORTEST_ARM_M, sites->step_deg);
        for (size_t p = 0; p < GP_PARTS; p++)
            gps[c].variances[p] = first_shares[p] * clouds->cells[c].signal;
    }
    const double arm_m = fit_arm_m(gps, clouds->cell_count, sites, blocks);
    for (size_t c = 0; c < clouds->cell_count; c++)
        set_arm(&gps[c], arm_m, sites->step_deg);
    return arm_m;
}

void gaussian_processes_fit(const struct clouds *clouds, const struct sites *sites, struct gaussian_process *gps)
{
    struct window_covariance blocks[MOST_RUNS];
    const double arm_m = gaussian_processes_start(clouds, sites, gps);
    for (struct gaussian_process *gp = gps; gp < gps + clouds->cell_count; gp++) {
        const size_t runs = gather(gp, sites, blocks);
        for (size_t round = 0; round < (gp->cell.of_ripple ? RIPPLE_ROUNDS : OUTLINE_ROUNDS); round++)
            improve_variances(gp, blocks, runs);
        gp->uneven = !gp->cell.of_ripple && !clouds_are_reverberant(clouds);
        set_arm(gp, arm_m / RIPPLE_WIDENING, sites->step_deg);
    }
}

double gaussian_process_signal(const struct gaussian_process *gp)
{
    double signal = 0;
    for (size_t p = 0; p < GP_PARTS; p++)
        signal += gp->variances[p];
    return signal;
}

/* The outline is far rougher in some directions than in others, such as in a head's shadow. Scales the variances to
 * what one run shows. */
static void adapt(struct gaussian_process *gp, const struct window_covariance *block)
{
    const struct gaussian_process overall = *gp;
    double least = INFINITY;
    for (int octaves = -6; octaves <= 1; octaves++) {
        struct gaussian_process tried = overall;
        for (size_t p = 0; p < GP_PARTS; p++)
            tried.variances[p] = ldexp(tried.variances[p], p == SLOWEST_PART ? 0 : octaves);
        const double cost = misfit(&tried, block, 1) + pow(octaves / ROUGHNESS_OCTAVES, 2);
        if (cost < least) {
            least = cost;
            *gp = tried;
        }
    }
}

void kriging_prepare(const struct gaussian_process *gp, const struct sites *sites, long before, struct kriging *run)
{
    struct window_covariance block;
    run->count = run_of_sites(sites, before + 1 - (long)MIN(N, sites->count) / 2, run->sites);
    lay_out_block(gp, run->sites, run->count, &block);
    run->local = *gp;
    if (gp->uneven) {
        observe(gp, run->sites, &block);
        adapt(&run->local, &block);
    }
    invert_covariance(&run->local, &block, run->inverse);
}

VECTORISED double kriging_predict(const struct kriging *run, double azimuth_deg, float *mean)
{
    const struct gaussian_process *gp = &run->local;
    float apart_deg[N], parts[GP_PARTS][N * N];
    for (size_t i = 0; i < N; i++)
        apart_deg[i] = i < run->count ? (float)fabs(run->sites[i].azimuth_deg - azimuth_deg) : 1e9F;
    shape_parts(gp, apart_deg, N, parts);
    double covariance[N] = {0}, weights[N] = {0}, explained = 0;
    for (size_t p = 0; p < OWN_PART; p++)
        for (size_t i = 0; i < N; i++)
            covariance[i] += gp->variances[p] * parts[p][i];
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            weights[j] += covariance[i] * run->inverse[i][j];
    memset(mean, 0, gp->cell.width * sizeof *mean);
    for (size_t i = 0; i < run->count; i++) {
        explained += weights[i] * covariance[i];
        if (fabs(weights[i]) > 1e-4)
            vector_add(mean, (float)weights[i], run->sites[i].mean + gp->cell.first, gp->cell.width);
    }
    return fmax(gaussian_process_signal(gp) - explained, 0);
}
