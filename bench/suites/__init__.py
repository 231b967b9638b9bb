"""One module for each interface. Each has a `run(options)` that prints its figures and yields its goals."""

from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from bench.options import Options
from bench.report import Goal


def run_apart(name: str, options: Options) -> list[Goal]:
    """In a fresh process, as moto leaves hooks in botocore, and a large heap slows whatever comes after it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run, name, options).result()


def _run(name: str, options: Options) -> list[Goal]:
    return list(import_module(f"{__name__}.{name}").run(options))
