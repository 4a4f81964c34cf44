/*
 * OpenTelemetry spans from an observer: one for the call, with a child for each attempt. It makes
 * one GET and prints the spans. docs/tracing.md says how to build it.
 *
 *   spans URL
 */
#include <ballast/http.h>
#include <ballast/observer.h>
#include <opentelemetry/exporters/ostream/span_exporter_factory.h>
#include <opentelemetry/ext/http/common/url_parser.h>
#include <opentelemetry/sdk/trace/simple_processor_factory.h>
#include <opentelemetry/sdk/trace/tracer_provider_factory.h>
#include <opentelemetry/semconv/error_attributes.h>
#include <opentelemetry/semconv/http_attributes.h>
#include <opentelemetry/semconv/server_attributes.h>
#include <opentelemetry/semconv/url_attributes.h>
#include <opentelemetry/trace/propagation/http_trace_context.h>

#include <iostream>
#include <memory>
#include <string>

namespace
{

namespace otel = opentelemetry;
namespace semconv = otel::semconv;
using span_ptr = otel::nostd::shared_ptr<otel::trace::Span>;

struct call_spans {
    span_ptr call, attempt, hedge;
    int64_t attempts = 0;
};

span_ptr &span_of(const ballast_attempt *attempt, void *state)
{
    auto *spans = static_cast<call_spans *>(state);
    return attempt->hedge ? spans->hedge : spans->attempt;
}

/* Lets OpenTelemetry write traceparent and tracestate into an attempt's request. */
class header_carrier : public otel::context::propagation::TextMapCarrier
{
public:
    explicit header_carrier(const ballast_outgoing *request) : request_(request) {}
    otel::nostd::string_view Get(otel::nostd::string_view /*name*/) const noexcept override
    {
        return "";
    }
    void Set(otel::nostd::string_view name, otel::nostd::string_view value) noexcept override
    {
        request_->add_header(std::string(name).c_str(), std::string(value).c_str(),
                             request_->carrier);
    }

private:
    const ballast_outgoing *request_;
};

/* Without its user, password and query, which may be secret. */
void describe_url(otel::trace::Span &span, const char *text)
{
    otel::ext::http::common::UrlParser url(text);
    if (!url.success_)
        return;
    span.SetAttribute(semconv::url::kUrlFull, url.scheme_ + "://" + url.host_ + ":" +
                                                  std::to_string(url.port_) + url.path_);
    span.SetAttribute(semconv::server::kServerAddress, url.host_);
    span.SetAttribute(semconv::server::kServerPort, int{url.port_});
}

void mark_error(otel::trace::Span &span, const std::string &type)
{
    span.SetAttribute(semconv::error::kErrorType, type);
    span.SetStatus(otel::trace::StatusCode::kError);
}

/* The observer. Its `user` is the tracer. No exception may pass through Ballast's C frames. */

void *call_began(const ballast_guard *guard, const ballast_call_options *options,
                 ballast_time /*now*/, void *tracer) noexcept
{
    /* The parent is this thread's active span, unless the call's `trace` points to another. */
    otel::trace::StartSpanOptions start;
    if (options->trace)
        start.parent = *static_cast<const otel::trace::SpanContext *>(options->trace);
    auto spans = std::make_unique<call_spans>();
    spans->call =
        static_cast<otel::trace::Tracer *>(tracer)->StartSpan(ballast_guard_name(guard), start);
    return spans.release();
}

void attempt_began(const ballast_attempt *attempt, void *state, void *tracer) noexcept
{
    auto &spans = *static_cast<call_spans *>(state);
    otel::trace::StartSpanOptions start;
    start.parent = spans.call->GetContext();
    start.kind = otel::trace::SpanKind::kClient;
    span_ptr span = static_cast<otel::trace::Tracer *>(tracer)->StartSpan("HTTP", start);
    if (spans.attempts > 0)
        span->SetAttribute(semconv::http::kHttpRequestResendCount, spans.attempts);
    if (attempt->hedge)
        span->SetAttribute("ballast.hedge", true);
    if (attempt->endpoint)
        span->SetAttribute("ballast.endpoint", attempt->endpoint->name);
    spans.attempts++;
    span_of(attempt, state) = span;
}

void attempt_sending(const ballast_attempt *attempt, const ballast_outgoing *request, void *state,
                     void * /*tracer*/) noexcept
{
    const span_ptr &span = span_of(attempt, state);
    if (request->method) {
        span->UpdateName(request->method);
        span->SetAttribute(semconv::http::kHttpRequestMethod, request->method);
    }
    if (request->url)
        describe_url(*span, request->url);
    header_carrier carrier(request);
    otel::context::Context context;
    otel::trace::propagation::HttpTraceContext().Inject(carrier,
                                                        otel::trace::SetSpan(context, span));
}

void attempt_ended(const ballast_attempt *attempt, ballast_verdict /*verdict*/, ballast_cause cause,
                   ballast_time /*now*/, void *state, void * /*tracer*/) noexcept
{
    otel::trace::Span &span = *span_of(attempt, state);
    if (attempt->code != 0)
        span.SetAttribute(semconv::http::kHttpResponseStatusCode, attempt->code);
    if (cause == BALLAST_CAUSE_STATUS)
        mark_error(span, std::to_string(attempt->code));
    else if (cause != BALLAST_CAUSE_NONE && cause != BALLAST_CAUSE_CANCELLED)
        mark_error(span, ballast_cause_name(cause));
    span.End();
}

void call_ended(const ballast_result *result, void *state, void * /*tracer*/) noexcept
{
    std::unique_ptr<call_spans> spans(static_cast<call_spans *>(state));
    spans->call->SetAttribute("ballast.outcome", ballast_outcome_name(result->outcome));
    if (result->outcome != BALLAST_OK)
        spans->call->SetAttribute("ballast.reason", ballast_reason_name(result->reason));
    if (result->outcome == BALLAST_FAILED && result->reason != BALLAST_REASON_CANCELLED)
        mark_error(*spans->call, ballast_reason_name(result->reason));
    spans->call->End();
}

/* `tracer` must outlive the guard's calls. */
bool trace_calls(ballast_guard *guard, otel::trace::Tracer *tracer, ballast_error *error)
{
    ballast_observer observer;
    ballast_observer_init(&observer);
    observer.call_began = call_began;
    observer.attempt_began = attempt_began;
    observer.attempt_sending = attempt_sending;
    observer.attempt_ended = attempt_ended;
    observer.call_ended = call_ended;
    observer.user = tracer;
    return ballast_guard_add_observer(guard, &observer, error);
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::cerr << "usage: spans URL\n";
        return 2;
    }
    /* A real service would export with OTLP here. */
    auto provider = otel::sdk::trace::TracerProviderFactory::Create(
        otel::sdk::trace::SimpleSpanProcessorFactory::Create(
            otel::exporter::trace::OStreamSpanExporterFactory::Create()));
    auto tracer = provider->GetTracer("ballast", BALLAST_VERSION);

    ballast_error error;
    ballast_guard *guard = ballast_guard_new("stock", nullptr, &error);
    ballast_http *client = guard && trace_calls(guard, tracer.get(), &error)
                               ? ballast_http_new(guard, nullptr, &error)
                               : nullptr;
    ballast_guard_free(guard);
    if (!client) {
        std::cerr << error.message << '\n';
        return 1;
    }
    const ballast_http_response *response = ballast_http_get(client, argv[1]);
    bool ok = response->result.outcome == BALLAST_OK;
    ballast_http_response_free(response);
    ballast_http_free(client);
    return ok ? 0 : 1;
}
