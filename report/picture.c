/* Palettes, and a matrix as a coloured picture inside the page. */
#include "core/angle.h"
#include "report/plot.h"

#include <math.h>
#include <png.h>
#include <resolv.h>

enum { MOST_WIDTH = 1200, MOST_HEIGHT = 520, SHADES = 64, BLANK = SHADES };

static uint32_t srgb_byte(double linear)
{
    linear = fmin(fmax(linear, 0), 1);
    return (uint32_t)lround(255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* Ottosson's Oklab space, in which equal steps look equal. */
static uint32_t from_oklch(double lightness, double chroma, double hue_deg)
{
    const double a = chroma * cos(hue_deg * RAD_PER_DEG), b = chroma * sin(hue_deg * RAD_PER_DEG);
    const double l = pow(lightness + 0.39634 * a + 0.21580 * b, 3), m = pow(lightness - 0.10556 * a - 0.06385 * b, 3);
    const double s = pow(lightness - 0.08948 * a - 1.29149 * b, 3);
    return srgb_byte(4.07674 * l - 3.30771 * m + 0.23097 * s) << 16 |
           srgb_byte(-1.26844 * l + 2.60976 * m - 0.34132 * s) << 8 |
           srgb_byte(-0.00420 * l - 0.70342 * m + 1.70761 * s);
}

uint32_t colour_from(enum palette palette, double share)
{
    share = fmin(fmax(share, 0), 1);
    if (palette == PALETTE_WHEEL)
        return from_oklch(0.68, 0.14, 25 + 360 * share);
    return from_oklch(0.22 + 0.68 * share, 0.08 + 0.08 * share, 295 - 195 * share);
}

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
