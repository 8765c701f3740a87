/* Where a cloud was recorded, as far as its labels say. */
#ifndef DB_CLOUD_LABELS_H
#define DB_CLOUD_LABELS_H

/* NaN stands for a label that is not known, and so does a distance of 0. */
struct cloud_labels {
    double azimuth_deg, distance_m, elevation_deg;
};

struct label_conflict {
    const char *what; /* "azimuths", "distances" or "elevations"; NULL if there is no conflict */
    double first, second;
};

/* The first label that both have, and in which they differ. */
struct label_conflict cloud_labels_conflict(struct cloud_labels first, struct cloud_labels second);

#endif
