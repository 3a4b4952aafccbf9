#include "support/nearest.h"

#include "support/bits.h"

#include <string.h>

enum { LONGEST_COMPARED = 40 };

static bool same_letter(char a, char b) {
    return a == b || ((a | 0x20) == (b | 0x20) && (a | 0x20) >= 'a' && (a | 0x20) <= 'z');
}

// Insertions, deletions, replacements and swaps of neighbours. Case is ignored.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {0};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            cost[i][j] = i + j;
            if (i > 0 && j > 0)
                cost[i][j] = min_int(min_int(cost[i - 1][j], cost[i][j - 1]) + 1,
                                     cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = min_int(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void nearest_offer(Nearest *nearest, const char *candidate) {
    size_t wanted = strlen(nearest->wanted), length = strlen(candidate);
    if (wanted > LONGEST_COMPARED || length > LONGEST_COMPARED ||
        strcmp(nearest->wanted, candidate) == 0)
        return;
    int distance = edit_distance(nearest->wanted, (int)wanted, candidate, (int)length);
    if (distance <= ((int)wanted + 1) / 3 && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

const char *nearest_hint(Arena *arena, const Nearest *nearest) {
    return nearest->best ? arena_printf(arena, "; did you mean '%s'?", nearest->best) : "";
}
