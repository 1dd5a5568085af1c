/* Running the detector over a page. */
#ifndef WF_OCR_DETECT_H
#define WF_OCR_DETECT_H

#include "ocr/boxes.h"
#include "ocr/networks.h"
#include "ocr/page.h"

/* Waits for the map, which is put in `arena`. `scratch` is a buffer to keep from page to page. */
weft_status wf_detect(wf_networks *networks, const wf_page *page,
                      const weft_ocr_read_options *options, weft_buffer **scratch, wf_arena *arena,
                      wf_text_map *map);

#endif
