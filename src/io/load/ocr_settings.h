/* What comes in files beside the models: dictionaries, and PaddleOCR's inference.yml. */
#ifndef WF_IO_LOAD_OCR_SETTINGS_H
#define WF_IO_LOAD_OCR_SETTINGS_H

#include "base/text.h"
#include "weft/ocr.h"

/* Appends the entries, one a line, of a text file or, by its name, of PaddleOCR's YAML. */
weft_status wf_dictionary_load(const char *path, wf_text *entries);

/* What PaddleOCR takes where a file says no more, and what its published detectors have. */
extern const weft_ocr_normalization wf_imagenet_normalization;

/* Sets `normalization` if the YAML file has a NormalizeImage. Its `red_first` stays as it is unless
 * the file has an img_mode. */
weft_status wf_normalization_load(const char *path, weft_ocr_normalization *normalization);

#endif
