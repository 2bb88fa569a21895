// The least that Restate can make durable: a handler that repeats its input, and calls nothing.
import { createServer } from "node:http2";
import { createEndpointHandler, service } from "@restatedev/restate-sdk";

const shop = service({ name: "shop", handlers: { pay: async (_context, payment) => payment } });
createServer(createEndpointHandler({ services: [shop] })).listen(Number(process.argv[2]), "127.0.0.1");
