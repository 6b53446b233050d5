import { fetch } from 'undici';
import { dispatcherFor } from './proxy.js';

const PATIENCE_MS = 120_000;

/** The body at a URL, after any redirects. Throws an error whose message is the cause. */
export async function download(url: URL, mostBytes: number): Promise<Buffer> {
  const dispatcher = dispatcherFor(url, process.env);
  try {
    const reply = await fetch(url, { dispatcher, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!reply.ok) throw new Error(`the server answered ${reply.status}`);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of reply.body ?? []) {
      size += chunk.length;
      if (size > mostBytes) throw new Error(`it is over the limit of ${mostBytes / 2 ** 20} MiB`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw (error as Error).cause ?? error;
  } finally {
    await dispatcher.destroy();
  }
}
