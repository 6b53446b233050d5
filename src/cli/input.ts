import { createReadStream } from 'node:fs';
import { UserError } from '../errors/user-error.js';
import { decodeText } from '../formats/text.js';

/** A file, or standard input for `-`. `advice` follows the refusal of one that is too large. */
export async function readInput(file: string, mostBytes: number, advice: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > mostBytes) break;
    }
  } catch (error) {
    throw new UserError(`${file} cannot be read: ${(error as Error).message}`);
  }
  if (size > mostBytes)
    throw new UserError(`${file} is over the limit of ${mostBytes / 2 ** 20} MiB. ${advice}`);
  return Buffer.concat(chunks);
}

/** The arguments, with the lines of standard input in place of `-`. */
export async function linesOf(given: readonly string[]): Promise<string[]> {
  if (!given.includes('-')) return [...given];
  const text = decodeText(await readInput('-', 8 * 2 ** 20, 'Send it in parts.'));
  const lines = text.split(/[\r\n]+/).filter((line) => line.trim() !== '' && !/^\s*#/.test(line));
  return given.flatMap((each) => (each === '-' ? lines : each));
}
