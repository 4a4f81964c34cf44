#include "http/transfer/pause.h"

#include "core/base/arith.h"

#define OFFER_AGAIN_AFTER BALLAST_MILLISECOND

void ballast_transfer_offer_again(http_attempt *attempt, ballast_time delay)
{
    http_transfer *transfer = &attempt->transfer;
    transfer->offer_again_at = time_min(transfer->offer_again_at, ballast_now() + delay);
    if (attempt->driver.hasten)
        attempt->driver.hasten(attempt->driver.user);
}

void ballast_transfer_pause(http_attempt *attempt, int direction, bool someone_will_resume)
{
    attempt->transfer.paused |= direction;
    if (!someone_will_resume || !attempt->driver.hasten)
        ballast_transfer_offer_again(attempt, OFFER_AGAIN_AFTER);
}
