from pydantic import BaseModel, Field


class Settings(BaseModel):
    always: bool = Field(False, description="Plan for every message, as after /plan on.")
    example_base_path: str | None = Field(None, description="A folder of TaskWeaver's planner examples.")
    prompt_compression: bool = False
    rounds_to_compress: int = Field(2, ge=1)
    rounds_to_retain: int = Field(3, ge=1)
    skip_planning: bool = False
    plugin_only: bool = Field(False, description="Steps call the bot's tools, and no code is written.")
    max_steps: int = Field(10, ge=1, description="Steps that one request may hand to the interpreter.")
    max_repairs: int = Field(3, ge=0, description="How often one malformed reply is sent back.")
    max_retry_count: int = Field(3, ge=0, description="How often the failed code of one step is retried.")
    reply_timeout: float = Field(1800, ge=0, description="Seconds for which a question awaits its reply.")
    keep_days: float = Field(7, gt=0, description="An unused chat's plans are then forgotten.")
