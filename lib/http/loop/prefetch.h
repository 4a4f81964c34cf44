/*
 * With many calls in flight, a call's state has left the processor's cache by the time that its
 * reply comes. Asking for all of it at once is quicker than missing it line by line.
 */
#ifndef BALLAST_HTTP_LOOP_PREFETCH_H
#define BALLAST_HTTP_LOOP_PREFETCH_H

#include "http/curl/connection.h"

void ballast_prefetch_transfer(const transfer_places *places);

#endif
