#include "config/loader.h"

#include <string.h>

#include "config/files.h"
#include "config/list.h"
#include "config/secrets.h"
#include "config/text.h"
#include "core/base/fail.h"
#include "core/base/utf8.h"

bool ballast_loader_reserve(ballast_loader *loader, size_t count)
{
    ballast_config *config = loader->config;
    config->sections = ballast_arena_take(&config->arena, count * sizeof(ballast_section *));
    return config->sections != NULL;
}

ballast_section *ballast_loader_add(ballast_loader *loader, const char *name, uint32_t line)
{
    ballast_config *config = loader->config;
    ballast_section *section = ballast_arena_take(&config->arena, sizeof *section);
    if (section) {
        *section = loader->defaults;
        section->dependency.name = name;
        section->dependency.line = line;
    }
    if (!section || !ballast_map_add(&config->by_name, section)) {
        loader->problems->out_of_memory = true;
        return NULL;
    }
    config->sections[config->count++] = section;
    return section;
}

ballast_key ballast_loader_key(ballast_loader *loader, const char *typed, ballast_place place)
{
    ballast_key key = ballast_key_named(typed);
    if (!key.row) {
        ballast_error error; /* with a space missing, "url:http://..." is all key */
        ballast_key_refuse(ballast_without_secrets(&loader->config->arena, typed), &error);
        ballast_problems_add(loader->problems, error.code, place, "%s", error.message);
    }
    return key;
}

/* The environment is the place for secrets, and a webhook has its own in the path. */
static ballast_text_fn *mask_for(const ballast_assignment *draft)
{
    return draft->origin == BALLAST_ORIGIN_ENVIRONMENT ? ballast_without_path_or_secrets
                                                       : ballast_without_secrets;
}

static const char *to_show(ballast_arena *arena, const ballast_assignment *draft)
{
    if (!strstr(draft->text, "://"))
        return draft->text;
    return draft->key.row->flags & IS_LIST ? ballast_list_map(arena, draft->text, mask_for(draft))
                                           : mask_for(draft)(arena, draft->text);
}

/* Makes `error` safe to print. If it quotes the value, the masked value is refused in its place. */
static void reword(ballast_loader *loader, const ballast_assignment *draft, ballast_error *error)
{
    const char *masked = mask_for(draft)(&loader->config->arena, draft->text);
    ballast_dependency scratch = ballast_default_settings();
    ballast_error *replaced = strchr(error->message, '"') ? error : NULL;
    if (ballast_key_set(draft->key, &scratch, masked, replaced))
        ballast_error_set(error, BALLAST_ERROR_INVALID,
                          "%s: the hidden part of \"%.80s\" is not valid (percent-encode its "
                          "spaces and punctuation, such as %%2F for /)",
                          draft->key.row->key, masked);
}

static bool is_sequence(const ballast_assignment *draft)
{
    return draft->entry && draft->entry->value->kind == NODE_LIST;
}

/* No item of it is half of a URL that a space has cut, and the error quotes none of them. */
static bool is_about_several_urls(const ballast_assignment *draft, const ballast_error *error)
{
    if (!(draft->key.row->flags & IS_LIST) || !strchr(draft->text, ' ') ||
        strchr(error->message, '"'))
        return false;
    if (is_sequence(draft))
        return true;
    for (const char *item = draft->text; item; item = strchr(item + 1, ' ')) {
        const char *mark = strstr(item, "://");
        if (!mark || mark > item + 1 + strcspn(item + 1, " "))
            return false;
    }
    return true;
}

/* The line of the item with which a refused sequence first goes wrong. */
static uint32_t line_at_fault(ballast_arena *arena, const ballast_assignment *draft)
{
    const ballast_entry *item = draft->entry->value->entries;
    size_t count = 0;
    for (const ballast_entry *each = item; each; each = each->next)
        count++;
    char *start = ballast_arena_copy(arena, draft->text, strlen(draft->text));
    if (!item || !start)
        return draft->place.line;
    /* The first `good` items pass by themselves, and the first `count` do not. */
    size_t good = 0;
    while (count - good > 1) {
        size_t middle = good + (count - good) / 2;
        char *end = start;
        for (size_t i = 0; i < middle && *end; i++) {
            end += strcspn(end, " ");
            end += *end != '\0';
        }
        char next = *end;
        *end = '\0';
        ballast_dependency scratch = ballast_default_settings();
        *(ballast_key_set(draft->key, &scratch, start, NULL) ? &good : &count) = middle;
        *end = next;
    }
    for (; good > 0; good--)
        item = item->next;
    return item->line;
}

