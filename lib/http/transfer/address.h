/*
 * Which of a name's addresses a transfer goes to. It is its endpoint's if that has one, and
 * otherwise it goes "by name": libcurl looks the name up, and tries each address in turn.
 */
#ifndef BALLAST_HTTP_TRANSFER_ADDRESS_H
#define BALLAST_HTTP_TRANSFER_ADDRESS_H

#include "http/call/attempt.h"

/* Before each transfer. */
void ballast_address_choose(http_attempt *attempt, ballast_time now);

/* Tells libcurl, and after the transfer takes that back. */
CURLcode ballast_address_set(http_attempt *attempt);
void ballast_address_unset(http_attempt *attempt);

/* libcurl is about to connect to this one; and it has a new connection to this one. */
void ballast_address_opening(http_attempt *attempt, const struct sockaddr *address);
void ballast_address_connected(http_attempt *attempt, const char *address);

/* For a transfer that could not connect: true if the next will go to another address. */
bool ballast_address_detour(http_attempt *attempt);

/* For a transfer whose lookup failed: true if the next will go to an address from an old answer. */
bool ballast_address_fall_back(http_attempt *attempt);

/* For an attempt that has its verdict: whether its retry would gain by a lookup that is running. */
bool ballast_address_is_awaited(http_attempt *attempt, ballast_time now);

/* At the attempt's end: gives its outcome to the endpoint that it really reached. */
void ballast_address_settle(http_attempt *attempt);

#endif
