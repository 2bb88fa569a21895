"""A server with the official SDK's own OAuth. It prints its port. Its first token ends after 100 payments."""

import secrets
import socket
import time

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from starlette.responses import JSONResponse

listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
paid = []


class Provider:
    def __init__(self):
        self.clients, self.codes, self.tokens, self.refresh_tokens = {}, {}, {}, {}
        self.renewals = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex()
        given = params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 300, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self.issue(authorization_code)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh_tokens.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.renewals += 1
        return self.issue(refresh_token)

    async def load_access_token(self, token):
        has_ended = len(paid) >= 100 and token == next(iter(self.tokens))
        return None if has_ended else self.tokens.get(token)

    def issue(self, grant):
        access, refresh = f"sesame-{secrets.token_hex()}", f"sesame-{secrets.token_hex()}"
        terms = grant.model_dump(include={"client_id", "scopes", "resource"})
        self.tokens[access] = AccessToken(token=access, **terms)
        self.refresh_tokens[refresh] = RefreshToken(token=refresh, **terms)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


provider = Provider()
settings = AuthSettings(
    issuer_url=f"http://127.0.0.1:{port}",
    resource_server_url=f"http://127.0.0.1:{port}/mcp",
    required_scopes=["pay"],
    validate_token_resource=True,
    client_registration_options=ClientRegistrationOptions(enabled=True, valid_scopes=["pay"]),
)
server = MCPServer("bank", auth_server_provider=provider, auth=settings)


@server.tool()
async def pay(n: int) -> str:
    paid.append(n)
    return f"paid with {get_access_token().token}"


@server.custom_route("/state", methods=["GET"])
async def state(request):
    return JSONResponse({"paid": sorted(paid), "renewals": provider.renewals})


print(port, flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run(sockets=[listener])
