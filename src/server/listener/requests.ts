import { type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import { SECOND } from '../../clock/duration.js';
import { TAXII_MEDIA_TYPE } from '../../taxii/respond.js';

/** Room for a thousand ids in `match[id]`, and for the cursor that repeats them. */
export const MAX_HEADER_BYTES = 128 * 1024;

const LINGER_MS = 10 * SECOND;

const BROKEN: Readonly<Record<string, [status: number, description: string]>> = {
  ERR_HTTP_REQUEST_TIMEOUT: [408, 'The request took too long to arrive.'],
  HPE_HEADER_OVERFLOW: [431, `The URL and headers are over ${MAX_HEADER_BYTES} bytes.`],
};

/** Node would invite the body at once. This waits for a route to read it, which follows authentication. */
export function inviteBodiesLate(server: Server): void {
  server.on('checkContinue', (request: IncomingMessage, response: ServerResponse) => {
    request.on('newListener', function invite(event: string): void {
      if (event !== 'data' && event !== 'readable') return;
      request.off('newListener', invite);
      if (!response.headersSent) response.writeContinue();
    });
    server.emit('request', request, response);
  });
}

/** A refused body is discarded only for a while: long enough for a client that sends before it listens. */
export function dropRefusedBody(request: IncomingMessage, response: ServerResponse): void {
  if (!response.shouldKeepAlive) {
    // Node closes such a connection straight after the reply, and the reset would reach its client first.
    const { socket } = request;
    const close = socket.destroySoon.bind(socket);
    socket.destroySoon = () => {
      if (request.complete) return close();
      socket.end();
      request.once('end', close);
    };
  }
  response.once('finish', () => {
    if (request.complete) return;
    const timer = setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
    request.once('end', () => clearTimeout(timer));
  });
}

/** Answers a request that never reached a route with a TAXII error resource, where Node would send no body. */
export function refuseBrokenRequest(error: NodeJS.ErrnoException, socket: Duplex): void {
  const underWay = (socket as { _httpMessage?: ServerResponse })._httpMessage;
  const code = error.code ?? '';
  if (socket.writable && !underWay?.headersSent && (code in BROKEN || code.startsWith('HPE_'))) {
    const [status, description] = BROKEN[code] ?? [400, 'The request is not valid HTTP.'];
    const body = JSON.stringify({ title: STATUS_CODES[status], description, http_status: `${status}` });
    const head = [
      `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
      `Content-Type: ${TAXII_MEDIA_TYPE}`,
      `Content-Length: ${body.length}`,
      'Connection: close',
    ];
    socket.write(`${head.join('\r\n')}\r\n\r\n${body}`);
  }
  socket.destroy();
}
