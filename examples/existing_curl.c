/*
 * A libcurl program with a GET, a form POST and a file upload, in which ballast_curl_perform() has
 * taken the place of curl_easy_perform(). Run it as: existing_curl URL FILE
 */
#include <ballast/curl.h>
#include <stdio.h>
#include <sys/stat.h>

static ballast_guard *guard;

static bool report(const char *what, CURL *curl, CURLcode code)
{
    long status = 0;
    if (code == CURLE_OK) {
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        printf("\n%s: status %ld\n", what, status);
    } else {
        printf("\n%s: %s\n", what, curl_easy_strerror(code));
    }
    curl_easy_reset(curl);
    return status / 100 == 2;
}

/* Once Ballast knows where the reply goes, it can keep an error page back and try again. */
static bool get(CURL *curl, const char *url)
{
    curl_easy_setopt(curl, CURLOPT_URL, url);
    ballast_curl_options options;
    ballast_curl_options_init(&options);
    options.write_data = stdout;
    return report("get", curl, ballast_curl_perform(guard, curl, &options, NULL));
}

/* With no options, a write is retried only while it has not been sent. */
static bool post_form(CURL *curl, const char *url, const char *path)
{
    curl_mime *form = curl_mime_init(curl);
    curl_mimepart *part = curl_mime_addpart(form);
    curl_mime_name(part, "invoice");
    curl_mime_filedata(part, path);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_MIMEPOST, form);
    bool ok = report("form", curl, ballast_curl_perform(guard, curl, NULL, NULL));
    curl_mime_free(form);
    return ok;
}

static bool upload(CURL *curl, const char *url, const char *path)
{
    struct stat about;
    FILE *file = stat(path, &about) == 0 ? fopen(path, "rb") : NULL;
    if (!file) {
        perror(path);
        return false;
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, file);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)about.st_size);
    bool ok = report("upload", curl, ballast_curl_perform(guard, curl, NULL, NULL));
    fclose(file);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: existing_curl URL FILE\n");
        return 2;
    }
    curl_global_init(CURL_GLOBAL_DEFAULT);
    CURL *curl = curl_easy_init();
    guard = ballast_guard_new("stock", NULL, NULL);

    bool ok = curl && guard && get(curl, argv[1]) && post_form(curl, argv[1], argv[2]) &&
              upload(curl, argv[1], argv[2]);

    ballast_curl_cleanup(curl);
    ballast_guard_free(guard);
    curl_global_cleanup();
    return !ok;
}
