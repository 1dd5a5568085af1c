/* For libraries that spell names in the locale's encoding, which in a C program is ASCII. */
#ifndef WF_IO_OS_LOCALE_H
#define WF_IO_OS_LOCALE_H

/* Makes that encoding UTF-8 for this thread alone, until the result is given to the second. */
void *wf_utf8_locale_begin(void);
void wf_utf8_locale_end(void *before);

#endif
