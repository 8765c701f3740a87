/* The report, for the commands that end with one. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include "core/error.h"

/* Writes the page about the store's current model. */
bool report_store(const char *db_path, const char *page_path, struct error *err);

#endif
