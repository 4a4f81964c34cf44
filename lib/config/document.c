/* libyaml's own loader has no limits, and takes quadratic time over anchors: so, its events. */
#include "config/document.h"

#include <stdlib.h>
#include <string.h>

#include "config/syntax.h"
#include "core/base/arith.h"
#include "core/base/map.h"
#include "core/base/units.h"

enum {
    MOST_TAG_DIRECTIVES = 100,
    NODE_BYTES = 32 /* what a node counts toward MOST_EXPANDED_BYTES, beside its text */
};

typedef struct anchor {
    const char *name;
    ballast_node *node;
} anchor;

/* A list or mapping whose end has not come yet. */
typedef struct level {
    ballast_node *node;
    const char *anchor;
    ballast_entry **end;
    const ballast_node *key;    /* waiting for its value */
    const ballast_node *merged; /* the value of << */
    size_t bytes_before;
} level;

typedef struct builder {
    ballast_arena *arena;
    ballast_problems *problems;
    ballast_place place; /* of the event in hand */
    ballast_map anchors;
    level levels[MOST_LEVELS];
    size_t depth;
    size_t bytes;
    ballast_node *root;
} builder;

static bool out_of_memory(builder *build)
{
    build->problems->out_of_memory = true;
    return false;
}

static bool is_collection(const ballast_node *node)
{
    return node->kind == NODE_LIST || node->kind == NODE_MAPPING;
}

static bool make_room(builder *build, size_t bytes, size_t levels)
{
    build->bytes += bytes;
    if (build->bytes > MOST_EXPANDED_BYTES)
        return REFUSE(build->problems, build->place,
                      "with its aliases written out, the file would take over %d MiB (split it)",
                      MOST_EXPANDED_BYTES >> 20);
    return build->depth + levels <= MOST_LEVELS ||
           REFUSE(build->problems, build->place, "nested over %d levels deep (settings need 4)",
                  MOST_LEVELS);
}

/* Others, such as !env and !include, ask for something that would not happen. */
static bool check_tag(builder *build, const char *tag)
{
    static const char *const harmless[] = {
        "!",           YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG,           YAML_BOOL_TAG,
        YAML_NULL_TAG, YAML_MAP_TAG, YAML_SEQ_TAG, "tag:yaml.org,2002:merge"};
    for (size_t i = 0; tag && i < COUNT_OF(harmless); i++)
        if (strcmp(tag, harmless[i]) == 0)
            return true;
    return !tag || REFUSE(build->problems, build->place,
                          "the tag %.40s means nothing here (write the value itself)", tag);
}

static ballast_node *new_node(builder *build, ballast_node_kind kind)
{
    ballast_node *node = ballast_arena_take(build->arena, sizeof *node);
    if (node)
        *node = (ballast_node){
            .kind = kind,
            .line = build->place.line,
            .parent = build->depth ? build->levels[build->depth - 1].node : NULL,
        };
    return node;
}

static const char *keep(builder *build, const yaml_char_t *name)
{
    const char *text = (const char *)name;
    return text ? ballast_arena_copy(build->arena, text, strlen(text)) : NULL;
}

/* Only a finished node gets its name, so no alias can make a cycle. A name may be used again. */
static bool name_node(builder *build, const char *name, ballast_node *node)
{
    if (!name)
        return !build->arena->exhausted || out_of_memory(build);
    anchor *named = ballast_arena_take(build->arena, sizeof *named);
    if (named) {
        named->name = name;
        named = ballast_map_add(&build->anchors, named);
    }
    if (!named)
        return out_of_memory(build);
    named->node = node;
    return true;
}

static bool append(builder *build, level *to, ballast_entry entry)
{
    ballast_entry *copy = ballast_arena_take(build->arena, sizeof *copy);
    if (!copy)
        return out_of_memory(build);
    *copy = entry;
    copy->next = NULL;
    *to->end = copy;
    to->end = &copy->next;
    return true;
}

