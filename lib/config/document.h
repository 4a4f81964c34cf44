/* YAML as a tree, with aliases and merge keys resolved. It knows nothing of settings. */
#ifndef BALLAST_CONFIG_DOCUMENT_H
#define BALLAST_CONFIG_DOCUMENT_H

#include "config/problems.h"

enum {
    MOST_FILE_BYTES = 16 << 20,
    /* These two hold for the document as it would be with every alias written out. */
    MOST_EXPANDED_BYTES = 64 << 20,
    MOST_LEVELS = 32
};

typedef enum ballast_node_kind {
    NODE_BLANK, /* nothing was written */
    NODE_NULL,  /* null or ~ */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAPPING,
} ballast_node_kind;

typedef struct ballast_node {
    ballast_node_kind kind;
    uint32_t line;
    const char *text; /* all but LIST and MAPPING */
    /* A mapping's own entries come first, then the merged ones, so the first of a key wins. */
    struct ballast_entry *entries;
    bool aliased; /* an alias refers to it, or to something in it */

    uint8_t levels;
    uint32_t expanded_bytes;
    struct ballast_node *parent;
} ballast_node;

typedef struct ballast_entry {
    const ballast_node *key; /* NULL in a list */
    const ballast_node *value;
    const ballast_node *written_in;
    uint32_t line; /* of the value, or of the alias that stands for it */
    struct ballast_entry *next;
} ballast_entry;

/* Whether one mapping has the key of both, rather than one hiding the other in a merge. */
static inline bool entry_repeats(const ballast_entry *entry, const ballast_entry *earlier)
{
    return entry->written_in == earlier->written_in && entry->key != earlier->key;
}

/* The tree lives in `arena`. NULL after adding a problem. */
const ballast_node *ballast_document_read(const void *text, size_t size, ballast_arena *arena,
                                          ballast_problems *problems);

#endif
