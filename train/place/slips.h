/* The signs that a turntable slipped. Each check fails, with what to do, if it finds its own. */
#ifndef TRAIN_PLACE_SLIPS_H
#define TRAIN_PLACE_SLIPS_H

#include "train/place/pivot_row.h"

/* A slip lasts, so the later passes agree with each other and outvote the first, which was right. */
bool slips_check_passes(const struct pivot_row *row, struct error *err);

/* A table that stalls records some places twice. Mirror images run the other way, and so make no two twins in a row. */
bool slips_check_overlaps(struct pivot_row *row, struct error *err);

/* A table that runs on leaves two neighbours that do not sound so. */
bool slips_check_tears(struct pivot_row *row, struct error *err);

/* Gaps that sound about a step too long or too short. Many of them are the room's doing. One or two that are far
 * outside what rooms do are a slip, and since either side may be the wrong one, every azimuth is less sure. Names the
 * gaps among the suspects, and returns the sigma to add. */
double slips_name_small(struct pivot_row *row, struct suspects *suspects);

/* Fails, with what to do about two pivots whose labels contradict their sound. That is described as a clause. */
bool slips_refuse(const struct pivot_row *row, long one, long other, const char *sound, struct error *err);

#endif