static bool attach(builder *build, ballast_node *node, uint32_t line)
{
    if (build->depth == 0) {
        if (build->root && build->root->kind != NODE_BLANK)
            return node->kind == NODE_BLANK ||
                   REFUSE(build->problems, (ballast_place){.line = node->line},
                          "a second document starts here (remove the --- and join the two)");
        build->root = node;
        return true;
    }
    level *parent = &build->levels[build->depth - 1];
    if (node->levels >= parent->node->levels)
        parent->node->levels = (uint8_t)(node->levels + 1);
    if (parent->node->kind == NODE_MAPPING && !parent->key) {
        parent->key = node;
        return !is_collection(node) ||
               REFUSE(build->problems, build->place,
                      "a key must be a word (is this a {{ template }} that was not filled in?)");
    }

    const ballast_node *key = parent->key;
    parent->key = NULL;
    if (!key || strcmp(key->text, "<<") != 0)
        return append(
            build, parent,
            (ballast_entry){.key = key, .value = node, .written_in = parent->node, .line = line});
    if (parent->merged) /* YAML libraries disagree on which would win */
        return REFUSE(build->problems, (ballast_place){.line = key->line},
                      "<< is repeated (write <<: [*first, *second], in which the first wins)");
    parent->merged = node;
    return true;
}

static ballast_node_kind kind_of_scalar(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    bool bare =
        tag ? strcmp(tag, YAML_NULL_TAG) == 0 : event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (bare && !*text)
        return NODE_BLANK;
    return bare && (strcmp(text, "~") == 0 || ballast_is_word(text, "null")) ? NODE_NULL
                                                                             : NODE_TEXT;
}

/* To YAML it is a letter, so it can quietly join a key to its value, or undo an indentation. */
static bool has_no_break_space_for_a_space(const yaml_event_t *event)
{
    const char *text = (const char *)event->data.scalar.value;
    return event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (strstr(text, ":" NO_BREAK_SPACE) || strncmp(text, NO_BREAK_SPACE, 2) == 0);
}

static bool take_scalar(builder *build, const yaml_event_t *event)
{
    size_t length = event->data.scalar.length;
    if (memchr(event->data.scalar.value, '\0', length))
        return REFUSE(build->problems, build->place, "text cannot hold a zero byte (remove it)");
    if (has_no_break_space_for_a_space(event))
        return REFUSE(build->problems, build->place, "not valid YAML (" NO_BREAK_CURE ")");
    if (!check_tag(build, (const char *)event->data.scalar.tag) ||
        !make_room(build, NODE_BYTES + length, 0))
        return false;
    ballast_node *node = new_node(build, kind_of_scalar(event));
    const char *text = keep(build, event->data.scalar.value);
    if (!node || !text)
        return out_of_memory(build);
    node->text = text;
    node->expanded_bytes = (uint32_t)(NODE_BYTES + length);
    return name_node(build, keep(build, event->data.scalar.anchor), node) &&
           attach(build, node, node->line);
}

static bool take_alias(builder *build, const char *name)
{
    const anchor *named = ballast_map_named(&build->anchors, name);
    if (!named)
        return REFUSE(build->problems, build->place,
                      "*%.60s refers to nothing (&%.60s must end before this line)", name, name);
    named->node->aliased = true;
    for (ballast_node *above = named->node->parent; above; above = above->parent)
        above->aliased = true;
    if (!make_room(build, named->node->expanded_bytes, named->node->levels))
        return false;
    if (is_collection(named->node))
        return attach(build, named->node, build->place.line);

    /* Its own node, so that a problem with it is reported on this line. */
    ballast_node *copy = new_node(build, named->node->kind);
    if (!copy)
        return out_of_memory(build);
    copy->text = named->node->text;
    return attach(build, copy, copy->line);
}

