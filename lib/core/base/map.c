#include "core/base/map.h"

#include <search.h>
#include <string.h>

static int by_name(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

#define ORDER_OF(map) ((map)->compare ? (map)->compare : by_name)

static void *item_in(void *node)
{
    return node ? *(void **)node : NULL;
}

void *ballast_map_add(ballast_map *map, void *item)
{
    return item_in(tsearch(item, &map->root, ORDER_OF(map)));
}

void *ballast_map_find(const ballast_map *map, const void *key)
{
    return item_in(tfind(key, &map->root, ORDER_OF(map)));
}

void *ballast_map_named(const ballast_map *map, const char *name)
{
    return ballast_map_find(map, &name);
}

void ballast_map_remove(ballast_map *map, const void *item)
{
    tdelete(item, &map->root, ORDER_OF(map));
}

void ballast_map_clear(ballast_map *map)
{
    while (map->root)
        ballast_map_remove(map, item_in(map->root));
}
