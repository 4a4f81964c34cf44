# A file in the format of release 0.1. Every later release must read it the same way.
x-patient: &patient
  attempt_timeout: 10s
  total_timeout: 1m30s

defaults:
  preset: internal
  breaker_failures: 4

dependencies:
  stock:
    url: http://127.0.0.1:8081
    breaker_failures: 3
    fallback_body: '{"in_stock": null}'
    fallback_type: application/json
  payments:
    preset: external
    url: https://shop:hunter2@payments.example/v1
    rate_limit: 600/min
    retry_budget: 20%
    jitter_factor: 0.75
    max_response: 2MiB
    redirects: off
  reports:
    <<: *patient
    base_delay: 0.25s
    max_concurrent: 8
  search:
