/* Holding a transfer back, until its driver offers it its bytes again. */
#ifndef BALLAST_HTTP_TRANSFER_PAUSE_H
#define BALLAST_HTTP_TRANSFER_PAUSE_H

#include "http/call/attempt.h"

/* `direction` is a CURLPAUSE_ bit. Unless someone will resume it, it is soon tried again. */
void ballast_transfer_pause(http_attempt *attempt, int direction, bool someone_will_resume);

/* Has the driver end the pause after that time, whether or not the transfer is paused. */
void ballast_transfer_offer_again(http_attempt *attempt, ballast_time delay);

#endif
