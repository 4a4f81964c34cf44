# For `promtool test rules`. A sample a minute, which is the rarest scrape that the rules allow.
rule_files:
  - ../../../examples/monitoring/alerts.yml
evaluation_interval: 1m

tests:
  - name: 11% retries turn yellow 5 minutes after they are first seen, and never red
    interval: 1m
    input_series:
      - &min_calls {series: 'ballast_alert_min_calls{dependency="stock"}', values: 20x20}
      - &yellow {series: 'ballast_alert_threshold_ratio{dependency="stock",rule="lasting_retry_rate"}', values: 0.1x20}
      - &red {series: 'ballast_alert_threshold_ratio{dependency="stock",rule="retry_rate"}', values: 0.3x20}
      - &calls {series: 'ballast_calls_reached_total{dependency="stock"}', values: 0+700x20}
      - &attempts {series: 'ballast_attempt_duration_seconds_count{dependency="stock"}', values: 0+1000x20}
      - &none_refused {series: 'ballast_retries_refused_total{dependency="stock"}', values: 0x20}
      - {series: 'ballast_retries_total{dependency="stock"}', values: 0+110x20}
    alert_rule_test:
      - {eval_time: 5m, alertname: BallastLastingRetryRate}
      - eval_time: 6m
        alertname: BallastLastingRetryRate
        exp_alerts:
          - exp_labels: {dependency: stock, severity: warning, level: yellow}
            exp_annotations: {summary: 'The retry rate of stock has stayed high'}
      - {eval_time: 6m, alertname: BallastRetryRate}

  - name: 9% retries raise nothing
    interval: 1m
    input_series:
      - *min_calls
      - *yellow
      - *red
      - *calls
      - *attempts
      - *none_refused
      - {series: 'ballast_retries_total{dependency="stock"}', values: 0+90x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: BallastLastingRetryRate}

  - name: 31% retries turn red at once
    interval: 1m
    input_series:
      - *min_calls
      - *yellow
      - *red
      - *calls
      - *attempts
      - *none_refused
      - {series: 'ballast_retries_total{dependency="stock"}', values: 0+310x20}
    alert_rule_test:
      - eval_time: 1m
        alertname: BallastRetryRate
        exp_alerts:
          - exp_labels: {dependency: stock, severity: critical, level: red}
            exp_annotations: {summary: 'The retry rate of stock is 31%'}

  - name: retries that the budget refused count
    interval: 1m
    input_series:
      - *min_calls
      - *yellow
      - *red
      - *calls
      - *attempts
      - {series: 'ballast_retries_refused_total{dependency="stock"}', values: 0+1000x20}
      - {series: 'ballast_retries_total{dependency="stock"}', values: 0x20}
    alert_rule_test:
      - eval_time: 1m
        alertname: BallastRetryRate
        exp_alerts:
          - exp_labels: {dependency: stock, severity: critical, level: red}
            exp_annotations: {summary: 'The retry rate of stock is 50%'}

  - name: 6% errors turn red, and clear when traffic stops
    interval: 1m
    input_series:
      - *min_calls
      - &errors {series: 'ballast_alert_threshold_ratio{dependency="stock",rule="error_rate"}', values: 0.05x20}
      - {series: 'ballast_calls_reached_total{dependency="stock"}', values: 0+100x5 500x15}
      - {series: 'ballast_call_errors_total{dependency="stock"}', values: 0+6x5 30x15}
    alert_rule_test:
      - eval_time: 1m
        alertname: BallastErrorRate
        exp_alerts:
          - exp_labels: {dependency: stock, severity: critical, level: red}
            exp_annotations: {summary: 'stock fails 6% of calls'}
      - {eval_time: 9m, alertname: BallastErrorRate}

  - name: 4% errors raise nothing
    interval: 1m
    input_series:
      - *min_calls
      - *errors
      - *calls
      - {series: 'ballast_call_errors_total{dependency="stock"}', values: 0+28x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: BallastErrorRate}

  - name: a dip under the threshold does not clear the alert
    interval: 1m
    input_series:
      - *min_calls
      - *errors
      - *calls
      - {series: 'ballast_call_errors_total{dependency="stock"}', values: 0 42 84 105 168}
    alert_rule_test:
      - eval_time: 3m
        alertname: BallastErrorRate
        exp_alerts:
          - exp_labels: {dependency: stock, severity: critical, level: red}
            exp_annotations: {summary: 'stock fails 6% of calls'}

  - name: a rate from too few calls does not count
    interval: 1m
    input_series:
      - *min_calls
      - *errors
      - {series: 'ballast_calls_reached_total{dependency="stock"}', values: 0+5x20}
      - {series: 'ballast_call_errors_total{dependency="stock"}', values: 0+5x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: BallastErrorRate}

  - name: a guard's own threshold is the one that counts
    interval: 1m
    input_series:
      - *min_calls
      - *calls
      - {series: 'ballast_alert_threshold_ratio{dependency="stock",rule="error_rate"}', values: 0.5x20}
      - {series: 'ballast_call_errors_total{dependency="stock"}', values: 0+280x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: BallastErrorRate}

  - name: a breaker that opens and closes between two scrapes is seen
    interval: 1m
    input_series:
      - {series: 'ballast_alert_firing{dependency="stock",rule="breaker_open"}', values: 0x20}
      - {series: 'ballast_breaker_openings_total{dependency="stock"}', values: 0 0 1x18}
    alert_rule_test:
      - {eval_time: 1m, alertname: BallastBreakerOpen}
      - eval_time: 2m
        alertname: BallastBreakerOpen
        exp_alerts:
          - exp_labels: {dependency: stock, severity: critical, level: red}
            exp_annotations: {summary: 'The breaker for stock has opened'}
      - {eval_time: 6m, alertname: BallastBreakerOpen}

  - name: a breaker that is held open stays red
    interval: 1m
    input_series:
      - {series: 'ballast_alert_firing{dependency="stock",rule="breaker_open"}', values: 1x20}
      - {series: 'ballast_breaker_openings_total{dependency="stock"}', values: 1x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: BallastBreakerOpen
        exp_alerts:
          - exp_labels: {dependency: stock, severity: critical, level: red}
            exp_annotations: {summary: 'The breaker for stock has opened'}

  - name: a route that opened between two scrapes is yellow
    interval: 1m
    input_series:
      - {series: 'ballast_route_openings_total{dependency="stock"}', values: 0 0 1x18}
    alert_rule_test:
      - {eval_time: 1m, alertname: BallastRouteOpen}
      - eval_time: 2m
        alertname: BallastRouteOpen
        exp_alerts:
          - exp_labels: {dependency: stock, severity: warning, level: yellow}
            exp_annotations: {summary: 'A route of stock is cut off, while others work'}
      - {eval_time: 8m, alertname: BallastRouteOpen}

  - name: an overload is yellow
    interval: 1m
    input_series:
      - {series: 'ballast_alert_firing{dependency="stock",rule="overload"}', values: 0 1 1 0x10}
    alert_rule_test:
      - {eval_time: 0m, alertname: BallastOverload}
      - eval_time: 1m
        alertname: BallastOverload
        exp_alerts:
          - exp_labels: {dependency: stock, severity: warning, level: yellow}
            exp_annotations: {summary: 'stock is overloaded, and calls to it are being turned away'}
      - {eval_time: 6m, alertname: BallastOverload}

  - name: a lost quota store is yellow
    interval: 1m
    input_series:
      - {series: 'ballast_alert_firing{dependency="stock",rule="quota_store"}', values: 0 1 1 0x10}
    alert_rule_test:
      - {eval_time: 0m, alertname: BallastQuotaStore}
      - eval_time: 1m
        alertname: BallastQuotaStore
        exp_alerts:
          - exp_labels: {dependency: stock, severity: warning, level: yellow}
            exp_annotations: {summary: 'The shared quota of stock cannot be reached'}
      - {eval_time: 5m, alertname: BallastQuotaStore}

  - name: one certificate error is red
    interval: 1m
    input_series:
      - {series: 'ballast_attempts_total{dependency="stock",verdict="broken",cause="certificate"}', values: 0 0 1x10}
      - {series: 'ballast_attempts_total{dependency="stock",verdict="transient",cause="tls"}', values: 0+9x12}
    alert_rule_test:
      - {eval_time: 1m, alertname: BallastCertificateError}
      - eval_time: 2m
        alertname: BallastCertificateError
        exp_alerts:
          - exp_labels: {dependency: stock, severity: critical, level: red}
            exp_annotations: {summary: 'A certificate for stock was refused'}

  - name: a refused reload is yellow until one succeeds
    interval: 1m
    input_series:
      - {series: ballast_reload_failing, values: 0 1 1 0}
    alert_rule_test:
      - eval_time: 2m
        alertname: BallastReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, level: yellow}
            exp_annotations: {summary: 'New settings were refused, and the old ones are still in use'}
      - {eval_time: 3m, alertname: BallastReloadFailed}
