#ifndef MJIT_SUPPORT_VARIABLE_H
#define MJIT_SUPPORT_VARIABLE_H

#include <stdlib.h>

// An environment variable. Null if it is unset or empty, if `name` is null, or under set-uid.
static inline const char *variable_value(const char *name) {
    const char *value = name ? secure_getenv(name) : NULL;
    return value && *value ? value : NULL;
}

#endif
