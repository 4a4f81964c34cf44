#include "config/needs.h"

#include <string.h>

static bool is_met(const ballast_field *row, ballast_key needed,
                   const ballast_dependency *dependency)
{
    ballast_value value = ballast_key_get(needed, dependency);
    if (row->needs_choice)
        return strcmp(value.text, row->needs_choice) == 0;
    if (value.kind == BALLAST_VALUE_TEXT)
        return ballast_field_is_set(needed.row, value.string);
    return strcmp(value.text, "off") != 0;
}

/* What `defaults`, an alias or a merge gives may be there for other dependencies. */
static bool is_its_own(const ballast_section *section, const ballast_assignment *assignment)
{
    if (!assignment->entry)
        return true;
    const ballast_node *group = assignment->entry->written_in;
    return group == section->entry->value && !group->aliased;
}

/* So that settings can be written out in full. */
static bool is_default(ballast_key key, const ballast_dependency *dependency)
{
    ballast_value value = ballast_key_get(key, dependency);
    if (value.kind == BALLAST_VALUE_TEXT)
        return !ballast_field_is_set(key.row, value.string);
    ballast_dependency defaults = ballast_default_settings();
    return value.number == ballast_key_get(key, &defaults).number;
}

void ballast_warn_of_unmet_needs(const ballast_section *section, ballast_problems *problems)
{
    const ballast_dependency *dependency = &section->dependency;
    for (ballast_key key = ballast_key_first(); key.row; key = ballast_key_next(key)) {
        const ballast_field *row = key.row;
        const ballast_assignment *given =
            row->needs ? ballast_assignment_of(dependency, key) : NULL;
        if (!given || !is_its_own(section, given) || is_default(key, dependency))
            continue;
        ballast_key needed = ballast_key_named(row->needs);
        const ballast_assignment *other = ballast_assignment_of(dependency, needed);
        bool off_for_this_run = other && other->origin > given->origin;
        if (is_met(row, needed, dependency) || off_for_this_run)
            continue;
        ballast_place place = given->place;
        place.dependency = dependency->name;
        ballast_problems_add(problems, BALLAST_ERROR_NONE, place,
                             "%s: has no effect without %s%s%s (set that, or remove %s)", row->key,
                             row->needs, row->needs_choice ? ": " : "",
                             row->needs_choice ? row->needs_choice : "", row->key);
    }
}
