"""usage: spans.py PROGRAM. Runs the OpenTelemetry example against a server, and reads its spans."""
import http.server
import os
import re
import subprocess
import sys
import threading
import unittest

PROGRAM = sys.argv.pop()


class Scripted(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.parents.append(self.headers["traceparent"])
        self.send_response(self.server.statuses.pop(0))
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def spans_for(*statuses):
    with http.server.HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.statuses, server.parents = list(statuses), []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://ann:secret@127.0.0.1:{server.server_port}/items?key=secret"
        printed = subprocess.run([PROGRAM, url], stdout=subprocess.PIPE, text=True, timeout=60,
                                 env={**os.environ, "no_proxy": "*"}).stdout
        server.shutdown()
    spans = [dict(re.findall(r"^\s+([\w. ]+?) *: (.*)$", block, re.M))
             for block in re.findall(r"^\{$(.*?)^\}$", printed, re.M | re.S)]
    return server, printed, spans


class Spans(unittest.TestCase):
    def test_a_call_has_a_child_for_each_attempt(self):
        server, printed, (*attempts, call) = spans_for(503, 503, 200)
        self.assertEqual((call["name"], call["ballast.outcome"]), ("stock", "ok"))
        self.assertEqual(call["status"], "Unset")
        self.assertNotIn("secret", printed)
        self.assertEqual([(span["http.response.status_code"], span.get("error.type"),
                           span["status"], span.get("http.request.resend_count"))
                          for span in attempts],
                         [("503", "503", "Error", None), ("503", "503", "Error", "1"),
                          ("200", None, "Unset", "2")])
        self.assertEqual([parent[:-3] for parent in server.parents],
                         [f"00-{call['trace_id']}-{span['span_id']}" for span in attempts])
        for span in attempts:
            self.assertEqual(span["parent_span_id"], call["span_id"])
            self.assertEqual((span["name"], span["span kind"]), ("GET", "Client"))
            self.assertEqual(span["http.request.method"], "GET")
            self.assertEqual(span["server.address"], "127.0.0.1")
            self.assertEqual(span["server.port"], str(server.server_port))
            self.assertEqual(span["url.full"], f"http://127.0.0.1:{server.server_port}/items")

    def test_a_failed_call_says_why(self):
        _, _, (attempt, call) = spans_for(404)
        self.assertEqual(attempt["error.type"], "404")
        self.assertEqual((call["status"], call["error.type"]), ("Error", "rejected"))


unittest.main()
