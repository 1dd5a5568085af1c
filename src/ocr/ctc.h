/* From the recognizer's choices to text: the dictionary, and greedy CTC decoding. */
#ifndef WF_OCR_CTC_H
#define WF_OCR_CTC_H

#include <stdint.h>

#include "ocr/layout/line.h"

/* The text of each class. The first is CTC's blank, and a space follows the entries. */
typedef struct wf_dictionary {
    WF_LIST(const char *) classes;
} wf_dictionary;

/* `text` has one entry a line. A space can be one; a BOM, empty lines and the blanks after an
 * entry's first character belong to none. */
weft_status wf_dictionary_read(const char *text, wf_arena *arena, wf_dictionary *dictionary);

/* Fails unless it is the dictionary of a model with so many classes. */
weft_status wf_dictionary_check(const wf_dictionary *dictionary, int64_t classes);

/* The likeliest class at one step along a line, as the device writes it. */
typedef struct wf_choice {
    float index, probability;
} wf_choice;

/* The places of the reading's glyphs are in steps. */
weft_status wf_ctc_decode(const wf_dictionary *dictionary, const wf_choice *steps, int count,
                          wf_arena *arena, wf_reading *reading);

/* A long line is read in parts that overlap. Adds the part that starts at step `start` to the
 * `length` steps that `line` has, and gives the new length. They are joined between characters. */
int wf_ctc_join(wf_choice *line, int length, const wf_choice *part, int start, int count);

#endif
