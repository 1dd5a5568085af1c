/* A conversation as training data, with the places of its replies.
 *
 * A reply starts where the prompt for it would end, and ends where the conversation would if it
 * were the last message. Both of those texts are rendered. They need not be how the whole text
 * starts, since templates treat the last turn in ways of their own. So each is lined up with the
 * whole at the last byte that came from a message, and followed from there for as long as the two
 * agree. */
#include <string.h>

#include "base/size.h"
#include "tokenizer/chat/conversation.h"

/* Where a message's own bytes are in the whole text. `end` is 0 if it has none. */
typedef struct extent {
    size_t start, end;
} extent;

typedef struct example {
    wf_conversation conversation;
    wf_rendered whole;
    extent *extents; /* by message */
    weft_tokens *tokens, *bounds;
    size_t first,
        taken; /* tokens: the conversation's first, and the first after the latest reply */
    wf_landmarks landmarks;
    weft_tokens scratch;
} example;

/* ---- Tool calls ---- */

/* Where the template knows nothing of calls, they are written into the message's text. */
static weft_status spell_out_calls(wf_conversation *conversation) {
    wf_rendering *run = &conversation->values;
    const wf_template *parsed = NULL;
    for (size_t i = 0; i < conversation->count; i++) {
        wf_value message = conversation->messages[i];
        if (!wf_is_true(wf_dict_get(run, message, "tool_calls")) ||
            strstr(conversation->template->source, "tool_calls"))
            continue;
        if (!parsed)
            WF_TRY(wf_template_parse(WF_MESSAGE_WITH_CALLS, &run->arena, &parsed));
        wf_value variables = wf_new_dict(run, WF_VALUE_DICT);
        wf_dict_set(run, variables, wf_string_value(wf_literal("message")), message);
        wf_string text;
        WF_TRY(wf_template_render(run, parsed, variables, &text));
        text = (wf_string){text.bytes, text.size, .origin = (wf_origin)(WF_FROM_MESSAGE + i)};
        wf_dict_set(run, message, wf_string_value(wf_literal("content")), wf_string_value(text));
    }
    return run->status;
}

/* ---- Places in the text ---- */

static weft_status find_extents(example *self) {
    wf_conversation *conversation = &self->conversation;
    self->extents = wf_room(&conversation->values, conversation->count, sizeof *self->extents);
    wf_string text = self->whole.text;
    for (size_t at = 0; self->extents && at < text.size; at++) {
        if (text.origins[at] < WF_FROM_MESSAGE)
            continue;
        extent *own = &self->extents[text.origins[at] - WF_FROM_MESSAGE];
        *own = (extent){own->end > 0 ? own->start : at, at + 1};
    }
    return conversation->values.status;
}

static size_t line_up(const example *self, wf_string part) {
    wf_string whole = self->whole.text;
    size_t at = part.size;
    while (at > 0 && (part.origins[at - 1] < WF_FROM_MESSAGE ||
                      self->extents[part.origins[at - 1] - WF_FROM_MESSAGE].end == 0))
        at--;
    size_t place = at > 0 ? self->extents[part.origins[at - 1] - WF_FROM_MESSAGE].end : 0;
    for (; at < part.size && place < whole.size && part.bytes[at] == whole.bytes[place]; at++)
        place++;
    return place < whole.size ? wf_previous_character(whole.bytes, place + 1) : place;
}

/* Where the text of the first `count` messages ends within the whole. `place` stays as it is if the
 * template refuses them, as some do a conversation that has not begun. */
static weft_status find_end_of(example *self, size_t count, bool as_prompt, size_t *place) {
    wf_rendered part;
    weft_status status = wf_conversation_render(
        &self->conversation, (wf_values){self->conversation.messages, count}, as_prompt, &part);
    if (status == WEFT_OK)
        *place = line_up(self, part.text);
    wf_rendered_free(&part);
    return status == WEFT_ERROR_ARGUMENT ? WEFT_OK : status;
}

/* ---- Places among the tokens ---- */

/* The first token that is not wholly before a place in the text. */
static weft_status token_at(example *self, size_t place, size_t *index) {
    wf_landmark last = {.count = self->first};
    for (int i = 0; i < self->landmarks.list.count; i++) {
        const wf_landmark *next = &self->landmarks.list.items[i];
        if (next->start == place) { /* as at the end of most replies, which are then encoded once */
            *index = next->count - 1;
            return WEFT_OK;
        }
        if (next->end > place)
            break;
        last = *next;
    }
    self->scratch.count = 0;
    if (last.resume < place)
        WF_TRY(wf_rendered_encode(self->conversation.tokenizer, &self->whole, last.resume, place,
                                  &self->scratch, NULL));
    size_t same = 0;
    while (same < self->scratch.count && last.count + same < self->tokens->count &&
           self->scratch.ids[same] == self->tokens->ids[last.count + same])
        same++;
    *index = last.count + same;
    return WEFT_OK;
}

