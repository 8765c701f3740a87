/* What moves the loudspeaker: a G-code controller, a program or a person. */
#ifndef ACQUIRE_TURNTABLE_TURNTABLE_H
#define ACQUIRE_TURNTABLE_TURNTABLE_H

#include "acquire/turntable/gcode.h"

#define TURNTABLE_LONGEST_STEP_DEG 0.2

enum turntable_kind { TURNTABLE_NONE, TURNTABLE_GCODE, TURNTABLE_COMMAND, TURNTABLE_MANUAL };

struct turntable_config {
    const char *spec;     /* gcode:PORT, command:PROGRAM or manual; NULL for none */
    int baud;             /* of the port */
    double units_per_deg; /* of G-code's X axis; negative turns the other way */
    double speed_deg_s;
    double patience_s; /* a move may take this much more than twice the time that its speed gives */
    enum turntable_kind kind;
    const char *target; /* the port or the program */
};

/* Sets the kind and the target from the spec. */
bool turntable_parse(struct turntable_config *config, struct error *err);

struct turntable {
    struct turntable_config config;
    const struct attendant *attendant;
    struct gcode gcode;
    double azimuth_deg; /* NaN while unknown */
    double origin_deg;  /* the angle at X = 0 */
    bool lost;
};

/* Moves nothing. A G-code table has no zero of its own: it takes wherever it stands to be 0 degrees.
 * The config's strings and the attendant are borrowed. Close the table even after a failure. */
bool turntable_open(struct turntable *table, const struct turntable_config *config, const struct attendant *attendant,
                    struct error *err);

/* Gives the place where the table stands another angle. For G-code tables only. */
void turntable_declare(struct turntable *table, double azimuth_deg);

/* Returns once the motion has ended. After a failure the table has been told to stop and its place is unknown, so it
 * refuses all further calls. Angles do not wrap: from 350 to 0 is the long way, which unwinds the cable. */
bool turntable_move(struct turntable *table, double azimuth_deg, struct error *err);

/* Whether the table, as far as it can tell, has stood where it was sent ever since it arrived. */
bool turntable_confirm(struct turntable *table, struct error *err);

/* Harmless on a zeroed table. */
void turntable_close(struct turntable *table);

#endif
