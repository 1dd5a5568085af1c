/* Encodes one word of the given number of MiB, and prints why that failed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "weft/io.h"

int main(int argc, char **argv) {
    const weft_tokenizer_options options = {WEFT_TOKENIZER_BPE, .host = weft_native_host()};
    weft_tokenizer *tokenizer;
    const char text[] = "aa aa aa"; /* only a tokenizer with merges has the limit */
    if (argc != 2 || weft_tokenizer_train(text, strlen(text), &options, &tokenizer) != WEFT_OK)
        return 1;
    size_t size = (size_t)(atoi(argv[1]) * WF_MIB);
    char *word = malloc(size);
    weft_tokens tokens = {0};
    if (word && weft_tokenizer_encode(tokenizer, memset(word, 'a', size), size, &tokens) != WEFT_OK)
        puts(weft_last_error());
    weft_tokens_free(&tokens);
    free(word);
    weft_tokenizer_destroy(tokenizer);
    return 0;
}
