// A real OpenID provider. It prints its issuer. Anyone can sign in, and is in the group after the dot of their name.
import { once } from "node:events";
import { createServer } from "node:http";
import { Provider } from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
console.log(issuer);
console.info = console.warn = () => {};

const client = {
  client_id: "interlock",
  client_secret: "the-client-secret",
  redirect_uris: [process.argv[2]],
  grant_types: ["authorization_code", "client_credentials"],
};
const provider = new Provider(issuer, {
  clients: [client],
  pkce: { required: () => true },
  features: { clientCredentials: { enabled: true } },
  claims: { openid: ["sub"], email: ["email"], groups: ["groups"] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@acme.example`, groups: [sub.split(".")[1]] }) }),
});
server.on("request", provider.callback());
