"""How an object is stored: compressed, then encrypted, so that no search of the disk finds a secret in it."""

import os
from hashlib import sha256
from pathlib import Path

import zstandard

from fq.workspace.files import atomic

_ENCRYPTED = b"\x01"  # older objects are only compressed, and start with zstd's own mark
_NONCE_BYTES = 12


class DamagedObject(Exception):
    pass


class Packer:
    def __init__(self, key_file: Path) -> None:
        """Makes the key if there is none, so hold a lock."""
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        if not (key_file.exists() and key_file.stat().st_size):
            atomic.write_new(key_file, os.urandom(32), 0o600, like=key_file)
        self._cipher = AESGCM(sha256(key_file.read_bytes()).digest())
        self._compressor = zstandard.ZstdCompressor(level=1)

    def pack(self, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return _ENCRYPTED + nonce + self._cipher.encrypt(nonce, self._compressor.compress(data), None)

    def unpack(self, stored: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            if stored.startswith(_ENCRYPTED):
                stored = self._cipher.decrypt(stored[1 : 1 + _NONCE_BYTES], stored[1 + _NONCE_BYTES :], None)
            return zstandard.decompress(stored)
        except (InvalidTag, ValueError, zstandard.ZstdError) as error:
            raise DamagedObject("a file's copy cannot be read with their key") from error
