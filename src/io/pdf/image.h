/* An image file's page as an object of a PDF, with no loss. */
#ifndef WF_IO_PDF_IMAGE_H
#define WF_IO_PDF_IMAGE_H

#include "base/text.h"
#include "io/image/pages.h"
#include "io/pdf/objects.h"

/* Puts the current page at `reference`. Appends to `content` the transform that makes it stand
 * upright in the unit square. */
weft_status wf_pdf_put_image(wf_pdf_objects *objects, const char *reference,
                             const wf_image_pages *image, wf_text *content);

#endif
