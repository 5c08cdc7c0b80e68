"""Writes summaries of English text with a T5 model, on the CPU."""

import os

from pydantic import Field
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

WINDOW = 500
"""Tokens that are summarized at a time."""
SHORTEST = 24


def load(**options):
    name = os.environ["model"]  # noqa: SIM112 - the key in sw-plugin-config.yaml
    return AutoTokenizer.from_pretrained(name, **options), AutoModelForSeq2SeqLM.from_pretrained(
        name, **options
    )


class SummarizerPlugin:
    def __init__(self):
        self.tokenizer, self.model = load(local_files_only=True)

    def summarize(self, batch, ratio, beams: int = Field(2, ge=1, le=8, description="More is slower.")):
        return [[self.shorten(part, ratio, beams) for part in self.split(text)] for text in batch]

    def metadata(self):
        return {"parameters": f"{self.model.num_parameters() / 1e6:.0f} million"}

    def split(self, text):
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        return [
            self.tokenizer.decode(tokens[start : start + WINDOW]) for start in range(0, len(tokens), WINDOW)
        ]

    def shorten(self, text, ratio, beams):
        inputs = self.tokenizer(f"summarize: {text}", return_tensors="pt")
        length = round(inputs.input_ids.shape[1] * ratio)
        output = self.model.generate(
            **inputs,
            num_beams=beams,
            no_repeat_ngram_size=3,
            min_new_tokens=length // 2,
            max_new_tokens=max(length * 3 // 2, SHORTEST),
        )
        summary = self.tokenizer.decode(output[0], skip_special_tokens=True)
        return summary[: summary.rfind(".") + 1] or summary  # Without a sentence that the limit cut short.
