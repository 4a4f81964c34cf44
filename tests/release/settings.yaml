# Every key and preset of release 0.1, and the ways to write a value.
defaults:
  proxy: http://me:s3cret@127.0.0.1:3128

dependencies:
  default: {proxy: null}
  internal: {preset: internal, jitter: equal, rate_limit: 1000/day, max_response: 1GB}
  external: {preset: external, jitter: decorrelated, rate_limit: 600/min, redirects: off}
  interactive: {preset: interactive, jitter: proportional, breaker_force: open}
  transfer: {preset: transfer, jitter: none, max_response: off, total_timeout: false}
  batch: {preset: batch, jitter: fixed, jitter_range: 40ms, breaker_open: 5s}
  Every-Key:
    MAX_RETRIES: 2
    base_delay: 250 ms
    max_delay: 1m30s
    multiplier: 1.5
    jitter: Full
    jitter_factor: 0.75
    retry_budget: 20%
    retry_reserve: 7
    connect_timeout: 0.25s
    read_timeout: 3s
    attempt_timeout: 2h
    total_timeout: 1d
    max_concurrent: 9
    breaker_failures: 11
    breaker_silence: 0
    breaker_open: 300ms
    breaker_open_max: 1min
    breaker_probes: 3
    breaker_successes: 4
    breaker_max_wait: off
    breaker_force: closed
    breaker_failure_rate: 0.5
    breaker_retry_rate: 60%
    window: 20s
    window_min_calls: 13
    rate_limit: 5/10s
    rate_burst: 6
    rate_max_wait: 4s
    rate_pause_max: 8s
    rate_store: redis://:s3cret@127.0.0.1:6380/2
    rate_key: shared key
    rate_replicas: 12
    alert_yellow_retry_rate: 15%
    alert_yellow_for: 2m
    alert_red_retry_rate: off
    alert_red_error_rate: 0.1%
    url: https://key:@127.0.0.1:8443/v1/a%20b?appid=s3cret
    max_response: 4096
    redirects: any
    proxy: none
    ca_file: certificate.pem
    client_cert: certificate.pem
    client_key: key.pem
    dns_fallback: https://127.0.0.1:8053/dns-query
    fallback_body: ' {"naïve": "#1"} '
    fallback_status: 203
    fallback_type: application/json; charset=utf-8
    fallback_stale: 10m
    fallback_stale_size: 512KiB
