/* Netlib's testers are linked to libblas.so.3. This stands in for it and computes nothing, so what
 * they find right was done by the preloaded library. */
#include "weft/status.h"

WEFT_API int RowMajorStrg;
