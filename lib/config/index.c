#include "config/index.h"

#include <search.h>
#include <string.h>

static int by_name(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static void *item_in(void *node)
{
    return node ? *(void **)node : NULL;
}

void *ballast_index_add(ballast_index *index, void *item)
{
    return item_in(tsearch(item, &index->root, by_name));
}

void *ballast_index_find(const ballast_index *index, const char *name)
{
    return item_in(tfind(&name, &index->root, by_name));
}

void ballast_index_clear(ballast_index *index)
{
    while (index->root)
        tdelete(item_in(index->root), &index->root, by_name);
}
