/* Prints what each key means for each dependency in a settings file, with nothing masked. */
#include <ballast/config.h>
#include <stdio.h>
#include <stdlib.h>

static void print_setting(const ballast_dependency *dependency, const char *key)
{
    ballast_value value;
    if (!ballast_policy_get(&dependency->policy, key, &value) &&
        !ballast_http_options_get(&dependency->http, key, &value) &&
        !ballast_fleet_options_get(&dependency->fleet, key, &value))
        return;

    printf("%s.%s = ", dependency->name, key);
    if (value.off)
        puts("off");
    else if (value.kind == BALLAST_VALUE_TEXT)
        puts(value.string);
    else
        printf("%.17g\n", value.number);
}

int main(int argc, char **argv)
{
    ballast_error error = {.message = "usage: settings FILE"};
    ballast_config *config = argc == 2 ? ballast_config_load(argv[1], NULL, &error) : NULL;
    if (!config) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }

    for (size_t i = 0; i < ballast_config_count(config); i++)
        for (size_t key = 0; ballast_config_key(key); key++)
            print_setting(ballast_config_at(config, i), ballast_config_key(key));
    ballast_config_free(config);
    return EXIT_SUCCESS;
}
