"""TaskWeaver's planner examples: one YAML file for each conversation."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from core.builtin.planner.posts import PLAN_FIELDS, PLANNER, Post, as_text, fields_of, role_of
from core.plugin import RoostError, logger, read_document

DEFAULT_FOLDER = "planner_examples"


def read_examples(folder: Path) -> list[list[Post]]:
    """A file that cannot be used is left out, with a warning."""
    if not (paths := sorted(folder.glob("*.y*ml"))):
        return []
    import yaml

    examples = []
    for path in paths:
        try:
            examples.append(_posts_of(yaml.safe_load(read_document(path.read_bytes(), "text/plain"))))
        except (OSError, RoostError, ValueError, yaml.YAMLError) as error:
            logger.warning("the example %s is left out: %s", path, error)
        except (AttributeError, KeyError, TypeError):
            logger.warning(
                "the example %s is left out: expected rounds, each with a post_list whose posts have"
                " send_from, send_to and message",
                path,
            )
    return [example for example in examples if example]


def _posts_of(example: Any) -> list[Post]:
    if not example.get("enabled", True):
        return []
    posts = []
    for post in (post for each in example["rounds"] for post in each["post_list"]):
        sender, recipient = role_of(post["send_from"]), role_of(post["send_to"])
        if not (sender and recipient):  # It shows a role that TaskWeaver has and this planner lacks.
            return []
        attached = fields_of(post.get("attachment_list") or [])
        plan = {name: as_text(attached.get(name)) for name in (*PLAN_FIELDS, "stop")}
        if (sender == PLANNER) != (recipient == PLANNER):
            posts.append(Post(send_from=sender, send_to=recipient, message=as_text(post["message"]), **plan))
    return posts
