/* Tables: rows whose cells stand in columns. Their rules, if they have any, are not looked at. */
#ifndef WF_IO_DOCUMENT_TABLES_H
#define WF_IO_DOCUMENT_TABLES_H

#include "base/text.h"
#include "io/document/rows.h"

/* How many of the rows, from the first on, are a table; 0 if they start none. Appends its text, as
 * weft_block has it. */
int wf_take_table(const wf_row *rows, int count, wf_text *text);

#endif
