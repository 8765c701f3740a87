/* The search, coarse to fine, for the directions and the speed of sound that best explain a sound.
 * Use a search from one thread at a time; only create allocates. */
#ifndef CORE_RIPPLE_SEARCH_H
#define CORE_RIPPLE_SEARCH_H

#include "core/ripple/match.h"

enum { SEARCH_MOST_PEAKS = 4 };

struct finding {
    struct match peaks[SEARCH_MOST_PEAKS]; /* the most evidence first, and those that come anywhere near it */
    size_t count;                          /* at least 1 */
    double stretch;                        /* the speed of sound over the calibration's, less 1 */
};

struct search;

/* Borrows the model, whose classes must not change while the search lives. */
struct search *search_create(const struct ripple_model *model, struct error *err);
void search_destroy(struct search *search);

/* Sets the sound that the calls below are about. False if there is none in the sum. */
bool search_hear(struct search *search, const struct spectrum_sum *sum, enum emphasis emphasis, double bandwidth_hz);

/* Looks in all directions, starting from a guess at the stretch. Stretches far from the guess are tried only if
 * thorough is set and nothing convincing lies near it. */
void search_everywhere(struct search *search, double stretch, bool thorough, struct finding *finding);

/* The peak within a few degrees of a class, at a known stretch. */
struct match search_near(struct search *search, size_t class_index, double stretch);

/* After search_everywhere: the strength of the best match that is not on the slopes of the given class's peak, which
 * is what a source in an uncalibrated direction can attain; NaN if the slopes take up the whole calibration. */
double search_rival_strength(const struct search *search, size_t class_index);

/* After search_everywhere: the evidence in count equal sectors about 0, 360 / count... degrees, as a share of the most.
 */
void search_profile(const struct search *search, float *shares, size_t count);

#endif
