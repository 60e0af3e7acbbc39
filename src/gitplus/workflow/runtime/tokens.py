"""Bearer tokens for `github-app`. Each trusted step mints its own, so none is stored and none has expired."""

import json
import time
from base64 import urlsafe_b64encode
from typing import Any
from urllib.parse import quote

import httpx2

from gitplus.errors import GitPlusError
from gitplus.workflow.fetch import fetch, reading_proxies
from gitplus.workflow.loose import json_object
from gitplus.workflow.runtime.runner import Runner

_SECONDS = 5


def mint(runner: Runner) -> str:
    """An installation token if the step has an app's id, and otherwise an OIDC token. Raises GitPlusError."""
    token = _installation_token(runner) if "GITPLUS_OTLP_APP_ID" in runner.environ else _oidc_token(runner)
    if not (isinstance(token, str) and token and token.isascii()):
        raise GitPlusError("GitHub's reply held no token for the OTLP endpoints")
    return token


def _oidc_token(runner: Runner) -> object:
    url, audience = runner.get("ACTIONS_ID_TOKEN_REQUEST_URL"), runner.get("GITPLUS_OTLP_AUDIENCE")
    if not url:
        raise GitPlusError("This job cannot ask for an OIDC token", "Give it the permission `id-token: write`.")
    query = f"{'&' if '?' in url else '?'}audience={quote(audience, safe='')}" if audience else ""
    return _ask(url + query, runner.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")).get("value")


def _installation_token(runner: Runner) -> object:
    """The token goes to a third party, so it can read this repository's metadata and nothing else."""
    api, repository = runner.get("GITHUB_API_URL"), runner.get("GITHUB_REPOSITORY")
    proof = _signed_claim(runner.get("GITPLUS_OTLP_APP_ID"), runner.get("GITPLUS_OTLP_APP_KEY"))
    installation = _ask(f"{api}/repos/{repository}/installation", proof).get("id")
    scope = {"repositories": [repository.partition("/")[2]], "permissions": {"metadata": "read"}}
    return _ask(f"{api}/app/installations/{installation}/access_tokens", proof, scope).get("token")


def _signed_claim(app_id: str, pem: str) -> str:
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import padding, rsa

    try:
        key = serialization.load_pem_private_key(pem.replace("\\n", "\n").encode(), None)
    except (ValueError, TypeError):
        key = None
    if not (app_id and isinstance(key, rsa.RSAPrivateKey)):
        raise GitPlusError("The app's id or private key is empty or not valid", "Check what `github-app` reads.")
    now = int(time.time())
    parts = ({"alg": "RS256", "typ": "JWT"}, {"iat": now - 60, "exp": now + 300, "iss": app_id})
    signed = b".".join(urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    signature = urlsafe_b64encode(key.sign(signed, padding.PKCS1v15(), hashes.SHA256())).rstrip(b"=")
    return (signed + b"." + signature).decode()


def _ask(url: str, bearer: str, body: object = None) -> dict[str, Any]:
    """No message quotes the request or the reply."""
    headers = {"authorization": f"Bearer {bearer}", "accept": "application/json"}
    with reading_proxies():
        client = httpx2.Client(headers=headers)
    try:
        response, content = fetch(client, "POST" if body else "GET", url, body, _SECONDS)
        if response.is_success:
            return json_object(content)
        problem = f"HTTP {response.status_code}"
    except httpx2.RequestError:
        problem = "no answer"
    raise GitPlusError(f"GitHub gave no token for the OTLP endpoints ({problem})", "Check `github-app`.")
