"""A result as a folder of open files: JSON, NumPy arrays, Parquet tables and NetCDF."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from measurement.errors import InputError
from measurement.storage import FORMAT_VERSION, check_format
from measurement.storage.atomic import staged
from measurement.storage.codec import Encoder, decode

TREE_FILE = "result.json"
# ArviZ looks for draws in a group of this name.
GROUP = "posterior"


def save(result: Any, path: str | PathLike[str]) -> None:
    """Write any result of this package to the folder `path`, replacing one saved there before."""
    folder = Path(path).resolve()
    if folder.exists() and not _is_replaceable(folder):
        raise InputError(f"{path} holds something other than a saved result. Choose another path.")
    with staged(folder) as draft:
        write(result, draft)


def write(result: Any, folder: Path) -> None:
    encoder = Encoder()
    tree = encoder.encode(result)
    folder.mkdir()
    for name, part in encoder.parts.items():
        _write_part(part, folder / name)
    document = {"format": FORMAT_VERSION, "files": list(encoder.parts), "result": tree}
    (folder / TREE_FILE).write_text(json.dumps(document, allow_nan=False), encoding="utf-8")


def load(path: str | PathLike[str]) -> Any:
    """Read back what `save` wrote. Only this package's classes are built, and no code is read."""
    folder = Path(path)
    if not (folder / TREE_FILE).is_file():
        raise InputError(f"{path} is no saved result: it has no {TREE_FILE}.")
    try:
        document = json.loads((folder / TREE_FILE).read_bytes())
        check_format(document["format"], folder)
        return decode(document["result"], lambda name: _read_part(folder / Path(name).name))
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError) as error:
        raise InputError(
            f"The saved result in {path} cannot be read ({error}). Delete it and compute it again."
        ) from error


def fingerprint(value: Any) -> str:
    """A digest of content alone: equal for equal values, in any process."""
    encoder = Encoder()
    digest = hashlib.sha256(json.dumps(encoder.encode(value)).encode())
    for part in encoder.parts.values():
        for array in _arrays(part):
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            digest.update(array.tobytes())
    return digest.hexdigest()[:20]


def _is_replaceable(folder: Path) -> bool:
    """Whether replacing the folder loses nothing but an earlier saved result."""
    if not folder.is_dir():
        return False
    present = {path.name for path in folder.iterdir()}
    try:
        return present <= {TREE_FILE, *json.loads((folder / TREE_FILE).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        return not present


def _arrays(part: Any) -> list[np.ndarray]:
    if isinstance(part, np.ndarray):
        return [part]
    if isinstance(part, pd.DataFrame):
        return [pd.util.hash_pandas_object(part[name], index=False).to_numpy() for name in part]
    arrays = [part[name].to_numpy() for name in sorted(part.variables)]
    return [array.astype(str) if array.dtype == object else array for array in arrays]


def _write_part(part: Any, path: Path) -> None:
    if path.suffix == ".npy":
        np.save(path, part, allow_pickle=False)
    elif path.suffix == ".parquet":
        part.to_parquet(path)
    else:
        # HDF5 can crash the process when the disk fills up, so it writes to memory only.
        path.write_bytes(part.drop_encoding().to_netcdf(group=GROUP, engine="h5netcdf"))


def _read_part(path: Path) -> Any:
    if path.suffix == ".npy":
        return np.load(path, allow_pickle=False)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    import xarray as xr

    return xr.load_dataset(path, group=GROUP, engine="h5netcdf")
