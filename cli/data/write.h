// Writes arrays as tables and as pictures. All take C-order arrays.
#ifndef MJIT_CLI_DATA_WRITE_H
#define MJIT_CLI_DATA_WRITE_H

#include "cli/data/array.h"

#include <stdio.h>

// ---- csv.c ----

// One array of up to two axes without a header, or vectors of one length as named columns.
bool csv_can_hold(const mjit_tensor *arrays, int count);
bool csv_write(FILE *stream, const mjit_tensor *arrays, int count);

// ---- png.c ----

// [height, width] through a colour scale, or [height, width, 3 or 4] as RGB or RGBA.
bool png_can_hold(const mjit_tensor *array);
bool png_write(Storage *storage, FILE *stream, const mjit_tensor *array);

#endif
