// What one caller can throw at a bridge. The tests and the benchmark share these.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { withPattern } from '../push/objects.js';
import { TAXII } from '../support/bridge.js';

export const MB = 1_000_000;

export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

export const artifact = (bytes, id = `artifact--${randomUUID()}`) => ({
  type: 'artifact',
  spec_version: '2.1',
  id,
  payload_bin: 'A'.repeat(bytes - (bytes % 4)),
});

/** One indicator of many values, which are short so that 120,000 fit in a pattern. */
export const listIndicator = (count, first = 0) =>
  withPattern(`[file:name IN (${times(count, (n) => `'${(first + n).toString(36)}'`)})]`);

/** A request line and headers, as `account`. */
export const head = (account, method, path, ...headers) =>
  [
    `${method} ${path} HTTP/1.1`,
    'Host: bridge',
    `Authorization: Bearer ${account.secret}`,
    ...headers,
    '\r\n',
  ].join('\r\n');

export const postHead = (account, path, ...headers) =>
  head(account, 'POST', path, `Content-Type: ${TAXII}`, ...headers);

/** A chunked POST that has sent this many bytes of its body, and never the rest. */
export const unfinishedPost = (account, path, bytes) =>
  `${postHead(account, path, 'Transfer-Encoding: chunked')}${bytes.toString(16)}\r\n${' '.repeat(bytes)}\r\n`;

/** Sends `text` on a new connection, and reads no more than the first bytes of the answer. */
export async function stall(url, text) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  socket.on('error', () => undefined);
  await once(socket, 'connect');
  const answer = new Promise((resolve) => {
    socket.once('data', (bytes) => {
      socket.pause();
      resolve(bytes.toString('latin1', 0, Math.min(bytes.length, 2000)));
    });
    socket.once('close', () => resolve('closed'));
  });
  const sent = new Promise((resolve) => socket.write(text, resolve));
  return { socket, sent, answer };
}