/* A reply takes in the token that closes it, and no more. That is looked for among the tokens
 * between its text's end and its turn's, and else may be the one after them. */
static size_t after_closing(const example *self, size_t text_end, size_t turn_end) {
    const weft_tokenizer *tokenizer = self->conversation.tokenizer;
    const int32_t *ids = self->tokens->ids;
    for (size_t at = text_end; at < turn_end; at++)
        if (ids[at] == tokenizer->chat.reply_end)
            return at + 1;
    for (size_t end = turn_end; end > text_end; end--)
        if (weft_tokenizer_is_special(tokenizer, ids[end - 1]))
            return end;
    return turn_end +
           (turn_end < self->tokens->count && weft_tokenizer_is_special(tokenizer, ids[turn_end]));
}

static weft_status add_reply(example *self, size_t index) {
    extent own = self->extents[index];
    size_t start = own.end > 0 ? own.start : SIZE_MAX, end = own.end;
    WF_TRY(find_end_of(self, index, true, &start));
    if (index + 1 == self->conversation.count)
        end = self->whole.text.size;
    else
        WF_TRY(find_end_of(self, index + 1, false, &end));
    if (own.end == 0)
        own = (extent){start, start};
    if (own.start > end)
        return WEFT_OK; /* the template leaves this message out */
    size_t first, text_end, turn_end;
    WF_TRY(token_at(self, start < own.start ? start : own.start, &first));
    WF_TRY(token_at(self, own.end, &text_end));
    WF_TRY(token_at(self, end > own.end ? end : own.end, &turn_end));
    const size_t places[] = {self->first, first > self->taken ? first : self->taken,
                             after_closing(self, text_end, turn_end)};
    for (size_t i = 0; places[1] < places[2] && i < WF_COUNT(places); i++) {
        WF_TRY(weft_tokens_append(self->bounds, (int32_t)places[i]));
        self->taken = places[2];
    }
    return WEFT_OK;
}

static weft_status encode_example(example *self) {
    wf_conversation *conversation = &self->conversation;
    const weft_tokenizer *tokenizer = conversation->tokenizer;
    if (conversation->values.time == 0)
        conversation->values.time = WF_EXAMPLE_TIME;
    WF_TRY(spell_out_calls(conversation));
    wf_values all = {conversation->messages, conversation->count};
    WF_TRY(wf_conversation_render(conversation, all, false, &self->whole));
    WF_TRY(wf_rendered_encode(tokenizer, &self->whole, 0, self->whole.text.size, self->tokens,
                              &self->landmarks));
    int32_t end = weft_tokenizer_end_token(tokenizer);
    if (end != WEFT_NO_TOKEN)
        WF_TRY(weft_tokens_append(self->tokens, end));
    if (self->tokens->count > INT32_MAX)
        return wf_fail(WEFT_ERROR_LIMIT, "the conversations pass the limit of 2^31 tokens");
    WF_TRY(find_extents(self));
    for (size_t i = 0; i < conversation->count; i++)
        if (wf_has_role(conversation, i, "assistant"))
            WF_TRY(add_reply(self, i));
    return conversation->values.status;
}

weft_status weft_chat_encode_example(const weft_tokenizer *tokenizer, const weft_host *host,
                                     const weft_chat *chat, weft_tokens *tokens,
                                     weft_tokens *reply_bounds) {
    WF_REQUIRE(tokens);
    WF_REQUIRE(reply_bounds);
    size_t bounds_before = reply_bounds->count;
    example self = {.tokens = tokens, reply_bounds, tokens->count, tokens->count + 1};
    weft_status status = wf_conversation_open(tokenizer, host, chat, &self.conversation);
    if (status == WEFT_OK)
        status = encode_example(&self);
    if (status != WEFT_OK) {
        tokens->count = self.first;
        reply_bounds->count = bounds_before;
    }
    weft_tokens_free(&self.scratch);
    wf_arena_free(&self.landmarks.arena);
    wf_rendered_free(&self.whole);
    wf_conversation_close(&self.conversation);
    return status;
}
