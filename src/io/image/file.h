/* What documents need of an image file, beyond weft/io.h. */
#ifndef WF_IO_IMAGE_FILE_H
#define WF_IO_IMAGE_FILE_H

#include "base/size.h"
#include "base/text.h"
#include "io/image/decoders.h"
#include "weft/io.h"

#define WF_MOST_IMAGE_BYTES ((size_t)(2 * WF_GIB))

/* Whether a file starts as one of the formats does. */
bool wf_is_image(wf_encoded file);

/* Opens a file that has been read. It takes over `contents`, after a failure too. */
weft_status wf_image_file_adopt(const char *path, wf_text *contents, weft_image_file **result);

/* As weft_image_file_read, in place of what `image` held. */
weft_status wf_image_file_decode(weft_image_file *file, int page, wf_decoded *image);
weft_pixels wf_pixels_of(const wf_decoded *image);

/* The bytes of a JPEG file, and none for another format. */
wf_encoded wf_image_file_jpeg(const weft_image_file *file);

#endif
