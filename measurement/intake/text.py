"""Bytes to text."""

import logging

from bs4.dammit import UnicodeDammit

# It takes an empty file for one that it could not decode, and says so.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def decoded(data: bytes) -> UnicodeDammit:
    """By its byte-order mark, else as UTF-8, else as Western Windows text."""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
