#include "config/text.h"

#include <string.h>

const char *ballast_text_trim(ballast_arena *arena, const char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    return text[length] ? ballast_arena_copy(arena, text, length) : text;
}

const char *ballast_text_not_a_path(const char *text)
{
    static const char pem_in_base64[] = "LS0tLS1CRUdJTi"; /* as in a Kubernetes Secret */
    if (strchr(text, '\n') || strstr(text, "-----BEGIN") || strstr(text, pem_in_base64))
        return "takes a file's path, not its contents (save them in a file, and name that)";
    if (strstr(text, "://"))
        return "takes a file's path, not a URL (save the file on this machine, and name that)";
    if (strncmp(text, "~/", 2) == 0)
        return "only a shell knows what ~ stands for (write the whole path)";
    return NULL;
}

static bool encloses(const char *text, const char *opening, const char *closing)
{
    const char *start = strstr(text, opening);
    return start && strstr(start, closing);
}

bool ballast_text_has_placeholder(const char *text)
{
    return encloses(text, "${", "}") || encloses(text, "{{", "}}");
}

bool ballast_text_is_spoilt_json(const char *text)
{
    if (*text != '{' && *text != '[')
        return false;
    bool spoilt = false;
    char last = '\0';
    for (bool quoted = false; *text; text++) {
        if (quoted && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        spoilt |= !quoted && (unsigned char)*text > 0x7f;
        if (!strchr(BLANKS, *text))
            last = *text;
    }
    return spoilt && (last == '}' || last == ']');
}
