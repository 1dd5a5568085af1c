/* Poppler draws a JPEG image that is cut short or garbled, and does not complain. */
#ifndef WF_IO_PDF_JPEGS_H
#define WF_IO_PDF_JPEGS_H

#include "base/error.h"

/* Fails if Weft would refuse one of the page's JPEG images as a file. The page counts from 1. */
weft_status wf_pdf_check_jpegs(const char *path, int page, double image_pixels);

#endif
