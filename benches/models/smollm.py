"""Greedy decoding with a SmolLM2 model, on numpy alone."""

import json
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import deserialize
from tokenizers import Tokenizer


def widen(tensor: dict[str, Any]) -> Any:
    """A bfloat16 is the upper half of a float32."""
    return (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view(np.float32).reshape(tensor["shape"])


class SmolLM:
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_text())
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tensors = deserialize((folder / "model.safetensors").read_bytes())
        self.weights = {name.removeprefix("model.").removesuffix(".weight"): widen(data) for name, data in tensors}
        self.width = self.config["hidden_size"] // self.config["num_attention_heads"]
        places = self.config["max_position_embeddings"]
        shape = (self.config["num_hidden_layers"], 2, self.config["num_key_value_heads"], 1, places, self.width)
        self.keys_and_values = np.zeros(shape, np.float32)
        self.cached: list[int] = []

    def complete(self, prompt: str, most_tokens: int) -> tuple[str, int, bool]:
        """The text, the tokens of prompt and text together, and whether the model ended it."""
        tokens = self.tokenizer.encode(prompt).ids
        start = len(tokens)
        while len(tokens) < start + most_tokens and tokens[-1] != self.config["eos_token_id"]:
            tokens.append(self.next_token(tokens))
        return self.tokenizer.decode(tokens[start:]), len(tokens), tokens[-1] == self.config["eos_token_id"]

    def next_token(self, tokens: list[int]) -> int:
        known = len(list(takewhile(bool, map(eq, self.cached, tokens[:-1]))))
        self.cached = list(tokens)
        state = self.weights["embed_tokens"][tokens[known:]]
        for layer in range(self.config["num_hidden_layers"]):
            state = state + self.attend(layer, self.normalise(state, f"layers.{layer}.input_layernorm"), known)
            normal = self.normalise(state, f"layers.{layer}.post_attention_layernorm")
            gate, up = (normal @ self.weights[f"layers.{layer}.mlp.{part}_proj"].T for part in ("gate", "up"))
            state = state + (gate * (1 + np.tanh(gate / 2)) / 2 * up) @ self.weights[f"layers.{layer}.mlp.down_proj"].T
        return int((self.weights["embed_tokens"] @ self.normalise(state[-1], "norm")).argmax())

    def normalise(self, state: Any, name: str) -> Any:
        return self.weights[name] * state / np.sqrt((state**2).mean(-1, keepdims=True) + self.config["rms_norm_eps"])

    def attend(self, layer: int, state: Any, known: int) -> Any:
        places = np.arange(known, known + len(state))
        weights = {part: self.weights[f"layers.{layer}.self_attn.{part}_proj"] for part in "qkvo"}
        heads = (len(state), self.config["num_key_value_heads"], -1, self.width)
        query, key, value = ((state @ weights[part].T).reshape(heads).transpose(1, 2, 0, 3) for part in "qkv")
        keys, values = self.keys_and_values[layer, :, :, :, : places[-1] + 1]
        keys[:, :, known:], values[:, :, known:] = self.rotate(key, places), value
        scores = self.rotate(query, places) @ keys.swapaxes(-1, -2) / self.width**0.5
        scores = np.where(np.arange(places[-1] + 1) > places[:, None], -np.inf, scores)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = shares @ values / shares.sum(-1, keepdims=True)
        return mixed.transpose(2, 0, 1, 3).reshape(len(state), -1) @ weights["o"].T

    def rotate(self, heads: Any, places: Any) -> Any:
        angles = np.outer(places, self.config["rope_theta"] ** (-np.arange(0, self.width, 2) / self.width))
        cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
        first, second = np.split(heads, 2, axis=-1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
