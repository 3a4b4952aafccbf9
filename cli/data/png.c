// Draws an array. A matrix runs from its least finite value (dark) to its greatest (light).
#include "cli/data/write.h"

#include <math.h>
#include <png.h>
#include <string.h>

// Brightness rises all the way, so that the order survives in grey and for colour-blind readers.
static const uint8_t colour_scale[][3] = {{4, 4, 24},    {52, 20, 110},  {140, 36, 122},
                                          {220, 76, 72}, {250, 160, 48}, {255, 250, 200}};
static const uint8_t nan_colour[3] = {128, 128, 128};

bool png_can_hold(const mjit_tensor *array) {
    bool has_channels = array->rank == 3 && (array->shape[2] == 3 || array->shape[2] == 4);
    return (array->rank == 2 || has_channels) && !type_is(array->type, KIND_COMPLEX) &&
           array_count(array) > 0 && array->shape[0] <= MAX_PICTURE_SIDE &&
           array->shape[1] <= MAX_PICTURE_SIDE;
}

static double clamp(double value, double most) {
    return fmin(fmax(value, 0), most);
}

static void paint(uint8_t *pixel, double share) {
    size_t last = COUNT_OF(colour_scale) - 1;
    double position = clamp(share, 1) * (double)last;
    size_t stop = position < (double)last ? (size_t)position : last - 1;
    for (int channel = 0; channel < 3; channel++) {
        double from = colour_scale[stop][channel], to = colour_scale[stop + 1][channel];
        pixel[channel] = (uint8_t)lround(from + (to - from) * (position - (double)stop));
    }
}

static void paint_matrix(const mjit_tensor *array, uint8_t *pixels) {
    int64_t count = array_count(array);
    long double least = INFINITY, most = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        long double value = array_get(array, i).real;
        if (isfinite(value)) {
            least = fminl(least, value);
            most = fmaxl(most, value);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        long double value = array_get(array, i).real;
        if (isnan(value))
            memcpy(pixels + 3 * i, nan_colour, 3);
        else
            paint(pixels + 3 * i,
                  (double)(isinf(value) ? value : (value - least) / (most - least)));
    }
}

// Integers run from 0 to 255, and the other types from 0 to 1.
static void copy_channels(const mjit_tensor *array, uint8_t *pixels) {
    double scale = type_is(array->type, KIND_INTEGER) ? 1 : 255;
    for (int64_t i = 0, count = array_count(array); i < count; i++)
        pixels[i] = (uint8_t)lround(clamp((double)array_get(array, i).real * scale, 255));
}

bool png_write(Storage *storage, FILE *stream, const mjit_tensor *array) {
    int64_t channels = array->rank == 3 ? array->shape[2] : 3;
    uint8_t *pixels =
        storage_allocate(storage, (size_t)(array->shape[0] * array->shape[1] * channels));
    if (!pixels)
        return false;
    if (array->rank == 3)
        copy_channels(array, pixels);
    else
        paint_matrix(array, pixels);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)array->shape[1],
                       .height = (png_uint_32)array->shape[0],
                       .format = channels == 4 ? PNG_FORMAT_RGBA : PNG_FORMAT_RGB};
    return png_image_write_to_stdio(&image, stream, 0, pixels, 0, NULL) != 0;
}
