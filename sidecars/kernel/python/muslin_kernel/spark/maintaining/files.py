"""Which files of a table's folder an action of its log stands for."""

import uuid
from base64 import b85decode
from urllib.parse import unquote

from muslin_kernel import paths
from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import names
from muslin_kernel.spark.maintaining.log import Json

# A deletion vector's name is a UUID in Z85, which is base 85 with another alphabet.
Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
BASE85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
UUID_LENGTH = 20


def of(table: names.Table, file: Json) -> list[str]:
    """The data file, and then that of its deletion vector."""
    vector = file.get("deletionVector") or {}
    if paths.SCHEME.match(file["path"]) or file["path"].startswith("/") or vector.get("storageType") == "p":
        message = f"{table.shown} refers to files by absolute paths, which Sail cannot maintain"
        raise Unsupported(message, "run the notebook on Apache Spark")
    if vector.get("storageType") != "u":
        return [unquote(file["path"])]
    folder, encoded = vector["pathOrInlineDv"][:-UUID_LENGTH], vector["pathOrInlineDv"][-UUID_LENGTH:]
    name = uuid.UUID(bytes=b85decode(encoded.translate(str.maketrans(Z85, BASE85))))
    return [unquote(file["path"]), f"{folder}/deletion_vector_{name}.bin".lstrip("/")]


def moved(file: Json, folder: str) -> Json:
    """The action for copies of its files in a folder of the table, whose name is empty or ends in a slash."""
    vector = file.get("deletionVector") or {}
    if vector.get("storageType") == "u":
        place, encoded = vector["pathOrInlineDv"][:-UUID_LENGTH], vector["pathOrInlineDv"][-UUID_LENGTH:]
        file = {**file, "deletionVector": {**vector, "pathOrInlineDv": (folder + place).rstrip("/") + encoded}}
    return {**file, "path": folder + file["path"]}
