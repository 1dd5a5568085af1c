/* Netlib's testers are linked to libblas.so.3. This stands in for it and computes nothing, so what
 * they find right was done by the preloaded library. */
#include <stdlib.h>

#include "weft/status.h"

WEFT_API int RowMajorStrg;

/* The real testers name these complex routines, and never call them. */
#define ABSENT(name)                                                                               \
    WEFT_API void name(void);                                                                      \
    void name(void) {                                                                              \
        abort();                                                                                   \
    }

ABSENT(cblas_scasum)
ABSENT(cblas_scnrm2)
ABSENT(cblas_dzasum)
ABSENT(cblas_dznrm2)
