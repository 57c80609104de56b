"""A text file as blocks of whole lines in UTF-8, so that memory does not grow with the file."""

import codecs
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading.listing import File

# Large enough that compiling a regular expression for each block costs little.
BLOCK_BYTES = 1 << 22
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
WIDE_MARKS = {"utf-16": codecs.BOM_UTF16_LE, "utf-32": codecs.BOM_UTF32_LE}


def is_compressed(file: File) -> bool:
    return file.on_disk.suffix in CODECS


def chunks(file: File) -> Iterator[bytes]:
    if (suffix := file.on_disk.suffix) in (".snappy", ".lz4", ".deflate"):
        raise Unsupported(f"`{file.url}` has Hadoop's {suffix} compression, which Sail lacks", "use gzip or bzip2")
    with pa.input_stream(str(file.on_disk), compression=CODECS.get(suffix)) as stream:
        while chunk := stream.read(BLOCK_BYTES):
            yield chunk


def codec_for(encoding: str, start: bytes) -> str:
    """Without a mark, Java takes the big end first."""
    return f"{encoding}-be" if encoding in WIDE_MARKS and not start.startswith(WIDE_MARKS[encoding]) else encoding


def in_utf8(file: File, encoding: str) -> Iterator[bytes]:
    decoder = None
    for chunk in chunks(file):
        if decoder is None:
            decoder = codecs.getincrementaldecoder(codec_for(encoding, chunk))("replace")
            yield decoder.decode(chunk).removeprefix("\ufeff").encode()
        elif encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]:
            yield chunk
        else:
            yield decoder.decode(chunk).encode()
    if decoder:
        yield decoder.decode(b"", final=True).encode()


def cut(pieces: Iterator[bytes], end: bytes) -> Iterator[bytes]:
    """Each block finishes with `end`."""
    rest: list[bytes] = []
    for piece in pieces:
        whole, found, more = piece.rpartition(end)
        if found:
            yield b"".join([*rest, whole, end])
            rest = []
        rest.append(more)
    if last := b"".join(rest):
        yield last if last.endswith(end) else last + end


def with_plain_ends(pieces: Iterator[bytes], ends: tuple[bytes, ...] = (b"\r\n", b"\r")) -> Iterator[bytes]:
    held = b""
    for piece in pieces:
        # A line feed may follow in the next piece.
        piece = held + piece
        piece, held = (piece[:-1], b"\r") if piece.endswith(b"\r") else (piece, b"")
        for end in ends if b"\r" in piece else ():
            piece = piece.replace(end, b"\n")
        yield piece
    yield b"\n" if held in ends else held


def blocks(file: File, encoding: str, line_end: str | None) -> Iterator[bytes]:
    """Lines finish with `line_end`, or else with a line feed whatever they had."""
    if line_end:
        return cut(in_utf8(file, encoding), line_end.encode())
    if encoding.startswith(tuple(WIDE_MARKS)):
        return split_before_decoding(file, encoding)
    return cut(with_plain_ends(in_utf8(file, encoding)), b"\n")


def split_before_decoding(file: File, encoding: str) -> Iterator[bytes]:
    """Spark looks for line ends byte by byte, which leaves half a character at each."""
    for block in cut(with_plain_ends(chunks(file)), b"\n"):
        yield "".join(
            line.decode(codec_for(encoding, line), "replace") + "\n" for line in block.split(b"\n")[:-1]
        ).encode()


def blocks_by_first_end(file: File, encoding: str) -> Iterator[bytes]:
    """Only the kind of line end that comes first becomes a line feed."""
    start, first = b"", None
    for piece in in_utf8(file, encoding):
        if first := re.search(rb"\r?\n|\r(?=.)", start := start[-1:] + piece):
            break
    return cut(with_plain_ends(in_utf8(file, encoding), (first[0] if first else b"\n",)), b"\n")


def split(block: bytes, end: bytes) -> Column:
    return pc.split_pattern(pa.array([block[: -len(end)]], pa.binary()), end).flatten().cast(pa.string())


def has(block: bytes, regex: str) -> bool:
    """By RE2, which is linear and lets other threads run."""
    whole = pa.Array.from_buffers(
        pa.binary(), 1, [None, pa.array([0, len(block)], pa.int32()).buffers()[1], pa.py_buffer(block)]
    )
    return bool(pc.match_substring_regex(whole, regex).true_count)
