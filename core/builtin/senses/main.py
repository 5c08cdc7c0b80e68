"""Seeing and hearing for a model that only reads, and speaking and drawing for one that only writes."""

import asyncio

from pydantic import BaseModel

from core.builtin.choices import answering_model
from core.builtin.senses.cache import Cache
from core.chat import BatchEvent, Image, Record, Sticker, TagSet
from core.llm import LLMModelClient, LLMRequest
from core.plugin import BasePlugin, Priority, RoostError, logger, on, register

READ_PER_TURN = 10
"""The newest pictures and recordings of a turn are read. Older ones stay placeholders."""
TIMEOUT = 40
CAPTION_CHARS = 1000
UNSEEN, UNHEARD = "(could not be seen)", "(could not be heard)"


class Senses(BasePlugin):
    class Settings(BaseModel):
        see: bool = True
        hear: bool = True
        speak: bool = True
        draw: bool = True
        voice: str = ""

    texts = {
        "caption_prompt": {
            "en": "Describe this picture in one to three sentences, for someone who cannot see it. "
            "Quote any text in it. If it is a meme or a sticker, say what feeling it expresses.",
            "zh": "用一到三句话向看不到图片的人描述这张图，并写出图中文字。若是表情包，说明它表达的情绪。",
        },
        "not_drawn": {"en": "(I could not draw that.)", "zh": "（这张图没能画出来。）"},
    }

    async def initialize(self) -> None:
        self.captions = Cache(self.ctx, "caption")
        self.transcripts = Cache(self.ctx, "transcript")
        await self.follow_models()

    @on.config_reloaded
    async def follow_models(self) -> None:
        models = self.ctx.models
        self.ctx.set_idle(
            not (models.role("vision") or models.transcription() or models.speech() or models.image())
        )

    @register.service("senses.describe")
    async def describe(self, picture: Image | Sticker, client: LLMModelClient | None = None) -> str:
        """What a picture shows, from the cache or else from the vision model. Raises RoostError."""

        async def look() -> str:
            if not (vision := client or self.ctx.models.role("vision")):
                raise RoostError('Set `vision = "PROVIDER:MODEL"` under [models] in config.toml.')
            if "image" not in vision.model.modalities:
                raise RoostError(f'{vision.model.ref} cannot see. Add "image" to its modalities.')
            if not (picture.mime or "").startswith("image/"):
                raise RoostError("It is not a picture.")
            content = [
                {"type": "text", "text": self.ctx.text("caption_prompt")},
                {"type": "image_url", "image_url": {"url": await picture.to_data_url()}},
            ]
            answer = await vision.chat(LLMRequest([{"role": "user", "content": content}]))
            if not (caption := " ".join(answer.text_response.split())):
                raise RoostError(f"{vision.model.ref} gave no description.")
            return caption[:CAPTION_CHARS]

        await picture.to_path()  # So that it is downloaded once.
        return await self.captions.get_or_read(await picture.to_bytes(), look)

    async def transcribe(self, record: Record) -> str:
        """What a recording says, from the cache or else from the transcription model. Raises RoostError."""
        audio = await record.to_bytes()

        async def listen() -> str:
            if not (client := self.ctx.models.transcription()):
                raise RoostError('Set `transcription = "PROVIDER:MODEL"` under [models] in config.toml.')
            if record.mime != "audio/silk":
                return await client.speech_to_text(Record(audio, record.mime))
            from core.builtin.senses.silk import to_wav

            if not (wav := await asyncio.to_thread(to_wav, audio)):
                raise RoostError("The SILK recording cannot be decoded.")
            return await client.speech_to_text(Record(wav))

        return await self.transcripts.get_or_read(audio, listen)

    # After the chat's model is chosen, and before other plugins read the messages.
    @on.im_batch_message(priority=Priority.HIGH - 1, timeout=TIMEOUT + 10)
    async def perceive(self, event: BatchEvent) -> None:
        models = self.ctx.models
        if (models.role("vision") or models.transcription()) and (unread := self._unread(event)):
            before = [message.chain.render() for message in event.messages]
            await asyncio.gather(*map(self._read, unread[-READ_PER_TURN:]))
            for message, old in zip(event.messages, before, strict=True):
                message.message_str = (message.message_str or old).replace(old, message.chain.render(), 1)

    @on.user_erased
    async def forget(self, user: str, sids: set[str]) -> None:
        """The caches do not know whose a picture or a voice was."""
        await asyncio.gather(self.captions.erase(), self.transcripts.erase())

    def _unread(self, event: BatchEvent) -> list[Image | Sticker | Record]:
        settings, models = self.ctx.settings_for(event.session), self.ctx.models
        sees, hears = settings.see and models.role("vision"), settings.hear and models.transcription()
        unread: list[Image | Sticker | Record] = []
        for element in (element for message in event.messages for element in message.chain.walk()):
            match element:
                case Record(transcript=None) if hears:
                    unread.append(element)
                case Sticker() if sees and element.file:  # No chat model is shown stickers.
                    unread.append(element)
                case Image(caption=None) if sees and not self._model_sees(event):
                    unread.append(element)
        return unread

    def _model_sees(self, event: BatchEvent) -> bool:
        client = answering_model(self.ctx, event)
        return client is not None and "image" in client.model.modalities

    async def _read(self, media: Image | Sticker | Record) -> None:
        try:
            async with asyncio.timeout(TIMEOUT):
                if isinstance(media, Record):
                    media.transcript = await self.transcribe(media) or "(no words)"
                else:
                    media.caption = await self.describe(media)
        except (RoostError, TimeoutError) as error:
            logger.warning("%s cannot be read: %s", media.type.name, str(error) or "it took too long")
            if isinstance(media, Record):
                media.transcript = UNHEARD
            else:
                media.caption = media.caption or UNSEEN

    @on.llm_request
    async def offer_tags(self, event: BatchEvent, request: LLMRequest, tags: TagSet) -> None:
        if not (self.ctx.models.speech() or self.ctx.models.image()):
            return
        from core.builtin.senses.tags import ImgTag, RecordTag

        settings, models, kinds = self.ctx.settings_for(event.session), self.ctx.models, event.message_types
        if (client := answering_model(self.ctx, event)) and client.model.small:
            return
        if settings.speak and "record" in kinds and (speech := models.speech()):
            tags.register(RecordTag(speech, settings.voice))
        if settings.draw and "img" in kinds and (image := models.image()):
            tags.register(ImgTag(image, self.ctx.text("not_drawn")))
