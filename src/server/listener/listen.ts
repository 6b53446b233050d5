import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { Express } from 'express';
import type { Logger } from 'pino';
import { SECOND } from '../../clock/duration.js';
import type { Settings } from '../../config/table.js';
import { UserError } from '../../errors/user-error.js';
import { bareHost, isLoopback, localHost } from './host.js';
import { oneAtATime } from './pipelining.js';
import { dropRefusedBody, inviteBodiesLate, MAX_HEADER_BYTES, refuseBrokenRequest } from './requests.js';
import { asksForCertificates, keepTlsCurrent, loadTls } from './tls.js';

const HEADERS_TIMEOUT_MS = 20 * SECOND;
// Longer than the minute after which load balancers drop an idle connection, so that they drop it first.
const KEEP_ALIVE_MS = 75 * SECOND;

const ADVICE: Readonly<Record<string, string>> = {
  EADDRINUSE: 'the port is in use. Stop what holds it, or choose another with --port',
  EACCES: 'this user may not use that port. Choose one above 1023 with --port',
  EADDRNOTAVAIL: 'this machine does not have that address. Check --host',
  ENOTFOUND: 'the name is unknown. Check --host',
};

export interface Listener {
  /** Where this machine reaches the server, with no final slash. */
  url: string;
  /** Takes no new connections, and gives the requests under way `graceMs` to finish. */
  close(graceMs?: number): Promise<void>;
}

/** `address` is what the host resolves to. */
export function refusePlainHttpOn(address: string, settings: Settings): void {
  if (!settings['allow-plain-http'] && !isLoopback(address)) {
    throw new UserError(
      `On ${settings.host}, plain HTTP would show secrets to the network. Give --tls-cert and --tls-key, or --allow-plain-http if a proxy ends TLS.`,
      'invalid',
    );
  }
}

export async function listen(
  app: Express,
  settings: Settings,
  logger: Logger,
): Promise<Listener & { bound: AddressInfo }> {
  const { host, port, 'request-timeout': timeout } = settings;
  const tls = await loadTls(settings);
  const { address } = await lookup(bareHost(host)).catch(cannotListen);
  if (!tls) refusePlainHttpOn(address, settings);
  if (settings['trust-proxy'].length > 0) app.set('trust proxy', settings['trust-proxy']);

  let closing = false;
  const handle = oneAtATime((request, response) => {
    if (closing) response.setHeader('Connection', 'close');
    if (request.headers['content-length'] ?? request.headers['transfer-encoding'])
      dropRefusedBody(request, response);
    app(request, response);
  });

  const headersTimeout = Math.min(timeout, HEADERS_TIMEOUT_MS);
  const limits: http.ServerOptions = {
    ...messageClassesOf(app),
    headersTimeout,
    requestTimeout: timeout,
    connectionsCheckingInterval: Math.ceil(headersTimeout / 10),
    keepAliveTimeout: KEEP_ALIVE_MS,
    maxHeaderSize: MAX_HEADER_BYTES,
  };
  // A certificate is asked for and never demanded: accounts decide what one is worth.
  const clients = { requestCert: asksForCertificates(settings), rejectUnauthorized: false };
  const secure =
    tls && https.createServer({ ...limits, ...tls, ...clients, handshakeTimeout: headersTimeout }, handle);
  const server = secure ?? http.createServer(limits, handle);
  // For a reader that has stopped. Later than the limit above, so that a slow sender gets its 408.
  server.timeout = timeout + headersTimeout;
  server.on('clientError', refuseBrokenRequest);
  inviteBodiesLate(server);
  const closeUnused = trackUnusedConnections(server);

  await once(server.listen(port, address), 'listening').catch(cannotListen);
  server.on('error', (error) => logger.error({ err: error }, 'A connection could not be accepted'));
  const stopReloading = secure && keepTlsCurrent(secure, tls, settings, logger);

  function cannotListen(error: NodeJS.ErrnoException): never {
    const reason = ADVICE[error.code ?? ''] ?? error.message;
    throw new UserError(`Cannot listen on ${host} port ${port}: ${reason}.`);
  }

  const bound = server.address() as AddressInfo;
  return {
    url: `${tls ? 'https' : 'http'}://${localName(host)}:${bound.port}`,
    bound,
    async close(graceMs = 20 * SECOND): Promise<void> {
      closing = true;
      stopReloading?.();
      closeUnused();
      const idle = setInterval(() => server.closeIdleConnections(), 25);
      const deadline = setTimeout(() => server.closeAllConnections(), graceMs);
      await new Promise((resolve) => server.close(resolve));
      clearInterval(idle);
      clearTimeout(deadline);
    },
  };
}

/** Browsers open connections ahead of need, and Node does not count one as idle before its first request. */
function trackUnusedConnections(server: http.Server): () => void {
  const open = new Set<Socket>();
  for (const event of ['connection', 'secureConnection']) {
    server.on(event, (socket: Socket) => open.add(socket.once('close', () => open.delete(socket))));
  }
  return () => {
    for (const socket of open) if (socket.bytesRead === 0) socket.destroy();
  };
}

function localName(host: string): string {
  const name = localHost(host);
  return name.includes(':') ? `[${name}]` : name;
}

/** Express sets the prototype of each request and response, which is slow unless they are born with it. */
function messageClassesOf(app: Express): Pick<http.ServerOptions, 'IncomingMessage' | 'ServerResponse'> {
  class Request extends http.IncomingMessage {}
  class Response<Incoming extends http.IncomingMessage> extends http.ServerResponse<Incoming> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request);
  app.response = Object.setPrototypeOf(Response.prototype, app.response);
  return { IncomingMessage: Request, ServerResponse: Response };
}
