# Ballast's alerts, for Prometheus 2.42 or later. docs/on-call.md says what to do about each.
#
# Like the library's own, they judge each process by itself, against that guard's alert_* and
# window_min_calls settings. They come from counters, so trouble between two scrapes is not missed.
# Rates cover 2 minutes, which needs a scrape at least once a minute.
groups:
  - name: ballast
    rules:
      - record: ballast:enough_calls:bool2m
        expr: increase(ballast_calls_reached_total[2m]) >= bool ballast_alert_min_calls

      - record: ballast:errors:ratio2m
        expr: |
          rate(ballast_call_errors_total[2m]) / rate(ballast_calls_reached_total[2m])
          and ballast:enough_calls:bool2m == 1

      - record: ballast:retries:ratio2m
        expr: |
          (rate(ballast_retries_total[2m]) + rate(ballast_retries_refused_total[2m]))
          / (rate(ballast_attempt_duration_seconds_count[2m]) + rate(ballast_retries_refused_total[2m]))
          and ballast:enough_calls:bool2m == 1

      - alert: BallastBreakerOpen
        expr: |
          max without (rule) (ballast_alert_firing{rule="breaker_open"}) == 1
          or increase(ballast_breaker_openings_total[2m]) > 0
        keep_firing_for: 1m
        labels: {severity: critical, level: red}
        annotations:
          summary: 'The breaker for {{ $labels.dependency }} has opened'

      - alert: BallastErrorRate
        expr: |
          ballast:errors:ratio2m
          > ignoring (rule) ballast_alert_threshold_ratio{rule="error_rate"}
        keep_firing_for: 1m
        labels: {severity: critical, level: red}
        annotations:
          summary: '{{ $labels.dependency }} fails {{ $value | humanizePercentage }} of calls'

      - alert: BallastRetryRate
        expr: |
          ballast:retries:ratio2m
          > ignoring (rule) ballast_alert_threshold_ratio{rule="retry_rate"}
        keep_firing_for: 1m
        labels: {severity: critical, level: red}
        annotations:
          summary: 'The retry rate of {{ $labels.dependency }} is {{ $value | humanizePercentage }}'

      - alert: BallastLastingRetryRate
        expr: |
          ballast:retries:ratio2m
          > ignoring (rule) ballast_alert_threshold_ratio{rule="lasting_retry_rate"}
        for: 5m # keep it the same as alert_yellow_for
        keep_firing_for: 1m
        labels: {severity: warning, level: yellow}
        annotations:
          summary: 'The retry rate of {{ $labels.dependency }} has stayed high'

      - alert: BallastQuotaStore
        expr: max without (rule) (ballast_alert_firing{rule="quota_store"}) == 1
        keep_firing_for: 1m
        labels: {severity: warning, level: yellow}
        annotations:
          summary: 'The shared quota of {{ $labels.dependency }} cannot be reached'

      - alert: BallastOverload
        expr: max without (rule) (ballast_alert_firing{rule="overload"}) == 1
        keep_firing_for: 1m
        labels: {severity: warning, level: yellow}
        annotations:
          summary: '{{ $labels.dependency }} is overloaded, and calls to it are being turned away'

      - alert: BallastRouteOpen
        expr: |
          max without (rule) (ballast_alert_firing{rule="route_open"}) == 1
          or increase(ballast_route_openings_total[2m]) > 0
        keep_firing_for: 1m
        labels: {severity: warning, level: yellow}
        annotations:
          summary: 'A route of {{ $labels.dependency }} is cut off, while others work'

      # The library tells of these two with events.

      - alert: BallastCertificateError
        expr: sum without (verdict, cause) (increase(ballast_attempts_total{cause="certificate"}[2m])) > 0
        keep_firing_for: 1m
        labels: {severity: critical, level: red}
        annotations:
          summary: 'A certificate for {{ $labels.dependency }} was refused'

      - alert: BallastReloadFailed
        expr: ballast_reload_failing == 1
        labels: {severity: warning, level: yellow}
        annotations:
          summary: 'New settings were refused, and the old ones are still in use'
