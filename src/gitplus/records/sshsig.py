"""SSHSIG signatures over Ed25519 keys, byte for byte as `ssh-keygen -Y sign` makes them."""

import binascii
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

import msgspec
from nacl.bindings import crypto_sign, crypto_sign_open, crypto_sign_seed_keypair
from nacl.exceptions import CryptoError

from gitplus.records.authority import fingerprint

NAMESPACE = b"chr33s-git/hub/v1"
MAX_SIGNATURES = 64
ED25519 = b"ssh-ed25519"
_SECURITY_KEY = b"sk-ssh-ed25519@openssh.com"
_MAGIC = b"SSHSIG\0\0\0\1"
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_HASHES = {b"sha512": hashlib.sha512, b"sha256": hashlib.sha256}
_armored_list = msgspec.json.Decoder(list[str]).decode


def wire(*fields: bytes) -> bytes:
    """SSH's length-prefixed strings."""
    return b"".join([len(field).to_bytes(4) + field for field in fields])


def unwire(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """The first `count` length-prefixed strings, and what follows them. Raises ValueError if cut short."""
    fields = []
    end = 0
    for _ in range(count):
        start = end + 4
        end = start + int.from_bytes(data[start - 4 : start])
        fields.append(data[start:end])
    if end > len(data):
        raise ValueError("truncated SSH string")
    return fields, data[end:]


class Signer(ABC):
    """An Ed25519 key that can sign, wherever its secret is."""

    def __init__(self, public: bytes) -> None:
        self.public_blob = wire(ED25519, public)
        self.fingerprint = fingerprint(self.public_blob)
        self.public_line = f"ssh-ed25519 {binascii.b2a_base64(self.public_blob, newline=False).decode()}"
        self._before_signature = _before_signature(self.public_blob)

    @abstractmethod
    def sign_raw(self, data: bytes) -> bytes:
        """The 64-byte Ed25519 signature of `data`."""

    def sign(self, payload: bytes) -> bytes:
        """The armored signature of `payload`, as a JSON string."""
        signature = self.sign_raw(_BEFORE_DIGEST + hashlib.sha512(payload).digest())
        text = binascii.b2a_base64(self._before_signature + signature, newline=False)
        lines = (text[:70], text[70:140], text[140:210], text[210:])
        return b'"-----BEGIN SSH SIGNATURE-----\\n%b\\n%b\\n%b\\n%b\\n-----END SSH SIGNATURE-----\\n"' % lines


class SecretKey(Signer):
    """A key whose secret is in this process."""

    def __init__(self, seed: bytes) -> None:
        public, self._secret = crypto_sign_seed_keypair(seed)
        super().__init__(public)

    def sign_raw(self, data: bytes) -> bytes:
        return crypto_sign(data, self._secret)[:64]


def signature_file(payload: bytes, signers: Sequence[Signer]) -> bytes:
    """The `.sig` blob of a record: a JSON array of armored signatures."""
    return b"[\n  %b\n]\n" % b",\n  ".join([signer.sign(payload) for signer in signers])


def verified_signers(payload: bytes, signatures: bytes) -> tuple[str, ...]:
    """The fingerprints of the keys whose signatures in a `.sig` blob are good for `payload`."""
    try:
        armored = _armored_list(signatures)[:MAX_SIGNATURES]
    except (msgspec.DecodeError, UnicodeDecodeError):
        return ()
    return tuple(dict.fromkeys(filter(None, [_verify(payload, text) for text in armored])))


def line_fingerprint(public_line: str) -> str | None:
    """The fingerprint of a `type base64 [comment]` line, if it is a key that can be verified."""
    try:
        return _public_key(binascii.a2b_base64(public_line.split()[1]))[0]
    except (IndexError, ValueError):
        return None


def _verify(payload: bytes, armored: str) -> str | None:
    try:
        blob = binascii.a2b_base64(armored.strip().removeprefix(_BEGIN).removesuffix(_END))
        if usual := _usual(blob[:-64]):
            signer, public = usual
            crypto_sign_open(blob[-64:] + _BEFORE_DIGEST + hashlib.sha512(payload).digest(), public)
            return signer
        (key, namespace, _, hash_name, wrapped), excess = unwire(blob[len(_MAGIC) :], 5)
        (algorithm, signature), flags_and_counter = unwire(wrapped, 2)
        signer, key_type, public, application = _public_key(key)
        if not blob.startswith(_MAGIC) or excess or (namespace, algorithm, len(signature)) != (NAMESPACE, key_type, 64):
            return None
        data = _signed_data(hash_name, _HASHES[hash_name](payload).digest())
        if key_type == _SECURITY_KEY:  # OpenSSH's PROTOCOL.u2f
            data = hashlib.sha256(application).digest() + flags_and_counter + hashlib.sha256(data).digest()
        elif flags_and_counter:
            return None
        crypto_sign_open(signature + data, public)
    except (CryptoError, KeyError, ValueError):
        return None
    return signer


@lru_cache(maxsize=256)
def _usual(start: bytes) -> tuple[str, bytes] | None:
    """For a signature laid out exactly as ours: its signer, and the public key."""
    place = len(_MAGIC) + 4 + len(wire(ED25519)) + 4
    key = wire(ED25519, public := start[place : place + 32])
    if len(public) != 32 or start != _before_signature(key):
        return None
    return fingerprint(key), public


def _before_signature(public_blob: bytes) -> bytes:
    return (_MAGIC + wire(public_blob, NAMESPACE, b"", b"sha512", wire(ED25519, bytes(64))))[:-64]


@lru_cache(maxsize=256)
def _public_key(blob: bytes) -> tuple[str, bytes, bytes, bytes]:
    (key_type, public), rest = unwire(blob, 2)
    if key_type not in (ED25519, _SECURITY_KEY) or len(public) != 32 or (key_type == ED25519 and rest):
        raise ValueError("not an Ed25519 key")
    return fingerprint(blob), key_type, public, rest[4:]


def _signed_data(hash_name: bytes, digest: bytes) -> bytes:
    return b"SSHSIG" + wire(NAMESPACE, b"", hash_name, digest)


_BEFORE_DIGEST = _signed_data(b"sha512", bytes(64))[:-64]
