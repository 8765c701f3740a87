/* What the suppressor can do with sound that is there in full: hear it beforehand, learn from it, and sort its events.
 */
#ifndef CORE_SUPPRESS_RECORDING_H
#define CORE_SUPPRESS_RECORDING_H

#include "core/matrix.h"
#include "core/sound.h"
#include "core/suppress/stream.h"

struct event_list {
    struct event *events; /* in order of time */
    size_t count;
};

/* Prepares a stream for its next block, of whole hops, which the scout hears first: a second stream, made alike, that
 * has heard all the blocks before. The stream will then know what follows each row, and predict each transient from
 * later ones too. spare is room for a hop. memories has a row for each hop of each channel, and must last as long as
 * the block. */
void recording_scout(struct stream *scout, struct sound block, float *spare, float (*memories)[SUMMARY_SIZE],
                     struct stream *stream);

/* From one channel, at the rate of what is to be cleaned. Speech in it is left out, with the transients that it
 * touches. Fails if too few remain. */
struct examples *examples_learn(struct sound sound, struct error *err);
void examples_destroy(struct examples *examples);

/* Gives each event its coordinates in their diffusion map, and its kind, counted from 0. There are
 * several kinds if a walk on their graph takes much longer to leave one than to mix within it (the NL paper, V-B). */
bool events_cluster(struct event_list list, struct error *err);

#endif
