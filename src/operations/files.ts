import { randomBytes } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { chmod, lchown, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { UserError } from '../errors/user-error.js';

/** Waits until a file's content, or a folder's list of names, is on disk. */
export async function flush(path: string): Promise<void> {
  const handle = await open(path, 'r');
  try {
    await handle.sync();
  } catch (error) {
    // Windows and some network file systems cannot flush through a handle for reading.
    if (!['EPERM', 'EINVAL', 'ENOTSUP'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  } finally {
    await handle.close();
  }
}

/** What root restores must stay open to the server's user. */
export async function giveToOwnerOf(folder: string, file: string): Promise<void> {
  if (process.getuid?.() !== 0 || !existsSync(file)) return;
  const { uid, gid } = await stat(folder);
  await lchown(file, uid, gid);
}

/** Writes to standard output, or replaces a file in one step, so that no reader ever gets half a list. */
export async function writeWhole(
  file: string | undefined,
  text: AsyncIterable<string> | Iterable<Buffer>,
): Promise<void> {
  if (file === undefined) return pipeline(text, process.stdout, { end: false });
  const before = await stat(file).catch(() => undefined);
  const target = before?.isFile() ? await realpath(file) : file;
  const inPlace = before && !before.isFile();
  const written = inPlace ? file : `${target}.${randomBytes(4).toString('hex')}.partial`;
  const handle = await open(written, 'w', before?.mode).catch((error: Error) => {
    throw new UserError(`Cannot write ${file}: ${error.message.split(',')[0]}.`);
  });
  try {
    await pipeline(text, createWriteStream('', { fd: handle }));
    if (inPlace) return;
    if (before) await chmod(written, before.mode);
    await flush(written);
    await rename(written, target);
  } finally {
    if (!inPlace) await rm(written, { force: true });
  }
}
