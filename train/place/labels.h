/* Whether each site sounds like the one next to it in angle. */
#ifndef TRAIN_PLACE_LABELS_H
#define TRAIN_PLACE_LABELS_H

#include "train/place/separation.h"
#include "train/place/sites.h"

/* Sets each site's next_m. Where the sweep is fine enough that neighbours always sound alike, a site that is like
 * neither of its own is taken out, and two pivots that do not sound as far apart as their labels are named. */
bool continuity_check(struct pool *pool, const struct corpus *corpus, const struct separations *separations,
                      struct suspects *suspects, struct sites *sites, struct error *err);

#endif
