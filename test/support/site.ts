import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Someone else's web server, on loopback. `pages` holds a body or a handler for each path. It keeps each request. */
export async function startSite() {
  const [pages, requests] = [{}, []];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://site');
    const seen = {
      path: url.pathname,
      query: url.searchParams,
      headers: request.headers,
      body: await text(request),
    };
    requests.push(seen);
    const page = pages[seen.path];
    if (typeof page === 'function') page(response, seen);
    else response.writeHead(page === undefined ? 404 : 200).end(page);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, pages, requests };
}
