from pydantic import BaseModel

from core.chat import Image
from core.plugin import BasePlugin, RoostError, logger, register


class Selfie(BasePlugin):
    class Settings(BaseModel):
        picture: str
        """The character's portrait, as a path from the home."""

    async def initialize(self) -> None:
        if not (path := self.ctx.home / self.settings.picture).is_file():
            raise RoostError(f"There is no {path}. Set picture under [plugins.selfie.settings].")

    @register.tag(
        "selfie",
        "a scene to draw you in. Call yourself 'the character', and leave out your looks, which are known",
    )
    async def selfie(self, value: str) -> Image | None:
        """Nothing is sent on a failure, since the value is no text for the chat."""
        try:
            if (model := self.ctx.models.image()) is None:
                raise RoostError('Set `image = "PROVIDER:MODEL"` under [models].')
            return await model.image_to_image(value, Image(self.ctx.home / self.settings.picture))
        except RoostError as error:
            logger.warning("no selfie was drawn: %s", error)
            return None
