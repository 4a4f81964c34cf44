/* How long a reply asks the client to wait, in each of the spellings that servers use. */
#ifndef BALLAST_HTTP_MESSAGE_RETRY_AFTER_H
#define BALLAST_HTTP_MESSAGE_RETRY_AFTER_H

#include <ballast/http.h>

/* False, with a wait of 0, if the reply names none that can be read. */
bool ballast_http_retry_after(const ballast_http_reply *reply, ballast_time *wait);

#endif
