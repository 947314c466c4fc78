"""Runs dsh against a collector, and prints each span's path from the root."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from google.protobuf.json_format import Parse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

bodies = []


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        bodies.append((self.path, self.headers["x-team"], self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(200)
        self.end_headers()


server = HTTPServer(("127.0.0.1", 0), Collector)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
os.environ["OTEL_EXPORTER_OTLP_HEADERS"] = "x-team=a%20b"
subprocess.run([sys.argv[1], "headless", "go"], check=True)
is_binary = os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] == "http/protobuf"

spans = {}
for route, team, body in bodies:
    assert (route, team) == ("/v1/traces", "a b")
    request = ExportTraceServiceRequest.FromString(body) if is_binary else Parse(body, ExportTraceServiceRequest())
    for span in request.resource_spans[0].scope_spans[0].spans:
        spans[span.span_id] = span


def path(key):
    return f"{path(spans[key].parent_span_id)}/{spans[key].name}" if key else ""


print("\n".join(map(path, spans)))
