// Writes tables. The code that reads them is in text/.
#include "cli/data/write.h"
#include "support/print/print.h"

bool csv_can_hold(const mjit_tensor *arrays, int count) {
    for (int i = 0; i < count; i++)
        if (arrays[i].rank > (count == 1 ? 2 : 1) || !array_same_shape(&arrays[i], arrays))
            return false;
    return true;
}

bool csv_write(FILE *stream, const mjit_tensor *arrays, int count) {
    for (int i = 0; count > 1 && i < count; i++)
        fprintf(stream, "%s%c", arrays[i].name, i + 1 < count ? ',' : '\n');
    int64_t elements = array_count(arrays), row_length = arrays->rank == 2 ? arrays->shape[1] : 1;
    for (int64_t index = 0; index < elements && !ferror(stream); index++)
        for (int i = 0; i < count; i++) {
            fputs(spell_element(arrays[i].type, array_get(&arrays[i], index)).text, stream);
            fputc(i + 1 == count && (index + 1) % row_length == 0 ? '\n' : ',', stream);
        }
    return !ferror(stream);
}
