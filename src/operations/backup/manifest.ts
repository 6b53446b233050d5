import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { UserError } from '../../errors/user-error.js';

export const MANIFEST = 'backup.json';

/** A backup's databases, under the names that they have in a data dir. */
export const FILES = { bridge: 'bridge.db', hub: 'hub.db' } as const;
export type Part = keyof typeof FILES;
export const PARTS: readonly Part[] = ['bridge', 'hub'];

const fingerprint = z.object({ bytes: z.number(), sha256: z.string() });

/** A stored format: later releases must read it. */
const manifest = z.object({
  format: z.literal(1),
  createdAt: z.iso.datetime(),
  release: z.string(),
  databases: z.object({ bridge: fingerprint.optional(), hub: fingerprint.optional() }),
});
export type Manifest = z.infer<typeof manifest>;

export async function fingerprintOf(file: string): Promise<z.infer<typeof fingerprint>> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return { bytes: (await stat(file)).size, sha256: hash.digest('hex') };
}

export interface Backup {
  parts: Part[];
  /** Null for a folder that has databases and no manifest: a copy of a data dir, or what a restore replaced. */
  createdAt: string | null;
}

/** Finds the wanted databases in a folder, and checks each against the manifest. */
export async function checkBackup(folder: string, wanted: readonly Part[]): Promise<Backup> {
  const listed = await readManifest(join(folder, MANIFEST));
  const parts = wanted.filter((part) => listed?.databases[part] ?? existsSync(join(folder, FILES[part])));
  if (parts.length === 0) {
    const files = wanted.map((part) => FILES[part]).join(' or ');
    throw new UserError(`There is no ${files} in ${folder}. Name the folder that "backup" wrote.`, 'invalid');
  }
  for (const part of listed ? parts : []) {
    const file = join(folder, FILES[part]);
    if (!existsSync(file)) throw new UserError(`The backup is incomplete: ${file} is missing.`);
    if ((await fingerprintOf(file)).sha256 !== listed?.databases[part]?.sha256) {
      throw new UserError(`The backup is damaged: ${file} is not as it was written. Use another.`);
    }
  }
  return { parts, createdAt: listed?.createdAt ?? null };
}

async function readManifest(file: string): Promise<Manifest | undefined> {
  if (!existsSync(file)) return undefined;
  const text = await readFile(file, 'utf8');
  try {
    return manifest.parse(JSON.parse(text.trim()));
  } catch {
    throw new UserError(`${file} is damaged, or was written by a newer release.`);
  }
}
