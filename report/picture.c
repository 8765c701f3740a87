#include "report/picture.h"

#include <math.h>
#include <png.h>
#include <resolv.h>

enum { MOST_WIDTH = 1200, MOST_HEIGHT = 520, SHADES = 64, BLANK = SHADES };

static double block_mean(struct matrix block)
{
    double sum = 0;
    for (size_t row = 0; row < block.rows; row++)
        for (size_t col = 0; col < block.cols; col++)
            sum += matrix_row(block, row)[col];
    return sum / (double)(block.rows * block.cols);
}

static void paint(struct matrix values, const struct axis *shade, size_t width, size_t height, uint8_t *pixels)
{
    for (size_t x = 0; x < width; x++) {
        const size_t row = (uint64_t)x * values.rows / width, next_row = (uint64_t)(x + 1) * values.rows / width;
        for (size_t y = 0; y < height; y++) {
            const size_t col = y * values.cols / height, next_col = (y + 1) * values.cols / height;
            const struct matrix block = matrix_cols(matrix_rows(values, row, next_row - row), col, next_col - col);
            const double mean = block_mean(block), share = fmin(fmax(axis_place(shade, mean), 0), 1);
            pixels[(height - 1 - y) * width + x] = isnan(mean) ? BLANK : (uint8_t)lround(share * (SHADES - 1));
        }
    }
}

static bool encode(struct pool *pool, struct page *page, struct matrix values, const struct axis *shade,
                   enum palette palette)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)MIN(values.rows, MOST_WIDTH),
                       .height = (png_uint_32)MIN(values.cols, MOST_HEIGHT),
                       .format = PNG_FORMAT_RGBA_COLORMAP,
                       .colormap_entries = SHADES + 1};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    uint8_t *pixels = pool_new(pool, image.width, image.height), *png = POOL_NEW(pool, uint8_t, bytes);
    char *text = pool_new(pool, bytes, 2);
    if (!pool_ok(pool, &page->failure))
        return false;
    uint8_t colours[SHADES + 1][4] = {0};
    for (size_t i = 0; i < SHADES; i++) {
        colours[i][3] = UINT8_MAX;
        for (size_t part = 0; part < 3; part++)
            colours[i][part] = (uint8_t)(colour_from(palette, (double)i / (SHADES - 1)) >> (16 - 8 * part));
    }
    paint(values, shade, image.width, image.height, pixels);
    if (!png_image_write_to_memory(&image, png, &bytes, 0, pixels, 0, colours) ||
        b64_ntop(png, bytes, text, 2 * bytes) < 0)
        return error_set(&page->failure, "cannot make a picture: %s", image.message);
    page_markup(page, "data:image/png;base64,%s", text);
    return true;
}

void picture_write(struct page *page, struct matrix values, const struct axis *shade, enum palette palette)
{
    struct pool pool = {0};
    if (!encode(&pool, page, values, shade, palette))
        page->failed = true;
    pool_release(&pool);
}
