/* A user's program that calls nothing in the core, so that only libballast leads the loader to it.
 */
#include <ballast/http.h>
#include <stdio.h>

int main(void)
{
    return puts(ballast_delivery_name(BALLAST_ANSWERED)) < 0;
}
