from tests.reliability.kit import roost

__all__ = ["roost"]