static bool open_level(builder *build, ballast_node_kind kind, const yaml_char_t *name,
                       const yaml_char_t *tag)
{
    size_t bytes_before = build->bytes;
    if (!check_tag(build, (const char *)tag) || !make_room(build, NODE_BYTES, 1))
        return false;
    ballast_node *node = new_node(build, kind);
    if (!node)
        return out_of_memory(build);
    node->levels = 1;
    build->levels[build->depth++] = (level){.node = node,
                                            .anchor = keep(build, name),
                                            .end = &node->entries,
                                            .bytes_before = bytes_before};
    return true;
}

static bool merge_one(builder *build, level *into, const ballast_node *source)
{
    if (source->kind != NODE_MAPPING)
        return REFUSE(build->problems, (ballast_place){.line = source->line},
                      "<< can only merge a group of keys (write <<: *name)");
    for (const ballast_entry *entry = source->entries; entry; entry = entry->next)
        if (!make_room(build, NODE_BYTES, 0) || !append(build, into, *entry))
            return false;
    return true;
}

static bool merge(builder *build, level *into)
{
    if (into->merged->kind != NODE_LIST)
        return merge_one(build, into, into->merged);
    for (const ballast_entry *item = into->merged->entries; item; item = item->next)
        if (!merge_one(build, into, item->value))
            return false;
    return true;
}

static bool close_level(builder *build)
{
    level *closing = &build->levels[--build->depth];
    if (closing->merged && !merge(build, closing))
        return false;
    closing->node->expanded_bytes = (uint32_t)(build->bytes - closing->bytes_before);
    return name_node(build, closing->anchor, closing->node) &&
           attach(build, closing->node, closing->node->line);
}

static bool take_event(builder *build, const yaml_event_t *event)
{
    build->place.line = (uint32_t)event->start_mark.line + 1;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return take_scalar(build, event);
    case YAML_ALIAS_EVENT:
        return take_alias(build, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return open_level(build, NODE_LIST, event->data.sequence_start.anchor,
                          event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return open_level(build, NODE_MAPPING, event->data.mapping_start.anchor,
                          event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return build->depth > 0 && close_level(build);
    default:
        return true;
    }
}

static bool take_events(builder *build, yaml_parser_t *parser, const char *text, size_t size)
{
    yaml_parser_set_input_string(parser, (const unsigned char *)text, size);
    yaml_event_t event;
    while (yaml_parser_parse(parser, &event)) {
        bool last = event.type == YAML_STREAM_END_EVENT;
        bool taken = take_event(build, &event);
        yaml_event_delete(&event);
        if (last || !taken)
            return taken;
    }
    /* libyaml does not always say that it was memory. */
    if (parser->error == YAML_MEMORY_ERROR || parser->error == YAML_NO_ERROR)
        return out_of_memory(build);
    return ballast_refuse_syntax(parser, text, size, build->problems);
}

const ballast_node *ballast_document_read(const void *text, size_t size, ballast_arena *arena,
                                          ballast_problems *problems)
{
    static const ballast_node nothing = {.kind = NODE_BLANK, .text = ""};
    builder build = {.arena = arena, .problems = problems};
    if (size > MOST_FILE_BYTES) {
        ballast_problems_add(problems, BALLAST_ERROR_INVALID, build.place,
                             "the file is over %d MiB (split it)", MOST_FILE_BYTES >> 20);
        return NULL;
    }
    if (ballast_count_tag_directives(text, size) > MOST_TAG_DIRECTIVES) {
        ballast_problems_add(problems, BALLAST_ERROR_INVALID, build.place,
                             "the file has over %d %%TAG lines (settings need none)",
                             MOST_TAG_DIRECTIVES);
        return NULL;
    }
    yaml_parser_t parser;
    char *copy = calloc(size + 1, 1);
    if (!copy || !yaml_parser_initialize(&parser)) {
        free(copy);
        out_of_memory(&build);
        return NULL;
    }
    memcpy(copy, size ? text : "", size);
    ballast_join_surrogates(copy, &size);
    bool whole = take_events(&build, &parser, copy, size);
    free(copy);
    yaml_parser_delete(&parser);
    ballast_map_clear(&build.anchors);
    if (!whole)
        return NULL;
    return build.root ? build.root : &nothing;
}
