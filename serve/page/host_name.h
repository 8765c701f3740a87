/* Guards the page against DNS rebinding, in which a foreign site points its own name at this machine so that its
 * scripts may read the answers. Such a request still carries the foreign name in its Host header. */
#ifndef SERVE_PAGE_HOST_NAME_H
#define SERVE_PAGE_HOST_NAME_H

#include <stdbool.h>

/* True for an IP address, localhost, this machine's name with or without .local, and the two given names (other_name
 * may be NULL). Also true if header is NULL, as no browser leaves it out. */
bool host_name_is_ours(const char *header, const char *listening_name, const char *other_name);

#endif
