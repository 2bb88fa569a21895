import "./version-6.mjs";

process.env.NODE_OPTIONS = `--import=${new URL("version-6.mjs", import.meta.url).href}`;
await import("./vercel.test.mjs");
