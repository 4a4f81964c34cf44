/* All of ballast-core. HTTP, settings files and the shared quota have headers of their own. */
#ifndef BALLAST_BALLAST_H
#define BALLAST_BALLAST_H

#include <ballast/balance.h>
#include <ballast/breaker.h>
#include <ballast/call.h>
#include <ballast/concurrency.h>
#include <ballast/context.h>
#include <ballast/guard.h>
#include <ballast/limiter.h>
#include <ballast/observer.h>
#include <ballast/report.h>
#include <ballast/retry.h>
#include <ballast/route.h>
#include <ballast/tenant.h>
#include <ballast/wait.h>

#endif
