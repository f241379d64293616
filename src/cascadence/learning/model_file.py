"""Model files: JSON with a kind and a version, and never anything that runs when it is read.

A model is a dataclass whose fields are JSON values, datetimes, dataclasses, NumPy arrays and Polars
frames. The last two are stored as base 64 of the ``.npy`` and Parquet formats.
"""

import base64
import io
from pathlib import Path
from typing import Any, ClassVar, Self, get_origin

import msgspec
import numpy as np
import polars as pl

from cascadence.base.display import Summarised
from cascadence.base.errors import InputError
from cascadence.base.files import PathLike, replacing


class _Envelope(msgspec.Struct):
    cascadence_model: str
    version: int
    content: msgspec.Raw


class StoredModel(Summarised):
    """Gives a fitted dataclass ``save`` and ``load``."""

    KIND: ClassVar[str]
    """The command that fits it, such as ``"rate"``."""
    VERSION: ClassVar[int] = 1

    def save(self, path: PathLike) -> None:
        content = msgspec.Raw(msgspec.json.encode(self, enc_hook=_encode))
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(_Envelope(self.KIND, self.VERSION, content)))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        remedy = f"Make one with `cascadence {cls.KIND} fit`."
        try:
            envelope = msgspec.json.decode(Path(path).read_bytes(), type=_Envelope)
            if envelope.cascadence_model != cls.KIND:
                found = envelope.cascadence_model
                raise InputError(f"{path} is a {found} model, not a {cls.KIND} model. {remedy}")
            if envelope.version > cls.VERSION:
                raise InputError(
                    f"{path} has format version {envelope.version}, and this release reads up to "
                    f"{cls.VERSION}. Upgrade Cascadence."
                )
            return msgspec.json.decode(envelope.content, type=cls, dec_hook=_decode)
        except OSError as error:
            raise InputError(f"Cannot read the model {path}: {error.strerror}. {remedy}") from None
        except (ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{path} is not a whole model file ({error}). {remedy}") from None

    @classmethod
    def given(cls, model: Self | PathLike) -> Self:
        """The model itself, or the one in the named file."""
        return model if isinstance(model, StoredModel) else cls.load(model)


def _encode(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    buffer = io.BytesIO()
    if isinstance(value, np.ndarray):
        np.save(buffer, value, allow_pickle=False)
    elif isinstance(value, pl.DataFrame):
        value.write_parquet(buffer)
    else:
        raise NotImplementedError(type(value))
    return buffer.getvalue()


def _decode(kind: type, value: Any) -> object:
    buffer = io.BytesIO(base64.b64decode(value))
    if (get_origin(kind) or kind) is pl.DataFrame:
        return pl.read_parquet(buffer)
    return np.load(buffer, allow_pickle=False)
