/* One channel's way from a spectrum to a verdict on it, and what it learns from its verdicts. It works on the bins up
 * to 8 kHz, and so is the same at any rate. Only separator_create allocates. */
#ifndef CORE_SUPPRESS_SEPARATOR_H
#define CORE_SUPPRESS_SEPARATOR_H

#include "core/suppress/events.h"
#include "core/suppress/network.h"

struct separator {
    struct pool pool;
    struct stft *stft;
    struct feature_meter meter;
    struct repeats repeats;
    struct network_past past;
    struct event_finder finder;
    float (*futures)[SUMMARY_SIZE]; /* borrowed: for each row to come, the future's hidden values; NULL if unknown */
    struct described_row row;       /* ROWS_AHEAD before the newest */
    struct row_encoding encoding;   /* of that row */
    struct row_verdict verdict;     /* on that row */
};

/* It starts with what the teacher knows, if there is one, and never forgets that. */
struct separator *separator_create(int rate_hz, const struct separator *teacher, enum learning learning,
                                   struct error *err);
void separator_destroy(struct separator *separator);

/* Takes the next spectrum of framing_for(rate_hz), and describes the row ROWS_AHEAD before it. Returns whether there is
 * anything to hear. */
bool separator_describe(struct separator *separator, const float complex *spectrum);

/* The same, and sets the verdict on that row. The network passes over silence, and so comes out of a mute as it went
 * in. */
void separator_judge(struct separator *separator, const float complex *spectrum);

/* Learns from the row and its verdict; call it once for each. Returns the event that has just ended, or NULL. */
struct event *separator_learn(struct separator *separator);

#endif
