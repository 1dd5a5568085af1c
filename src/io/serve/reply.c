/* A model's text is content until it writes the opener of a call. From there it is held to the
 * schema of calls, so a call that is finished is always well-formed and names a tool that exists.
 */
#include "io/serve/reply.h"

#include <string.h>

#include "base/size.h"
#include "base/utf8.h"
#include "io/serve/tools.h"

#define BLANKS " \t\r\n"

enum {
    WORD_BITS = 32
};

static weft_status follow(wf_reply *reply, wf_reply_phase phase, const weft_schema *schema) {
    weft_matcher_destroy(reply->matcher);
    reply->matcher = NULL;
    reply->phase = phase;
    return schema ? weft_matcher_create(schema, reply->server->trie, &reply->matcher) : WEFT_OK;
}

weft_status wf_reply_open(wf_reply *reply, const weft_server *server, const wf_reply_rules *rules) {
    *reply = (wf_reply){server, rules};
    if (rules->calls && server->tool_opener.count == 0)
        return follow(reply, rules->must_call ? WF_IN_CALL : WF_IN_POSSIBLE_CALL, rules->calls);
    reply->forced = rules->must_call ? server->tool_opener.count : 0;
    return follow(reply, WF_IN_CONTENT, rules->must_call ? NULL : rules->content);
}

void wf_reply_close(wf_reply *reply) {
    weft_matcher_destroy(reply->matcher);
    wf_text_free(&reply->held);
}

void wf_delta_free(wf_delta *delta) {
    wf_text_free(&delta->content);
    json_decref(delta->calls);
}

/* ---- Masks ---- */

static void allow(uint32_t *mask, int32_t id) {
    if (id != WEFT_NO_TOKEN)
        mask[id / WORD_BITS] |= 1U << id % WORD_BITS;
}

/* Content that has a schema can give way to a call only at its very start. */
static bool may_call_instead(const wf_reply *reply) {
    return reply->phase == WF_IN_CONTENT && reply->rules->calls && !reply->has_begun;
}

weft_status wf_reply_mask(wf_reply *reply, uint32_t *mask, size_t words, bool *limited) {
    const weft_tokens *opener = &reply->server->tool_opener;
    *limited = reply->forced > 0 || (reply->matcher && reply->phase != WF_IN_POSSIBLE_CALL);
    if (reply->forced > 0) {
        memset(mask, 0, words * sizeof *mask);
        allow(mask, opener->ids[opener->count - reply->forced]);
    } else if (*limited) {
        WF_TRY(weft_matcher_mask(reply->matcher, mask, words));
        if (weft_matcher_state(reply->matcher) == WEFT_MATCH_COMPLETE)
            allow(mask, reply->server->reply_end);
        if (may_call_instead(reply))
            allow(mask, opener->ids[0]);
    }
    return WEFT_OK;
}

/* ---- Text ---- */

static void drop_held(wf_reply *reply, size_t size) {
    wf_text *held = &reply->held;
    held->length -= size;
    if (size > 0)
        memmove(held->data, held->data + size, held->length + 1);
}

static void release_held(wf_reply *reply, size_t size, wf_delta *delta) {
    wf_text_append(&delta->content, wf_text_string(&reply->held), size);
    drop_held(reply, size);
}

/* The length of the start of a text that is `word`, or as much of it as the text has, with any
 * blanks before it. 0 if the text starts otherwise. */
static size_t match_start(const char *text, size_t size, const char *word, bool *whole) {
    const size_t blanks = strspn(text, BLANKS);
    const size_t compared = (size_t)wf_min((int64_t)(size - blanks), (int64_t)strlen(word));
    *whole = compared == strlen(word);
    return memcmp(text + blanks, word, compared) == 0 ? blanks + compared : 0;
}

/* Gives false, and not a failure, for text that the schema does not allow. */
static weft_status try_text(wf_reply *reply, const char *text, size_t size, bool *allowed) {
    weft_status status = weft_matcher_accept(reply->matcher, text, size);
    *allowed = status == WEFT_OK;
    return status == WEFT_ERROR_FORMAT ? WEFT_OK : status;
}

/* The held text has an opener that ends at `end`. The rest came with the same token, unchecked. */
static weft_status open_call(wf_reply *reply, size_t end, bool *opened) {
    WF_TRY(follow(reply, WF_IN_CALL, reply->rules->calls));
    WF_TRY(try_text(reply, reply->held.data + end, reply->held.length - end, opened));
    return *opened ? WEFT_OK : follow(reply, WF_IN_CONTENT, NULL);
}

/* Releases the held text up to where an opener starts, or may start. */
static weft_status scan_content(wf_reply *reply, wf_delta *delta) {
    const char *opener = reply->rules->calls ? reply->server->tool_form->opener : "";
    size_t at = *opener ? 0 : reply->held.length;
    for (; at < reply->held.length; at += 1 + strspn(reply->held.data + at, BLANKS)) {
        bool whole, opened = false;
        const size_t size =
            match_start(reply->held.data + at, reply->held.length - at, opener, &whole);
        if (size > 0 && whole)
            WF_TRY(open_call(reply, at + size, &opened));
        if (size > 0 && (opened || !whole))
            break;
    }
    release_held(reply, at, delta);
    return WEFT_OK;
}

