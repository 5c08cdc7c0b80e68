"""Moving from KiraAI: what `roost import kiraai` reads, and what becomes of it."""

from core.formats.kira.moving.folder import DataFolder
from core.formats.kira.moving.move import Move

__all__ = ["DataFolder", "Move"]
