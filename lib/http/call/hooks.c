#include "http/call/attempt.h"

const ballast_http_request *ballast_http_draft_request(const ballast_http_draft *draft)
{
    return draft->attempt->call->request;
}
