// Serves a directory and its _redirects file on loopback with a static host's own redirect code, and prints the port.
// Usage: node redirect_hosts.mjs netlify|cloudflare DIRECTORY
//
// @cloudflare/pages-shared is pinned to a release that still contains the _redirects parser. Its dependency miniflare
// holds a native runtime that these modules never import, so frontend/package.json overrides it with a small package.

import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const [hostName, directory] = process.argv.slice(2);
const frontendDirectory = fileURLToPath(new URL("../../frontend/", import.meta.url));
const require = createRequire(frontendDirectory);
const rules = readFileSync(join(directory, "_redirects"), "utf8");
const isFile = (path) => statSync(join(directory, path), { throwIfNoEntry: false })?.isFile() ?? false;

async function createNetlifyHandler() {
  const matcher = await require("netlify-redirector").parsePlain(rules, {});
  return (url) => {
    const request = { scheme: "http", host: url.hostname, path: url.pathname, query: url.search.slice(1) };
    const match = matcher.match({ ...request, getHeader: () => "", getCookie: () => "" });
    if (match) return Response.redirect(new URL(match.to + (/[?#]/.test(match.to) ? "" : url.search), url), match.status);
    const exists = ["", ".html", "/index.html"].some((suffix) => isFile(decodeURIComponent(url.pathname) + suffix));
    return new Response(null, { status: exists ? 200 : 404 });
  };
}

async function createCloudflareHandler() {
  const modules = ["asset-server/handler", "metadata-generator/parseRedirects", "metadata-generator/createMetadataObject"];
  const contents = modules.map((name) => `export * from "@cloudflare/pages-shared/${name}";`).join("");
  const { outputFiles } = await require("esbuild").build({
    stdin: { contents, resolveDir: frontendDirectory },
    bundle: true,
    write: false,
    format: "esm",
    platform: "node",
    logLevel: "error",
  });
  const pages = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  const metadata = pages.createMetadataObject({ redirects: pages.parseRedirects(rules) });
  return (url) =>
    pages.generateHandler({
      request: new Request(url),
      metadata,
      logError: console.error,
      findAssetEntryForPath: async (path) => (isFile(path) ? path : null),
      getAssetKey: encodeURIComponent,
      negotiateContent: () => ({ encoding: null }),
      fetchAsset: async () => ({ body: null, contentType: "text/html" }),
      generateNotFoundResponse: async () => new Response(null, { status: 404 }),
    });
}

const handle = await (hostName === "netlify" ? createNetlifyHandler() : createCloudflareHandler());
const server = createServer(async (request, response) => {
  const { status, headers } = await handle(new URL(`http://${request.headers.host}${request.url}`));
  response.writeHead(status, Object.fromEntries(headers)).end();
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
