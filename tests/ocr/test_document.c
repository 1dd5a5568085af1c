/* weft/document.h, where the command does not reach. The file has a page of text, a scan and a
 * blank page. */
#include <cmocka.h>

#include "weft/document.h"

static void pages_with_no_reader(void **state) {
    (void)state;
    weft_document *document;
    weft_page page;
    assert_int_equal(weft_document_open(TOYS "mixed.pdf", NULL, &document), WEFT_OK);
    assert_int_equal(weft_document_pages(document), 3);
    const weft_page_source sources[] = {WEFT_PAGE_OWN_TEXT, WEFT_PAGE_UNREAD, WEFT_PAGE_OWN_TEXT};
    for (int i = 2; i >= 0; i--) {
        assert_int_equal(weft_document_read(document, i, &page), WEFT_OK);
        assert_int_equal(page.source, sources[i]);
        assert_string_equal(page.text, i > 0 ? ""
                                             : "The warp is wound on a beam and drawn through the "
                                               "heddles.\n\nFlour\t2.40\nHoney\t6.80\n");
    }
    assert_int_equal(page.block_count, 2);
    assert_int_equal(page.blocks[1].kind, WEFT_BLOCK_TABLE);
    assert_int_equal(page.blocks[1].first_line, 2);
    assert_int_equal(page.blocks[1].line_count, 4);
    assert_int_equal(weft_document_read(document, 3, &page), WEFT_ERROR_ARGUMENT);
    weft_document_close(document);
}

static void pixels_of_a_picked_page(void **state) {
    (void)state;
    weft_document *document;
    weft_pixels pixels;
    const weft_document_options options = {.pages = "2", .dpi = 20};
    assert_int_equal(weft_document_open(TOYS "mixed.pdf", &options, &document), WEFT_OK);
    assert_int_equal(weft_document_pixels(document, 0, &pixels), WEFT_OK);
    assert_int_equal(pixels.width, 320);
    assert_int_equal(pixels.height, 192);
    assert_int_equal(pixels.format, WEFT_PIXELS_RGB);
    assert_memory_equal((const char *)pixels.data + 3L * (36 * 320 + 76), "\xff\0\0", 3);
    weft_document_close(document);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(pages_with_no_reader),
                                       cmocka_unit_test(pixels_of_a_picked_page)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
