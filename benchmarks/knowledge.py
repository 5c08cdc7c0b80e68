"""How fast and how well the knowledge index searches. Run it with `python -m benchmarks.knowledge`.

To join words with embeddings, add the base URL of an OpenAI-compatible server and the name of its model.
"""

import asyncio
import itertools
import random
import shutil
import statistics
import string
import sys
from pathlib import Path
from time import perf_counter, process_time
from types import SimpleNamespace

from benchmarks.harness import temporary_bot
from core.testing import TestBot

DOCS = Path(__file__).parents[1] / "docs"
PASSAGES = 10_000
QUERIES = 200
DIMENSIONS = 1536

# Model-written and model-labelled, by a model that had read docs/: a question, and words of its answer.
QUESTIONS = [
    ("How do I use Ollama?", "127.0.0.1:11434"),
    ("How many requests can be in flight at once?", "max_concurrent"),
    ("What happens when the provider rate-limits the bot?", "Retry-After"),
    ("Will users see the model's chain of thought?", "never reaches the chat"),
    ("How do I switch the model in one chat?", "/model 2"),
    ("Which picture formats are sent to the model?", "WebP"),
    ("Which voice does text to speech use?", "alloy"),
    ("Can I give several API keys?", "a list of keys to try in order"),
    ("What if someone else is using the bot's nick?", "takes it back"),
    ("Can somebody impersonate an admin on IRC?", "takes an admin's nick"),
    ("How long can an IRC line be?", "324 bytes"),
    ("Can I use a self-signed certificate with my IRC server?", "ca_file"),
    ("Where do I get a Telegram token?", "/newbot"),
    ("Why does the bot not see ordinary messages in my Telegram group?", "/setprivacy"),
    ("Which ports work for a webhook?", "8443"),
    ("How big an upload does Telegram accept?", "50 MB"),
    ("How do I set up a reverse WebSocket?", "6199"),
    ("Could my QQ account get banned?", "an account of its own"),
    ("What happens when a group silences the bot?", "until the mute ends"),
    ("How do I stop asterisks from showing up in QQ replies?", "strip_markdown"),
]


class RandomEmbedder:
    """Vectors of a usual size, at no cost, so that the index alone is timed."""

    model = SimpleNamespace(ref="random")

    def __init__(self) -> None:
        self._numbers = [random.gauss(0, 1) for _ in range(1_000_000)]

    async def embed(self, texts: list[str]) -> list[list[float]]:
        starts = [random.randrange(len(self._numbers) - DIMENSIONS) for _ in texts]
        return [self._numbers[start : start + DIMENSIONS] for start in starts]


async def speed(bot: TestBot, script: str, vocabulary: list[str], space: str) -> None:
    """Words are drawn by Zipf's law, so most queries hold one that is in nearly every passage."""
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def text(words: int) -> str:
        return space.join(random.choices(vocabulary, cum_weights=weights, k=words))

    embedders: list = [None]
    index = bot.app.host.store.index_of(script, lambda: embedders[-1])
    passages = [text(120) for _ in range(PASSAGES)]
    began = perf_counter()
    await index.put("files", "made up", passages)
    print(f"{script}: {PASSAGES} passages indexed in {perf_counter() - began:.1f} s")
    for way, embedder in (("words", None), (f"words and {DIMENSIONS}-number vectors", RandomEmbedder())):
        embedders.append(embedder)
        await index.embed()
        times, cpu = [], process_time()
        for query in [text(6) for _ in range(QUERIES)]:
            began = perf_counter()
            await index.search("files", query)
            times.append((perf_counter() - began) * 1000)
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        cpu = (process_time() - cpu) / QUERIES * 1000
        print(f"  {way}: median {median:.0f} ms, p95 {p95:.0f} ms, mean CPU {cpu:.0f} ms")


async def recall(bot: TestBot, way: str) -> None:
    index, missed = bot.plugin("knowledge").ctx.index, []
    assert await index.embed(), bot.log
    everything = await index.passages("files")
    for question, answer in QUESTIONS:
        assert any(answer in each.text for each in everything), f"docs/ no longer says {answer!r}"
        if not any(answer in each.text for each in await index.search("files", question, 5)):
            missed.append(question)
    found = len(QUESTIONS) - len(missed)
    print(
        f"recall@5 by {way}, in {len(everything)} passages: {found} of {len(QUESTIONS)}",
        *missed,
        sep="\n  missed: ",
    )


async def main(base_url: str = "", model: str = "") -> None:
    random.seed(0)
    async with temporary_bot() as bot:
        shutil.copytree(DOCS / "platforms", bot.home / "data/knowledge", dirs_exist_ok=True)
        shutil.copy(DOCS / "models.md", bot.home / "data/knowledge")
        await bot.private("admin").ask("/knowledge")
        await recall(bot, "words")
        if model:
            await bot.configure(
                f'[providers.own]\nbase_url = "{base_url}"\n[models]\nembedding = "own:{model}"'
            )
            await recall(bot, f"words and {model}")
        latin = ["".join(random.choices(string.ascii_lowercase, k=6)) for _ in range(30_000)]
        han = ["".join(chr(0x4E00 + random.randrange(3000)) for _ in range(2)) for _ in range(30_000)]
        await speed(bot, "Latin", latin, " ")
        await speed(bot, "Chinese", han, "")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
