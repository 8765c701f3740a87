/* Takes the microphone's angle from the robot, as lines of JSON such as {"yaw_deg":12.5,"time":1798896000.25}, by TCP
 * or UDP. Without its time, in seconds since 1970, a reading is of the moment at which it arrives. For the event
 * loop's thread alone. */
#ifndef SERVE_YAW_PORT_H
#define SERVE_YAW_PORT_H

#include "serve/health.h"
#include "serve/mailbox.h"

#include <systemd/sd-event.h>

struct yaw_port;

/* address is as for address_parse. */
struct yaw_port *yaw_port_open(const char *address, sd_event *loop, struct health *health, struct error *err);
void yaw_port_close(struct yaw_port *port);

/* Gives each struct yaw_reading, with its time in seconds since 1970, to any one thread. */
const struct mailbox *yaw_port_readings(const struct yaw_port *port);

/* Call now and then, to have a lack of readings reported. */
void yaw_port_check(struct yaw_port *port);

#endif
