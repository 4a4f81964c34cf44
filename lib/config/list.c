#include "config/list.h"

#include <string.h>

#include "config/text.h"
#include "core/base/fields.h"

#define DIGITS "0123456789"

/* Why `item` cannot be in a list, or NULL. It is not quoted: it may hold a password. */
static const char *misfit(ballast_arena *arena, const ballast_node *item)
{
    if (item->kind == NODE_LIST || item->kind == NODE_MAPPING)
        return "an item is one value, not a list or a group (write the items as [a, b], or each "
               "on its own line after a dash)";
    const char *text = item->kind == NODE_TEXT ? ballast_text_trim(arena, item->text) : "";
    if (text && !*text)
        return "an item has no value (give one, or remove it)";
    if (text && strpbrk(text, BLANKS))
        return "an item cannot hold a space (put a comma between items, or a dash before each)";
    return NULL;
}

const char *ballast_list_join(ballast_arena *arena, const ballast_node *sequence, const char *key,
                              ballast_place place, ballast_problems *problems)
{
    if (!sequence->entries)
        return EMPTY_LIST;
    bool valid = true;
    size_t size = 1;
    for (const ballast_entry *item = sequence->entries; item; item = item->next) {
        const char *problem = misfit(arena, item->value);
        place.line = item->line;
        if (problem)
            valid = REFUSE(problems, place, "%s: %s", key, problem);
        else
            size += strlen(item->value->text) + 1;
    }
    char *text = valid ? ballast_arena_take(arena, size) : NULL;
    char *end = text;
    for (const ballast_entry *item = sequence->entries; text && item; item = item->next)
        end = stpcpy(stpcpy(end, end > text ? " " : ""), item->value->text);
    problems->out_of_memory |= arena->exhausted;
    return text;
}

const char *ballast_list_tidy(ballast_arena *arena, const char *text)
{
    if (ballast_means_off(text))
        return EMPTY_LIST;
    /* A comma parts numbers, but may be inside an item such as a URL. */
    bool numbers = strpbrk(text, DIGITS) && !text[strspn(text, DIGITS BLANKS ",")];
    const char *gaps = numbers ? BLANKS "," : BLANKS;
    char *tidy = ballast_arena_take(arena, strlen(text) + 1);
    for (char *end = tidy; tidy && *(text += strspn(text, gaps));) {
        size_t length = strcspn(text, gaps);
        if (end > tidy)
            *end++ = ' ';
        end = stpncpy(end, text, length);
        text += length;
    }
    return tidy;
}

const char *ballast_list_map(ballast_arena *arena, const char *list, ballast_text_fn *change)
{
    size_t count = 1;
    for (const char *at = list; *at; at++)
        count += *at == ' ';
    const char **items = ballast_arena_take(arena, count * sizeof *items);
    size_t size = 0;
    for (size_t i = 0; items && i < count; i++) {
        size_t length = strcspn(list, " ");
        const char *item = ballast_arena_copy(arena, list, length);
        if (!item)
            return NULL;
        items[i] = change(arena, item);
        size += strlen(items[i]) + 1;
        list += length + 1;
    }
    char *text = items ? ballast_arena_take(arena, size) : NULL;
    char *end = text;
    for (size_t i = 0; text && i < count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? " " : ""), items[i]);
    return text;
}
