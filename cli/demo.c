#include "cli/commands.h"
#include "cli/console.h"
#include "cli/live.h"
#include "cli/report.h"
#include "cli/train.h"
#include "core/angle.h"
#include "core/quantile.h"
#include "core/random.h"
#include "locate/current_model.h"
#include "locate/recording.h"
#include "serve/wanderer.h"
#include "sim/simulated_sweep.h"
#include "train/train.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { QUERIES = 12, STEP_DEG = 2, PASSES = 4 };

static const struct option_spec seed_option = {"seed", OPTION_INTEGER, "N", "Draws the room and all noise",
                                               "1",    .highest = 1e9};

static const struct option_spec live_option = {
    "live", OPTION_FLAG, .help = "Then run the live locator on a source that wanders about the room"};

struct demo {
    char folder[PATH_MAX - 32], store_path[PATH_MAX];
    struct simulated_rig_config config;
    struct simulated_rig *rig;
};

/* The folder is always a new one, so that nothing of the user's is overwritten. */
static bool make_folder(struct demo *demo, const char *wanted, struct error *err)
{
    for (int copy = 1;; copy++) {
        if (wanted || copy == 1)
            snprintf(demo->folder, sizeof demo->folder, "%s", wanted ? wanted : "pinna-demo");
        else
            snprintf(demo->folder, sizeof demo->folder, "pinna-demo-%d", copy);
        if (mkdir(demo->folder, 0777) == 0)
            break;
        if (wanted || errno != EEXIST)
            return error_set_errno(err, "cannot make the new folder %s", demo->folder);
    }
    snprintf(demo->store_path, sizeof demo->store_path, "%s/store.db", demo->folder);
    return true;
}

static bool sweep(struct demo *demo, struct error *err)
{
    demo->rig = simulated_rig_create(&demo->config, err);
    struct store *store = demo->rig ? store_open(demo->store_path, STORE_CREATE, err) : NULL;
    const bool done =
        store && simulated_sweep(demo->rig, store,
                                 (struct simulated_plan){STEP_DEG, 360 / STEP_DEG, PASSES, SIMULATED_SWEEP_RATE_HZ},
                                 &console_progress, err);
    store_close(store);
    return done;
}

static bool ask(const struct demo *demo, struct recordings *recordings, double true_deg, double *error_deg,
                struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/at-%06.2f.wav", demo->folder, true_deg);
    struct estimate estimate;
    if (!simulated_sweep_write_query(demo->rig, true_deg, path, err) ||
        !recordings_locate(recordings, path, &estimate, err))
        return false;
    const struct sound_source answer = estimate.sources[0];
    *error_deg = estimate.status == ESTIMATE_OK ? fabs(angle_turn(true_deg, answer.azimuth_deg)) : INFINITY;
    if (estimate.status == ESTIMATE_OK)
        printf("%8.2f %10.2f %7.2f %7.2f  %s\n", true_deg, answer.azimuth_deg, *error_deg, answer.sigma_deg, path);
    else
        printf("%8.2f %10s %15s  %s\n", true_deg, estimate_status_name(estimate.status), "", path);
    return true;
}

static bool ask_between_the_angles(const struct demo *demo, struct error *err)
{
    struct model *model = current_model_read(demo->store_path, err);
    struct recordings *recordings = model ? recordings_create(model, 0, (struct frame){0}, err) : NULL;
    struct random random = {demo->config.noise_seed};
    double errors_deg[QUERIES];
    bool done = recordings;
    printf("\nFresh noise from between the calibrated angles, in degrees:\n%8s %10s %7s %7s\n", "true", "estimated",
           "error", "sigma");
    for (int i = 0; done && i < QUERIES; i++) {
        const double true_deg = STEP_DEG * (floor((i + random_uniform(&random, 0, 1)) * 360 / QUERIES / STEP_DEG) +
                                            random_uniform(&random, 0.1, 0.9));
        done = ask(demo, recordings, round(100 * true_deg) / 100, &errors_deg[i], err);
    }
    if (done)
        printf("Median error %.2f degrees, largest %.2f\n\nTry the other commands on it:\n  pinna locate --db %s "
               "%s/*.wav\n"
               "  pinna list --db %s\n",
               quantile(errors_deg, QUERIES, 0.5), quantile(errors_deg, QUERIES, 1), demo->store_path, demo->folder,
               demo->store_path);
    recordings_destroy(recordings);
    model_destroy(model);
    return done;
}

static bool write_report(const struct demo *demo, struct error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/report.html", demo->folder);
    const bool written = report_store(demo->store_path, path, err);
    if (written)
        printf("To see the calibration, open %s in a browser.\n", path);
    return written;
}

static enum status show_errors(const struct demo *demo)
{
    struct error err;
    const enum status status = train_store(demo->store_path, false);
    return status != STATUS_OK || (ask_between_the_angles(demo, &err) && write_report(demo, &err)) ? status
                                                                                                   : console_fail(&err);
}

/* Prints no summary of the training, as standard output is for the lines. */
static enum status go_live(const struct call *call, const struct demo *demo)
{
    struct error err;
    struct training_set set;
    struct store *store = store_open(demo->store_path, STORE_WRITE, &err);
    struct model *model = store ? train(store, &console_progress, &set, &err) : NULL;
    const bool trained = model;
    store_close(store);
    model_destroy(model);
    struct wanderer wanderer = wanderer_in(&demo->config);
    return trained ? live_run(call, demo->store_path, &wanderer.source) : console_fail(&err);
}

static enum status run(const struct call *call)
{
    struct error err;
    const bool live = call_flag(call, &live_option);
    if (!live_check(call, live, &err))
        return console_wrong_call(&err);
    struct demo demo = {.config =
                            simulated_rig_defaults((uint64_t)call_number(call, &seed_option), SIMULATED_SWEEP_RATE_HZ)};
    const bool swept = make_folder(&demo, call->operand_count ? call->operands[0] : NULL, &err) && sweep(&demo, &err);
    const enum status status = !swept ? console_fail(&err) : live ? go_live(call, &demo) : show_errors(&demo);
    simulated_rig_destroy(demo.rig);
    return status;
}

const struct command demo_command = {
    .name = "demo",
    .operands = "[FOLDER]",
    .summary = "Calibrate a simulated room and locate sounds in it",
    .details = "Needs no hardware. The store, the recordings and a report are left in FOLDER, which must be new "
               "(default: pinna-demo). With --live it goes on as 'pinna serve' does, and takes that command's options.",
    .most_operands = 1,
    .options = (const struct option_spec *const[]){&seed_option, &live_option, LIVE_OPTIONS, NULL},
    .run = run,
};
