"""The format version and the checksum that every pickled estimator and result carries."""

import pickle
from typing import Any, Self
from zlib import crc32

from ._format1 import attributes_of

FORMAT_VERSION = 2
_PROTOCOL = 5


class Saved:
    """Mixin that seals pickled state. It comes before scikit-learn's classes among the bases.

    The attributes are pickled apart, so that none is unpacked before the version and checksum pass.
    """

    def __getstate__(self) -> dict[str, Any]:
        attributes = pickle.dumps(vars(self), _PROTOCOL)
        return {"format_version": FORMAT_VERSION, "checksum": crc32(attributes), "attributes": attributes}

    def __setstate__(self, state: Any) -> None:
        match state:
            case {"format_version": int(version)} if version > FORMAT_VERSION:
                raise ValueError(
                    f"This {type(self).__name__} was saved in format version {version} by a newer hohkit. "
                    "Upgrade to open it."
                )
            case {
                "format_version": 1 | 2 as version,
                "checksum": int(total),
                "attributes": bytes(sealed),
            } if crc32(sealed) == total:
                vars(self).update(attributes_of(type(self), sealed) if version == 1 else pickle.loads(sealed))
            case _:
                raise ValueError(f"This saved {type(self).__name__} is damaged: its checksum does not match.")

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy
