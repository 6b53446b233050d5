import type { ServerResponse } from 'node:http';

const SMALLEST_RELEASED_BYTES = 64 * 1024;

// What is handed to a closed port is freed at once. Node 20 has no `ArrayBuffer.prototype.transfer`.
const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Frees a large buffer, which nothing else may use, once the response has been sent. Left to the collector, a
 * stream of pages would start a full collection every few requests.
 */
export function releaseAfter(response: ServerResponse, { buffer, length }: Buffer): void {
  if (length < SMALLEST_RELEASED_BYTES || length !== buffer.byteLength) return;
  response.once('finish', () => nowhere.postMessage(null, [buffer as ArrayBuffer]));
}
