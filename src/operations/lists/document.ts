import { createHash } from 'node:crypto';
import { createGzip } from 'node:zlib';
import { bySize } from '../../store/ledger/allowance.js';
import { inTurn } from '../../store/ledger/turns.js';

const HASHED_IN_A_TURN = 2 ** 20;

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
    for (const some of bySize(
      chunks.map((chunk) => ({ chunk, size: chunk.length })),
      HASHED_IN_A_TURN,
    ))
      await inTurn(async () => void some.map(({ chunk }) => hash.update(chunk)));
    return new ListDocument(chunks, hash.digest('base64url').slice(0, 27), mediaType);
  }

  gzipped(): Promise<Buffer[]> {
    this.#gzipped ??= (() => {
      const gzip = createGzip({ level: 1, chunkSize: 256 * 1024 });
      // Each write is a trip to another thread, and a list may have thousands of small chunks.
      for (const some of bySize(
        this.chunks.map((chunk) => ({ chunk, size: chunk.length })),
        2 ** 20,
      ))
        gzip.write(Buffer.concat(some.map(({ chunk }) => chunk)));
      return gzip.end().toArray();
    })();
    return this.#gzipped;
  }
}
