"""The gateway behind the user's HTTP proxy."""

import datetime
import json
import ssl
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.workflow.gateway.support import call
from tests.workflow.servers import answering, proxy

HOST = "127.1"
"""Loopback to the resolver, and just another host to the gateway."""
ANSWER = {"jsonrpc": "2.0", "id": 1, "result": {}}


def certified(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=server")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + private)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(path)
    return context


@pytest.mark.parametrize(
    ("scheme", "host", "env", "first_line"),
    [
        ("https", HOST, {}, "CONNECT 127.1:{port} HTTP/1.1"),
        ("http", HOST, {}, "POST http://127.1:{port}/mcp HTTP/1.1"),
        ("http", HOST, {"NO_PROXY": HOST}, None),
        ("http", "127.0.0.1", {}, None),
    ],
)
def test_a_call_takes_the_proxy_unless_it_is_exempt(sandbox, scheme, host, env, first_line):
    seen, asked, pem = [], [], sandbox.home / "server.pem"

    def answer(path, headers, body):
        seen.append((headers["x-key"], headers["traceparent"], json.loads(body)["params"]["_meta"]["traceparent"]))
        return 200, {}, ANSWER

    secure = scheme == "https"
    with (
        answering(answer, certified(pem) if secure else None) as url,
        proxy(port := urlsplit(url).port, asked) as through,
    ):
        env = env | {f"{scheme.upper()}_PROXY": through, "GITPLUS_WORKFLOW_DIR": str(sandbox.home)}
        env |= {"SSL_CERT_FILE": str(pem)} if secure else {}
        own = ["--header", "X-Key: made-up"] * secure
        done = sandbox.gitplus("mcp", "--url", f"{scheme}://{host}:{port}/mcp", *own, stdin=call(1), env=env)
    assert json.loads(done.stdout) == ANSWER
    assert asked == ([first_line.format(port=port)] if first_line else [])
    ((key, in_header, in_body),) = seen
    assert (key, in_header) == ("made-up" if secure else None, in_body)
    assert in_body.split("-")[2] in (sandbox.home / "otel.jsonl").read_text()


def test_a_proxy_that_is_down_or_unusable(sandbox, down):
    asking = ("mcp", "--url", down.replace("127.0.0.1", HOST))
    done = sandbox.gitplus(*asking, stdin=call(1), env={"HTTP_PROXY": down})
    assert "did not answer" in json.loads(done.stdout)["error"]["message"]
    assert (
        "proxy variable" in sandbox.gitplus(*asking, env={"HTTP_PROXY": down.replace("http", "ftp")}, status=2).stderr
    )
