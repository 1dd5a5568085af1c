#include "tokenizer/added.h"

#include "weft/tokenizer.h"

static uint64_t ending(int32_t node, wf_added_kind kind) {
    return wf_pair_key(node, WF_BYTE_VALUES + (int32_t)kind);
}

static weft_status end_at(wf_added_index *index, uint64_t key, int32_t id) {
    bool taken = wf_number_map_get(&index->links, key) != WF_ABSENT;
    return taken ? WEFT_OK : wf_number_map_set(&index->links, key, id);
}

weft_status wf_added_insert(wf_added_index *index, const char *bytes, size_t size, int32_t id,
                            bool special) {
    index->starts[(unsigned char)bytes[0]] = true;
    int32_t node = 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t key = wf_pair_key(node, (unsigned char)bytes[i]);
        node = wf_number_map_get(&index->links, key);
        if (node == WF_ABSENT) {
            node = ++index->last_node;
            WF_TRY(wf_number_map_set(&index->links, key, node));
        }
    }
    WF_TRY(end_at(index, ending(node, WF_ADDED_ANY), id));
    return end_at(index, ending(node, special ? WF_ADDED_SPECIAL : WF_ADDED_PLAIN), id);
}

int32_t wf_added_longest(const wf_added_index *index, wf_added_kind kind, const char *text,
                         size_t size) {
    int32_t found = WEFT_NO_TOKEN, node = 0;
    for (size_t i = 0; i < size; i++) {
        node = wf_number_map_get(&index->links, wf_pair_key(node, (unsigned char)text[i]));
        if (node == WF_ABSENT)
            break;
        int32_t id = wf_number_map_get(&index->links, ending(node, kind));
        found = id == WF_ABSENT ? found : id;
    }
    return found;
}
