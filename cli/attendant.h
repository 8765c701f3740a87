/* The user at the terminal, or systemd, as the rig's attendant. */
#ifndef CLI_ATTENDANT_H
#define CLI_ATTENDANT_H

#include "acquire/attendant.h"

/* Tells on standard error and as the service's status, and asks on standard input. */
extern const struct attendant terminal_attendant;

/* While this is on, SIGINT, SIGTERM and SIGHUP call a halt instead of ending the program. */
void attendant_catch_signals(bool on);

#endif
