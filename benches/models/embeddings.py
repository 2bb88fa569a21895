"""Serves a sentence-transformers model in ONNX form as /v1/embeddings. Arguments: its folder, and a port."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

onnxruntime.disable_telemetry_events()
TOKENIZER = Tokenizer.from_file(f"{sys.argv[1]}/tokenizer.json")
TOKENIZER.no_padding()
TOKENIZER.enable_truncation(256)
MODEL = onnxruntime.InferenceSession(f"{sys.argv[1]}/onnx/model.onnx")


def embed(text: str) -> list[float]:
    ids = np.array([TOKENIZER.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return [float(mean) for mean in MODEL.run(None, inputs)[0][0].mean(axis=0)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        data = [{"index": index, "embedding": embed(text)} for index, text in enumerate(texts)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
