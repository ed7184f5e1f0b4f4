"""A real multilingual embedding model, run with numpy: torch would add a gigabyte to the environment.

The first use downloads 480 MB from Hugging Face into its usual cache.
"""

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS = HEADS = 12


class MiniLM:
    """A BERT encoder whose token states are averaged. It has the methods of LangChain's embeddings."""

    def __init__(self):
        self._weights = load_file(hf_hub_download(NAME, "model.safetensors"))
        self._tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json")).compile()

    def embed_query(self, text):
        return self.embed_documents([text])[0]

    def embed_documents(self, texts):
        # The texts are laid end to end, so nothing is padded; only attention takes them one by one.
        ids = [self._tokenizer.encode(text).ids for text in texts]
        ends = np.cumsum(list(map(len, ids)))[:-1]
        states = self._norm(
            "embeddings",
            self._weights["embeddings.word_embeddings.weight"][np.concatenate(ids)]
            + self._weights["embeddings.position_embeddings.weight"][[n for i in ids for n in range(len(i))]]
            + self._weights["embeddings.token_type_embeddings.weight"][0],
        )
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            inputs = [self._linear(f"{layer}.attention.self.{n}", states) for n in ("query", "key", "value")]
            attended = np.concatenate(list(map(_attend, *(np.split(one, ends) for one in inputs))))
            states = self._output(f"{layer}.attention.output", attended, states)
            inner = _gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._output(f"{layer}.output", inner, states)
        return [text.mean(axis=0).tolist() for text in np.split(states, ends)]

    def _output(self, name, values, residual):
        return self._norm(name, self._linear(f"{name}.dense", values) + residual)

    def _linear(self, name, values):
        return values @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name, values):
        values = (values - values.mean(-1, keepdims=True)) / np.sqrt(values.var(-1, keepdims=True) + 1e-12)
        return values * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _attend(*inputs):
    query, key, value = (one.reshape(len(one), HEADS, -1).swapaxes(0, 1) for one in inputs)
    scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(inputs[0].shape)


def _gelu(values):
    """The usual approximation, since numpy has no erf."""
    return 0.5 * values * (1 + np.tanh(0.7978846 * values * (1 + 0.044715 * values * values)))
