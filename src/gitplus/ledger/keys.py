"""Signing keys on disk. The default one is made on first use and kept outside every repository."""

import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from gitplus.errors import BadInput
from gitplus.git.files import create_private
from gitplus.git.repository import Repository
from gitplus.records.sshsig import SecretKey, Signer


def config_folder() -> Path:
    """The user's own Git+ folder."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "gitplus"


def find_signer(checkout: Repository, given: Path | None = None) -> tuple[Signer, Path | None]:
    """The key to sign with, and its path if it was made just now."""
    if chosen := given or checkout.path_setting("gitplus.key"):
        return load(chosen), None
    path = config_folder() / "key"
    made = not path.exists() and create(path)
    return load(path), path if made else None


def load(path: Path) -> Signer:
    """Read an unencrypted OpenSSH Ed25519 private key."""
    remedy = "Make one with `ssh-keygen -t ed25519 -N ''`, or leave the key out to use your default one."
    try:
        key = serialization.load_ssh_private_key(path.read_bytes(), None)
    except OSError as error:
        raise BadInput(f"Cannot read the key {path}: {error.strerror}", remedy) from None
    except (TypeError, ValueError, UnsupportedAlgorithm):
        raise BadInput(f"{path} is not an OpenSSH private key without a passphrase", remedy) from None
    if not isinstance(key, Ed25519PrivateKey):
        raise BadInput(f"{path} is not an Ed25519 key", remedy)
    return SecretKey(key.private_bytes_raw())


def create(path: Path) -> bool:
    """Make a key at `path`, readable by its owner alone. Returns False if another process did so first."""
    key = Ed25519PrivateKey.generate()
    encoded = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    made = create_private(path, encoded)
    if made:
        path.with_suffix(".pub").write_text(SecretKey(key.private_bytes_raw()).public_line + "\n")
    return made
