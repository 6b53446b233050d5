import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Entry, ZipFile } from 'yauzl';
import { clip } from '../formats/words.js';
import { SourceError } from './source.js';

/** A gzipped file may be gzipped again on its way. */
const MOST_LAYERS = 2;
const MOST_ENTRIES = 1000;

/** What a gzip or ZIP file holds, known by its first bytes, or else the bytes as they are. */
export async function unpack(packed: Buffer, mostBytes: number): Promise<Buffer> {
  let bytes = packed;
  try {
    for (let layer = 0; layer < MOST_LAYERS; layer++) {
      const start = bytes.toString('hex', 0, 4);
      if (start.startsWith('1f8b')) bytes = await promisify(gunzip)(bytes, { maxOutputLength: mostBytes });
      else if (start === '504b0304') bytes = await unzip(bytes, mostBytes);
    }
    return bytes;
  } catch (error) {
    if (error instanceof SourceError) throw error;
    const { code, message } = error as NodeJS.ErrnoException;
    throw code === 'ERR_BUFFER_TOO_LARGE'
      ? tooLarge(mostBytes)
      : new SourceError(`The archive is damaged or cut off (${message}).`);
  }
}

export const tooLarge = (mostBytes: number): SourceError =>
  new SourceError(`The reply is over the limit of ${mostBytes / 2 ** 20} MiB, which --max-size sets.`, 413);

async function unzip(bytes: Buffer, mostBytes: number): Promise<Buffer> {
  const { fromBuffer } = await import('yauzl');
  const archive = await promisify<Buffer, ZipFile>(fromBuffer)(bytes);
  if (archive.entryCount > MOST_ENTRIES) throw new SourceError(`The archive has over ${MOST_ENTRIES} files.`);
  const entries: Entry[] = [];
  await once(
    archive.on('entry', (entry: Entry) => entries.push(entry)),
    'end',
  );
  const files = entries.filter(
    ({ fileName }) => !/\/$|^__MACOSX|(?:^|\/)(?:readme|licen[cs]e|\.)[^/]*$/i.test(fileName),
  );
  const [file] = files;
  if (!file || files.length > 1)
    throw new SourceError(
      `The archive must hold one file, and holds ${files.length}: ${clip(files.map(({ fileName }) => fileName).join(', '), 200)}`,
    );
  // The library stops at the stated size, so an archive cannot understate it.
  if (file.uncompressedSize > mostBytes) throw tooLarge(mostBytes);
  return buffer(await promisify<Entry, Readable>(archive.openReadStream.bind(archive))(file));
}
