/* What the native backends need of the operating system. */
#ifndef WF_DEVICE_NATIVE_SYSTEM_H
#define WF_DEVICE_NATIVE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

/* A function of any type. */
typedef void wf_function(void);

/* A function of a shared library, which then stays loaded; NULL if either is missing. */
wf_function *wf_find_function(const char *library, const char *name);

/* The same for the lavapipe that an installed Weft keeps beside its libraries. */
wf_function *wf_find_in_installed_lavapipe(const char *name);

/* Keeps the drivers that cannot be loaded time and again in the process, and tells whether
 * they are there. */
bool wf_keep_drivers(void);

#endif
