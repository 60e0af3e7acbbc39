"""Signing keys on disk. The default one is made on first use and kept outside every repository."""

import os
from binascii import a2b_base64, b2a_base64
from contextlib import suppress
from pathlib import Path

from gitplus.errors import BadInput
from gitplus.git.files import create_private
from gitplus.git.repository import Repository
from gitplus.records.sshsig import SecretKey, Signer, line_fingerprint, unwire

_PRIVATE = "-----BEGIN OPENSSH PRIVATE KEY-----"
_REMEDY = "Make one with `ssh-keygen -t ed25519`, or leave the key out to use your default one."
_MAX_KEY_BYTES = 2**16


def config_folder() -> Path:
    """The user's own Git+ folder."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "gitplus"


def find_signer(checkout: Repository, given: Path | None = None) -> tuple[Signer, Path | None]:
    """The key to sign with, and its path if it was made just now."""
    path, made = find_path(checkout, given)
    return load(path), path if made else None


def find_path(checkout: Repository, given: Path | None = None) -> tuple[Path, bool]:
    """The file of the key to sign with, and whether it was made just now."""
    if chosen := given or checkout.path_setting("gitplus.key"):
        return chosen, False
    path = config_folder() / "key"
    return path, not path.exists() and create(path)


def own_fingerprint(checkout: Repository, given: Path | None = None) -> str | None:
    """That of the key that would sign, if there is one. It makes no key and asks for no passphrase."""
    with suppress(BadInput):
        return line_fingerprint(public_line(given or checkout.path_setting("gitplus.key") or config_folder() / "key"))
    return None


def public_line(path: Path) -> str:
    """The public key in a public or a private key file. A private one holds it in the clear."""
    text = _read(path).decode("utf-8-sig", errors="replace").strip()
    with suppress(ValueError):
        if text.startswith(_PRIVATE):  # OpenSSH's PROTOCOL.key
            blob = a2b_base64(text.removeprefix(_PRIVATE).partition("-----")[0]).removeprefix(b"openssh-key-v1\0")
            [public], _ = unwire(unwire(blob, 3)[1][4:], 1)
            text = f"{unwire(public, 1)[0][0].decode()} {b2a_base64(public).decode()}"
    if line_fingerprint(text) is None:
        raise BadInput(f"{path} is not an OpenSSH Ed25519 key in UTF-8", _REMEDY)
    return " ".join(text.split()[:2])


def load(path: Path) -> Signer:
    """An OpenSSH Ed25519 key. One that is locked, or is named by its public file, signs through ssh-agent if it can."""
    from cryptography.exceptions import UnsupportedAlgorithm  # Readers never load a key, and must not pay for this.

    with suppress(TypeError, ValueError, UnsupportedAlgorithm):
        return _unlock(path, None)
    from gitplus.ledger.agent import AgentKey

    line = public_line(path)
    if not line.startswith("ssh-ed25519 "):
        raise BadInput(f"{path} is a security key, whose signatures Git+ can check but not make", _REMEDY)
    if (held := AgentKey(a2b_base64(line.split()[1])[-32:])).is_loaded():
        return held
    private = path.with_suffix("") if path.suffix == ".pub" else path
    if not private.is_file() or _PRIVATE.encode() not in _read(private):
        raise BadInput(f"ssh-agent does not hold the key {path}", "Load it with `ssh-add`, or name the private key.")
    with suppress(TypeError, ValueError):
        return _unlock(private, None)
    try:
        return _unlock(private, _passphrase(private))
    except (TypeError, ValueError):
        raise BadInput(f"That passphrase does not unlock {private}", "Try again.") from None


def _unlock(path: Path, passphrase: bytes | None) -> Signer:
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = serialization.load_ssh_private_key(_read(path), passphrase)
    if not isinstance(key, Ed25519PrivateKey):
        raise BadInput(f"{path} is not an Ed25519 key", _REMEDY)
    return SecretKey(key.private_bytes_raw())


def _passphrase(path: Path) -> bytes:
    """It is asked for only at a terminal. A hook's standard input is not the user."""
    from getpass import getpass

    with suppress(OSError, EOFError):
        if os.isatty(2):
            return getpass(f"Passphrase for {path}: ").encode()
    raise BadInput(f"{path} has a passphrase, and there is no terminal to ask for it", "Load it with `ssh-add`.")


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_MAX_KEY_BYTES)
    except OSError as error:
        raise BadInput(f"Cannot read the key {path}: {error.strerror}", _REMEDY) from None


def generate() -> tuple[bytes, str]:
    """A new key: the text of its private file, and its public line."""
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.generate()
    encoded = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    return encoded, SecretKey(key.private_bytes_raw()).public_line


def create(path: Path) -> bool:
    """Make a key at `path`, readable by its owner alone. Returns False if another process did so first."""
    encoded, line = generate()
    made = create_private(path, encoded)
    if made:
        path.with_suffix(".pub").write_text(line + "\n")
    return made
