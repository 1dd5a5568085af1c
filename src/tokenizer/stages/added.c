#include "tokenizer/stages/added.h"

#include "weft/tokenizer.h"

static uint64_t ending(int32_t node, int set) {
    return wf_pair_key(node, WF_BYTE_VALUES + set);
}

weft_status wf_added_insert(wf_added_index *index, const char *bytes, size_t size, int32_t id,
                            int set) {
    index->starts[(unsigned char)bytes[0]] |= (uint8_t)set;
    index->sets |= (uint8_t)set;
    int32_t node = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t key = wf_pair_key(node, (unsigned char)bytes[i]);
        node = wf_number_map_get(&index->links, key);
        if (node == WF_ABSENT) {
            node = ++index->last_node;
            WF_TRY(wf_number_map_set(&index->links, key, node));
        }
    }
    bool taken = wf_number_map_get(&index->links, ending(node, set)) != WF_ABSENT;
    return taken ? WEFT_OK : wf_number_map_set(&index->links, ending(node, set), id);
}

int32_t wf_added_longest(const wf_added_index *index, int sets, const char *text,
                         const wf_origin *origins, size_t size, size_t *length) {
    int32_t found = WEFT_NO_TOKEN, node = 0;
    *length = 0;
    for (size_t i = 0; i < size; i++) {
        node = wf_number_map_get(&index->links, wf_pair_key(node, (unsigned char)text[i]));
        if (node == WF_ABSENT)
            break;
        if (origins && origins[i] != WF_FROM_TEMPLATE)
            sets &= WF_ADDED_PLAIN | WF_ADDED_PLAIN_NORMALIZED;
        for (int set = 1; set <= sets; set *= 2) {
            int32_t id =
                sets & set ? wf_number_map_get(&index->links, ending(node, set)) : WF_ABSENT;
            if (id != WF_ABSENT) {
                found = id;
                *length = i + 1;
            }
        }
    }
    return found;
}
