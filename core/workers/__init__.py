"""Environments, and the child processes that run code in them. Plugins may use these names."""

from core.workers.child.wire import Table
from core.workers.connection import CallError, Offers, WorkerError
from core.workers.environments import Environment, InstallError, ensure_environment
from core.workers.launch import Launch
from core.workers.no_value import NoValue
from core.workers.pool import Pool
from core.workers.processes import run_command
from core.workers.tables import Tables
from core.workers.work_folder import WorkFolder
from core.workers.worker import Worker

__all__ = [
    "CallError",
    "Environment",
    "InstallError",
    "Launch",
    "NoValue",
    "Offers",
    "Pool",
    "Table",
    "Tables",
    "WorkFolder",
    "Worker",
    "WorkerError",
    "ensure_environment",
    "run_command",
]
