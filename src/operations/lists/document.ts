import { createHash } from 'node:crypto';
import { createGzip } from 'node:zlib';
import { bySize } from '../../store/ledger/allowance.js';
import { inTurn } from '../../store/ledger/turns.js';

const BYTES_AT_ONCE = 2 ** 20;

function runsOf(chunks: readonly Buffer[]): Buffer[][] {
  const sized = chunks.map((chunk) => ({ chunk, size: chunk.length }));
  return Array.from(bySize(sized, BYTES_AT_ONCE), (run) => run.map(({ chunk }) => chunk));
}

/** The bytes of a list or of a feed's file. Many requests share one, and it never changes. */
export class ListDocument {
  readonly length: number;
  #gzipped: Promise<Buffer[]> | undefined;

  private constructor(
    readonly chunks: readonly Buffer[],
    /** Of the bytes alone, however they are cut, so that replicas agree. */
    readonly digest: string,
    readonly mediaType: string,
  ) {
    this.length = chunks.reduce((sum, { length }) => sum + length, 0);
  }

  static async of(pieces: readonly (Buffer | string)[], mediaType: string): Promise<ListDocument> {
    const chunks = pieces
      .filter(({ length }) => length > 0)
      .map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : piece));
    const hash = createHash('sha256');
    for (const some of runsOf(chunks)) await inTurn(async () => void some.map((chunk) => hash.update(chunk)));
    return new ListDocument(chunks, hash.digest('base64url').slice(0, 27), mediaType);
  }

  gzipped(): Promise<Buffer[]> {
    this.#gzipped ??= (() => {
      const gzip = createGzip({ level: 1, chunkSize: 256 * 1024 });
      // Each write is a trip to another thread, and a list may have thousands of small chunks.
      for (const some of runsOf(this.chunks)) gzip.write(Buffer.concat(some));
      return gzip.end().toArray();
    })();
    return this.#gzipped;
  }
}
