/* A matrix as a coloured picture inside the page. */
#ifndef REPORT_PICTURE_H
#define REPORT_PICTURE_H

#include "core/matrix.h"
#include "report/axis.h"
#include "report/colour.h"
#include "report/page.h"

/* Writes the data address of a PNG in which rows run left to right and columns bottom to top, coloured by their place
 * on the axis. NaN is left blank. A matrix with more entries than a page can show is averaged down. */
void picture_write(struct page *page, struct matrix values, const struct axis *shade, enum palette palette);

#endif
