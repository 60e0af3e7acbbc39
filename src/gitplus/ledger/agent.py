"""Signs with a key that ssh-agent holds, in the protocol of draft-ietf-sshm-ssh-agent."""

import os
import socket
from contextlib import suppress

from gitplus.errors import StorageError
from gitplus.records.sshsig import Signer, unwire, wire

_REQUEST_IDENTITIES, _IDENTITIES_ANSWER, _SIGN_REQUEST, _SIGN_RESPONSE = b"\x0b", b"\x0c", b"\x0d", b"\x0e"
_PATIENCE = 60  # Seconds. The agent may ask the user to confirm.


class AgentKey(Signer):
    """A key whose secret never enters this process."""

    def is_loaded(self) -> bool:
        """Whether the agent that `SSH_AUTH_SOCK` names holds the key."""
        answer = _ask(_REQUEST_IDENTITIES)
        return answer.startswith(_IDENTITIES_ANSWER) and wire(self.public_blob) in answer

    def sign_raw(self, data: bytes) -> bytes:
        answer = _ask(_SIGN_REQUEST + wire(self.public_blob, data) + bytes(4))
        with suppress(ValueError):
            if answer.startswith(_SIGN_RESPONSE):
                [wrapped], _ = unwire(answer[1:], 1)
                (_, signature), _ = unwire(wrapped, 2)
                return signature
        raise StorageError(f"ssh-agent would not sign with {self.fingerprint}", "Load the key with `ssh-add`.")


def _ask(message: bytes) -> bytes:
    """The agent's answer, which is empty if there is no agent."""
    with suppress(KeyError, OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE)
        connection.connect(os.environ["SSH_AUTH_SOCK"])
        connection.sendall(wire(message))
        with connection.makefile("rb") as stream:
            return stream.read(int.from_bytes(stream.read(4)))
    return b""
