/* What moves the loudspeaker: a G-code controller, a program or a person. */
#ifndef ACQUIRE_TURNTABLE_TURNTABLE_H
#define ACQUIRE_TURNTABLE_TURNTABLE_H

#include "acquire/attendant.h"

struct turntable_config {
    const char *spec;     /* gcode:PORT, command:PROGRAM or manual */
    int baud;             /* of the port */
    double units_per_deg; /* of G-code's X axis; negative turns the other way */
    double speed_deg_s;
    double patience_s; /* a move may take this much more than twice the time that its speed gives */
    const struct attendant *attendant;
};

#define TURNTABLE_LONGEST_STEP_DEG 0.2

enum turntable_kind { TURNTABLE_GCODE, TURNTABLE_COMMAND, TURNTABLE_MANUAL };

struct turntable;

/* Checks the form of a spec. */
bool turntable_kind_of(const char *spec, enum turntable_kind *kind, struct error *err);

/* Moves nothing. A G-code table has no zero of its own: it takes wherever it stands to be 0 degrees.
 * The config's strings and attendant are borrowed. */
struct turntable *turntable_open(const struct turntable_config *config, struct error *err);

enum turntable_kind turntable_kind(const struct turntable *table);

/* Such as "Grbl 1.1h". */
const char *turntable_name(const struct turntable *table);

/* Of a G-code table: a motor step and the top speed, or NaN where the controller does not say. */
double turntable_step_deg(const struct turntable *table);
double turntable_top_speed_deg_s(const struct turntable *table);

/* Gives the place where the table stands another angle. For G-code tables only. */
void turntable_declare(struct turntable *table, double azimuth_deg);

/* Returns once the motion has ended. After a failure the table has been told to stop and its place is unknown, so it
 * refuses all further calls. Angles do not wrap: from 350 to 0 is the long way, which unwinds the cable. */
bool turntable_move(struct turntable *table, double azimuth_deg, struct error *err);

/* Whether the table, as far as it can tell, has stood where it was sent ever since it arrived. */
bool turntable_confirm(struct turntable *table, struct error *err);

void turntable_close(struct turntable *table);

#endif
