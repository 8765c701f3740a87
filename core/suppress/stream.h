/* The causal suppressor. Only stream_create and stream_destroy allocate or lock, and nothing here calls BLAS. Use an
 * object from one thread at a time, and through one of its three entries only. */
#ifndef CORE_SUPPRESS_STREAM_H
#define CORE_SUPPRESS_STREAM_H

#include "core/suppress/separator.h"

#define SUPPRESS_DEFAULT_DEPTH_DB 60
#define SUPPRESS_MOST_DEPTH_DB 100

enum { STREAM_DELAY_HOPS = HOPS_PER_WINDOW - 1 + ROWS_AHEAD };

/* The suppressor, and two lesser ones to compare it with. */
enum suppress_method {
    SUPPRESS_ALL,
    SUPPRESS_WITHOUT_GRAPH,   /* no non-local filter, and so no use for examples */
    SUPPRESS_STATIONARY_ONLY, /* OM-LSA with MCRA */
};

struct suppress_settings {
    enum suppress_method method;
    bool transients_only; /* steady noise stays */
    float depth_db;       /* by which what is removed is turned down; at 0 nothing changes */
};

/* What examples_learn finds in a recording of transients alone. It does not change, so threads may share it. */
struct examples {
    struct separator *separator;
    struct catalogue catalogue;
    size_t event_count;
    double spoken_s; /* that was left out */
};

struct stream;

struct stream_config {
    int rate_hz; /* within core/limits.h */
    struct suppress_settings settings;
    const struct examples *examples; /* copied; may be NULL. The stream also learns from the events that it hears */
    size_t channels;                 /* 0 stands for 1. Those that hear the same scene get the same gains */
};

struct stream *stream_create(const struct stream_config *config, struct error *err);
void stream_destroy(struct stream *stream);

/* The method stays as it was created. */
void stream_set(struct stream *stream, struct suppress_settings settings);

/* Takes any number of interleaved frames and gives as many, stream_delay_frames late, which is under 48 ms. input may
 * be output. A sample that is not finite counts as 0. */
void stream_process(struct stream *stream, const float *input, float *output, size_t frames);
size_t stream_delay_frames(const struct stream *stream);

/* For a caller who waits for whole hops of framing_for(rate_hz): gives a hop STREAM_DELAY_HOPS late. */
void stream_process_hop(struct stream *stream, const float *input, float *output);

/* For a caller who has spectra already, as framing_stft makes them: of Hann windows, a hop apart, on any scale. Takes
 * one for each channel in turn, of framing_for(rate_hz).bins bins, and gives them ROWS_AHEAD hops late. At 16 kHz that
 * is 257 bins each 8 ms, 16 ms late. input may be output. */
void stream_process_spectrum(struct stream *stream, const float complex *input, float complex *output);

/* The event that ended in the last hop, or NULL; with finishing set, the one that is still sounding. Its frame counts
 * from the stream's start, and it lasts until the next call. */
struct event *stream_event(struct stream *stream, size_t channel, bool finishing);

/* For a cleaner, whose scout tells it what follows. */
struct separator *stream_separator(struct stream *stream, size_t channel);

#endif
