"""What ships with the package besides code."""

from functools import cache
from importlib import metadata
from pathlib import Path


def resource_folder(name: str) -> Path:
    """`templates` or `migrations`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


@cache
def version() -> str:
    return metadata.version("riskwatch")
