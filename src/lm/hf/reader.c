#include "lm/hf/reader.h"

#include "lm/config/config.h"

const wf_json *wf_setting(const wf_json *object, const char *key) {
    const wf_json *value = wf_json_member(object, key);
    return wf_json_is(value, WEFT_JSON_NULL) ? NULL : value;
}

bool wf_is_truthy(const wf_json *value) {
    return value && (value->number != 0 || value->size > 0);
}

void wf_refuse_key(wf_reader *reader, const char *key) {
    if (reader->status == WEFT_OK)
        reader->status = wf_fail(WEFT_ERROR_UNSUPPORTED, "Weft cannot follow this \"%s\"", key);
}

void wf_refuse_value(wf_reader *reader, const char *key, const char *wanted) {
    if (reader->status == WEFT_OK)
        reader->status = wf_fail(WEFT_ERROR_FORMAT, "\"%s\" is not %s", key, wanted);
}

double wf_positive(wf_reader *reader, const wf_json *value, double usual) {
    if (wf_json_is(value, WEFT_JSON_NUMBER) && value->number > 0)
        return value->number;
    if (value)
        wf_refuse_value(reader, value->key, "a number above 0");
    return usual;
}

int64_t wf_whole(wf_reader *reader, const wf_json *value, int64_t usual) {
    int64_t count;
    if (wf_json_count(value, &count))
        return count;
    if (value)
        wf_refuse_value(reader, value->key, "a whole number");
    return usual;
}

const wf_json *wf_followed(const wf_reader *reader, const char *key) {
    const wf_key *known = wf_family_key(reader->family, key);
    return known && !known->fixed ? wf_setting(reader->json, key) : NULL;
}

double wf_usual(const wf_reader *reader, const char *key) {
    const wf_key *known = wf_family_key(reader->family, key);
    return known ? known->usual : 0;
}

void wf_read_activation(wf_reader *reader, const char *key, weft_lm_activation *activation) {
    const wf_json *value = wf_setting(reader->json, key);
    const wf_activation_name *known;
    for (int i = 0; value && (known = wf_activation_name_at(i)); i++) {
        if (wf_json_equals(value, known->name) &&
            wf_is_gated(known->activation) == wf_is_gated(*activation)) {
            *activation = known->activation;
            return;
        }
    }
    if (value)
        wf_refuse_key(reader, value->key);
}