static bool check_value(ballast_loader *loader, const ballast_assignment *draft)
{
    ballast_dependency scratch = ballast_default_settings();
    ballast_error error;
    if (!ballast_utf8_valid(draft->text))
        return REFUSE(loader->problems, draft->place, "%s: the value is not UTF-8",
                      draft->key.row->key);
    if (ballast_key_set(draft->key, &scratch, draft->text, &error))
        return true;

    ballast_place place = draft->place;
    if (is_sequence(draft))
        place.line = line_at_fault(&loader->config->arena, draft);
    if (error.code != BALLAST_ERROR_NO_MEMORY && !is_about_several_urls(draft, &error))
        reword(loader, draft, &error);
    ballast_problems_add(loader->problems, error.code, place, "%s", error.message);
    return false;
}

/* That is also one valid URL, with an odd path, so it cannot be an error. */
static bool runs_urls_together(const char *list)
{
    for (const char *at = list; (at = strpbrk(at, ",;")); at++)
        if (strncmp(at + 1, "http://", 7) == 0 || strncmp(at + 1, "https://", 8) == 0)
            return true;
    return false;
}

/* Only a body is taken to the letter. Elsewhere a blank at the end came from a file or a shell. */
static void tidy(ballast_loader *loader, ballast_assignment *draft)
{
    const char *key = draft->key.row->key;
    bool list = draft->key.row->flags & IS_LIST;
    if (draft->key.row->flags & IS_VERBATIM) {
        if (ballast_text_is_spoilt_json(draft->text))
            ballast_problems_add(loader->problems, BALLAST_ERROR_NONE, draft->place,
                                 "%s: a no-break space, a curly quote or the like keeps this from "
                                 "being JSON (type it again with plain ones)",
                                 key);
        return;
    }
    draft->text =
        (list ? ballast_list_tidy : ballast_text_trim)(&loader->config->arena, draft->text);
    /* A warning, so that a template can be checked. In a password the mask would hide it. */
    if (draft->text && ballast_text_has_placeholder(draft->text))
        ballast_problems_add(loader->problems, BALLAST_ERROR_NONE, draft->place,
                             "%s: nothing fills in ${...} or {{...}} (write the value, or set "
                             "it as " VARIABLE_PREFIX "<DEPENDENCY>_<KEY> in the environment)",
                             key);
    if (draft->text && list && runs_urls_together(draft->text))
        ballast_problems_add(loader->problems, BALLAST_ERROR_NONE, draft->place,
                             "%s: URLs with a comma or a semicolon between them are taken as one "
                             "(put only a space between URLs)",
                             key);
}

static void locate_file(ballast_loader *loader, ballast_assignment *draft)
{
    const char *problem = ballast_text_not_a_path(draft->text);
    const char *beside = draft->entry ? loader->path : loader->working_folder;
    draft->refused = problem != NULL;
    if (problem)
        ballast_problems_add(loader->problems, BALLAST_ERROR_INVALID, draft->place, "%s: %s",
                             draft->key.row->key, problem);
    else if (beside && *draft->text)
        draft->text = ballast_path_beside(&loader->config->arena, beside, draft->text);
}

void ballast_loader_check(ballast_loader *loader, ballast_assignment *draft)
{
    if (draft->text)
        tidy(loader, draft);
    if (draft->text && draft->key.row->flags & IS_PATH)
        locate_file(loader, draft);
    if (draft->text && !draft->refused) {
        draft->refused = !check_value(loader, draft);
        draft->shown = to_show(&loader->config->arena, draft);
    }
}

void ballast_loader_assign(ballast_loader *loader, ballast_section *section,
                           const ballast_assignment *checked)
{
    ballast_arena *arena = &loader->config->arena;
    ballast_assignment *assignment = ballast_arena_take(arena, sizeof *assignment);
    if (assignment) {
        *assignment = *checked;
        assignment->earlier = section->latest;
        section->latest = assignment;
    }
    loader->config->names_files |= (checked->key.row->flags & IS_PATH) != 0;
    loader->problems->out_of_memory |= arena->exhausted;
}
