from typing import Any

from .association import *  # noqa: F403
from .decisions import *  # noqa: F403
from .effects import *  # noqa: F403
from .ensemble import *  # noqa: F403
from .forest import *  # noqa: F403
from .glm import *  # noqa: F403
from .shapley import *  # noqa: F403
from .tree import *  # noqa: F403

__version__: str

def available_cores() -> int: ...
def decode_ubjson(content: bytes) -> Any: ...
def simd_width() -> str: ...