/* After a call may come its closer and another opener. Anything else ends the reply. */
static weft_status scan_after_call(wf_reply *reply, bool *goes_on) {
    const wf_tool_form *form = reply->server->tool_form;
    const char *text = wf_text_string(&reply->held);
    const size_t size = reply->held.length;
    bool whole;
    const size_t closed = match_start(text, size, form->closer, &whole);
    const size_t opened = closed + match_start(text + closed, size - closed, form->opener, &whole);
    *goes_on = opened == size;
    if (!whole || opened == closed)
        return WEFT_OK;
    drop_held(reply, closed);
    return open_call(reply, opened - closed, goes_on);
}

/* The text is a call as soon as it names a tool, and content as soon as it cannot be one. */
static weft_status take_possible_call(wf_reply *reply, const weft_lm_token *token,
                                      wf_delta *delta) {
    const wf_tool_form *form = reply->server->tool_form;
    if (reply->held.length == 0 &&
        token->id == weft_tokenizer_special(reply->server->options.tokenizer, form->prelude))
        return WEFT_OK;
    bool allowed;
    wf_text_append(&reply->held, token->text, token->size);
    WF_TRY(try_text(reply, token->text, token->size, &allowed));
    if (!allowed) {
        release_held(reply, reply->held.length, delta);
        return follow(reply, WF_IN_CONTENT, NULL);
    }
    if (strchr(wf_text_string(&reply->held), ','))
        reply->phase = WF_IN_CALL;
    return WEFT_OK;
}

/* Takes a token that was drawn under the matcher's mask. */
static weft_status take_matched(wf_reply *reply, const weft_lm_token *token, wf_delta *delta) {
    size_t size;
    const char *bytes = weft_tokenizer_spell(reply->server->options.tokenizer, token->id, &size);
    if (reply->phase == WF_IN_CALL)
        wf_text_append(&reply->held, bytes, size);
    else
        wf_text_append(&delta->content, token->text, token->size);
    return weft_matcher_accept(reply->matcher, bytes, size);
}

static weft_status take_text(wf_reply *reply, const weft_lm_token *token, wf_delta *delta,
                             bool *goes_on) {
    const weft_tokens *opener = &reply->server->tool_opener;
    if (reply->matcher && may_call_instead(reply) && token->id == opener->ids[0]) {
        reply->forced = opener->count;
        WF_TRY(follow(reply, WF_IN_CONTENT, NULL));
    }
    reply->forced -= reply->forced > 0;
    if (reply->phase == WF_IN_POSSIBLE_CALL)
        return take_possible_call(reply, token, delta);
    if (reply->matcher)
        return take_matched(reply, token, delta);
    wf_text_append(&reply->held, token->text, token->size);
    return reply->phase == WF_AFTER_CALL ? scan_after_call(reply, goes_on)
                                         : scan_content(reply, delta);
}

static weft_status end_match(wf_reply *reply, wf_delta *delta, bool *goes_on) {
    const wf_tool_form *form = reply->server->tool_form;
    *goes_on = reply->phase == WF_IN_CALL && reply->rules->may_call_again && form->closer;
    if (reply->phase != WF_IN_CALL)
        return WEFT_OK;
    WF_TRY(wf_parse_calls(wf_text_string(&reply->held), &delta->calls));
    reply->has_called = true;
    drop_held(reply, reply->held.length);
    return follow(reply, WF_AFTER_CALL, NULL);
}

/* A call that was cut short stays text, but for a character that the cut has split. */
static void finish(wf_reply *reply, bool ran_out, wf_delta *delta) {
    const bool is_between_calls = reply->phase == WF_AFTER_CALL;
    if (!is_between_calls)
        release_held(reply, wf_utf8_valid_size(wf_text_string(&reply->held), reply->held.length),
                     delta);
    delta->finish_reason = ran_out && !is_between_calls ? "length"
                           : reply->has_called          ? "tool_calls"
                                                        : "stop";
}

weft_status wf_reply_take(wf_reply *reply, const weft_lm_token *token, weft_lm_sequence_state state,
                          wf_delta *delta) {
    bool goes_on = true;
    if (state != WEFT_LM_ENDED_BY_TOKEN || !reply->matcher)
        WF_TRY(take_text(reply, token, delta, &goes_on));
    reply->has_begun = true;
    if (reply->held.failed)
        return wf_fail_memory();
    if (reply->matcher && weft_matcher_state(reply->matcher) == WEFT_MATCH_FINISHED)
        WF_TRY(end_match(reply, delta, &goes_on));
    if (!goes_on || state != WEFT_LM_LIVE)
        finish(reply, goes_on && (state == WEFT_LM_ENDED_BY_COUNT || state == WEFT_LM_ENDED_FULL),
               delta);
    return delta->content.failed ? wf_fail_memory() : WEFT_OK;
}
