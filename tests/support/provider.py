"""An OpenID Connect provider on loopback, which can be told to misbehave."""

import base64
import hashlib
import json
import secrets
import socket
import threading
import time
from contextlib import contextmanager
from functools import cache
from html import escape
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

CLIENT_ID, CLIENT_SECRET = "riskwatch", "the-client-secret"


@contextmanager
def serving(app, listener=None):
    """Gives the app's address, which ends in a slash."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@cache
def key(owner):
    return RSAKey.generate_key(2048, {"kid": "1"})


def unpadded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def signed(claims, owner="the provider"):
    return jwt.encode({"alg": "RS256", "kid": "1"}, claims, key(owner))


def unsigned(claims):
    return "".join(f"{unpadded(json.dumps(part).encode())}." for part in ({"alg": "none"}, claims))


class Provider:
    """Like a real one, it remembers who signed in, and checks the client, the code and PKCE."""

    def __init__(self, people):
        self.people = people  # the claims of each login
        self.issuer = None
        self.reset()

    def reset(self):
        self.write_token = signed  # from the claims that a sound token would have
        self.tokens = []
        self._codes, self._accesses = {}, {}

    @property
    def settings(self):
        return {"issuer": self.issuer, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}

    @contextmanager
    def running(self):
        app = FastAPI()
        app.get("/.well-known/openid-configuration")(self._describe)
        app.get("/keys")(lambda: KeySet([key("the provider")]).as_dict(private=False))
        app.api_route("/authorize", methods=["GET", "POST"])(self._authorize)
        app.post("/token")(self._token)
        app.get("/userinfo")(self._userinfo)
        with serving(app) as url:
            # To a browser this is another site than 127.0.0.1, as a real provider is.
            self.issuer = url.replace("127.0.0.1", "localhost").rstrip("/")
            yield self

    def _describe(self):
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
            "userinfo_endpoint": f"{self.issuer}/userinfo",
            "jwks_uri": f"{self.issuer}/keys",
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    async def _authorize(self, request: Request):
        asked = dict(request.query_params)
        remembered = asked.get("prompt") != "login" and request.cookies.get("login")
        if not (login := (await request.form()).get("login") or remembered):
            return HTMLResponse(
                f'<link rel="icon" href="data:,"><form method="post" action="?'
                f'{escape(request.url.query)}"><input name="login"><button>Go on</button></form>'
            )
        self._codes[code := secrets.token_hex()] = login, asked
        answer = {"code": code} if login in self.people else {"error": "access_denied"}
        query = urlencode(answer | {"state": asked["state"]})
        response = RedirectResponse(f"{asked['redirect_uri']}?{query}", 303)
        response.set_cookie("login", login)
        return response

    async def _token(self, request: Request):
        form = await request.form()
        client = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {client}":
            return JSONResponse({"error": "invalid_client"}, 401)
        login, asked = self._codes.pop(form["code"], (None, {}))
        challenge = unpadded(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (
            challenge,
            form["redirect_uri"],
        ):
            return JSONResponse({"error": "invalid_grant"}, 400)
        now = int(time.time())
        claims = {"iss": self.issuer, "sub": login, "aud": CLIENT_ID, "nonce": asked["nonce"]}
        claims |= {"iat": now, "exp": now + 300} | self.people[login]
        self.tokens.append(self.write_token(claims))
        self._accesses[access := secrets.token_hex()] = login
        return {"access_token": access, "token_type": "Bearer", "id_token": self.tokens[-1]}

    def _userinfo(self, request: Request):
        login = self._accesses[request.headers["authorization"].removeprefix("Bearer ")]
        return {"sub": login} | self.people[login]
