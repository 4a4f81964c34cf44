#include "fetch/form.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

/* Ends the text before `option`, and returns that option's value. */
static const char *cut_at(char *option)
{
    if (!option)
        return NULL;
    *option = '\0';
    return strchr(option + 1, '=') + 1;
}

static bool take_file(ballast_http_part *part, char *path)
{
    char *type = strstr(path, ";type=");
    part->filename = cut_at(strstr(path, ";filename="));
    part->type = cut_at(type);
    part->file = path;
    return access(path, R_OK) == 0 ||
           cli_complain("-F %s=@%s: %s", part->name, path, strerror(errno));
}

bool fetch_form_add(fetch_form *form, const char *field, bool literal)
{
    if (!strchr(field, '='))
        return cli_complain("a form's field needs a name, as in name=text or name=@file");
    char *name = cli_must(strdup(field));
    char *value = strchr(name, '=');
    *value++ = '\0';
    form->parts = cli_must(realloc(form->parts, (form->count + 2) * sizeof *form->parts));
    ballast_http_part *part = &form->parts[form->count++];
    ballast_http_part_init(part, name);
    ballast_http_part_init(part + 1, NULL);
    if (*value == '@' && !literal)
        return take_file(part, value + 1);
    part->text = value;
    return true;
}

void fetch_form_free(fetch_form *form)
{
    for (size_t i = 0; i < form->count; i++)
        free((void *)form->parts[i].name);
    free(form->parts);
}
