"""Reads what the gateway gave out with the official libraries. It prints the spans in the files that it is given."""

import json
import sys
from pathlib import Path

from openapi_pydantic import parse_obj
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

parse_obj(json.loads(Path("openapi.json").read_text()))
spans = [
    {
        "name": span.name,
        "trace": span.trace_id.hex(),
        "span": span.span_id.hex(),
        "parent": span.parent_span_id.hex(),
        "error": span.status.code == span.status.STATUS_CODE_ERROR,
        "service": resource.resource.attributes[0].value.string_value,
        **{attribute.key: attribute.value.string_value for attribute in span.attributes},
    }
    for name in sys.argv[1:]
    for resource in ExportTraceServiceRequest.FromString(Path(name).read_bytes()).resource_spans
    for span in resource.scope_spans[0].spans
]
print(json.dumps(spans))
