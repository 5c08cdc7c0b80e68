"""One local model, from its name to a running server."""

import asyncio
import contextvars
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from core.base.errors import RoostError, describe
from core.base.extras import install_command
from core.base.logs import log
from core.base.text import suggestion
from core.llm import ProviderAPIError
from core.provider.local.process import HERE, run_script
from core.provider.local.weights import DEMO_MODELS, gguf_of

MODULES_OF_THE_EXTRA = ("xllamacpp", "gguf", "filelock")


class Server:
    def __init__(self, model: str, context_size: int, home: Path, proxy: str | None) -> None:
        self._model = model
        self._context_size = context_size
        self._home = home
        self._proxy = proxy
        self._task: asyncio.Task[None] | None = None
        self._decided = asyncio.Event()
        self._address: tuple[str, str] | None = None
        self._problem = ""

    def start(self) -> None:
        """Start it, unless it is starting or running."""
        if self._task is None or self._task.done():
            self._decided = asyncio.Event()
            # In a context of its own, or it would end with the plugin that happened to ask first.
            self._task = asyncio.create_task(self._run(), context=contextvars.Context())

    async def address(self) -> tuple[str, str]:
        """Its base URL and key, once it is up. After a failure it tries again. Raises ProviderAPIError."""
        self.start()
        await self._decided.wait()
        if self._address is None:
            raise ProviderAPIError(self._problem, "setup")
        return self._address

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        self._problem = "The local model was stopped. Ask again."
        try:
            await self._serve()
        except Exception as error:
            self._problem = describe(error)
            log.warning(self._problem)
        finally:
            self._address = None
            self._decided.set()

    async def _serve(self) -> None:
        invalidate_caches()  # It may have been installed since the last try.
        if not all(map(find_spec, MODULES_OF_THE_EXTRA)):
            raise RoostError(
                f'The local model needs the "local" extra. Install it with `{install_command("local")}`'
                " and ask again, or choose another model with `roost init`."
            )
        if weights := DEMO_MODELS.get(self._model):
            file, template = await gguf_of(weights, self._proxy), str(HERE / "smollm2.jinja")
        else:
            file, template = self._own_file(), ""
        async with run_script("serve.py", file, self._context_size, template) as child:
            async for line in child.lines():
                match line.split():
                    case ["serving", url, key]:
                        self._address = url, key
                        self._decided.set()
                        log.info("The local model is ready", model=self._model)
                        break
            failure = await child.failure()
        if self._address:
            raise RoostError(f"The local model stopped ({failure}). The next message starts it again.")
        advice = "Delete it, and it is fetched again." if weights else "Check that it is a whole GGUF file."
        raise RoostError(f"{file} could not be loaded ({failure}). {advice}")

    def _own_file(self) -> Path:
        file = self._home / Path(self._model).expanduser()
        if not file.is_file():
            raise RoostError(
                f'There is no local model "{self._model}".{suggestion(self._model, DEMO_MODELS)} Under'
                f" [models] in config.toml, name {' or '.join(DEMO_MODELS)}, or the path of a GGUF file."
            )
        return file
