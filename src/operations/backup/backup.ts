import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { RELEASE } from '../../config/release.js';
import { UserError } from '../../errors/user-error.js';
import { describeServer } from '../../store/drivers/postgres-server.js';
import { openSqliteStore } from '../../store/drivers/sqlite.js';
import type { StoreLocation } from '../../store/open.js';
import { copyFromPostgres } from '../../store/transfer/copy.js';
import { checkNotMoved } from '../../store/transfer/moved.js';
import { copySqliteFile } from '../../store/transfer/sqlite-file.js';
import { flush } from '../files.js';
import { refuseMissing } from '../missing-database.js';
import { FILES, fingerprintOf, MANIFEST, type Manifest, PARTS, type Part } from './manifest.js';

/** Writes a backup to a new or empty folder. It changes nothing that it reads, and leaves nothing if it fails. */
export async function writeBackup(
  { dataDir, databaseUrl }: StoreLocation,
  folder: string,
  wanted: readonly Part[] = PARTS,
): Promise<Manifest> {
  const parts = wanted.filter(
    (part) => (part === 'bridge' && databaseUrl) || existsSync(join(dataDir, FILES[part])),
  );
  if (parts.length === 0) refuseMissing({ dataDir });
  const created = await emptyFolder(folder);
  const draft = join(folder, 'partial');
  await mkdir(draft, { mode: 0o700 });
  try {
    const manifest: Manifest = {
      format: 1,
      createdAt: new Date().toISOString(),
      release: RELEASE,
      databases: {},
    };
    // The bridge's comes first, so that the hub's holds all that the bridge has read or delivered.
    for (const part of parts) {
      const [source, copy] = [join(dataDir, FILES[part]), join(draft, FILES[part])];
      if (part === 'hub') await copySqliteFile(source, copy);
      else await (databaseUrl ? copyPostgres({ dataDir, databaseUrl }, copy) : copyBridge(source, copy));
      manifest.databases[part] = await fingerprintOf(copy);
    }
    await writeFile(join(draft, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
    // The manifest arrives first, so that a folder which lacks a database is known to be incomplete.
    const names = [MANIFEST, ...parts.map((part) => FILES[part])];
    for (const name of names) await flush(join(draft, name));
    for (const name of names) await rename(join(draft, name), join(folder, name));
    await flush(folder);
    return manifest;
  } catch (error) {
    if (created) await rm(folder, { recursive: true, force: true });
    throw error;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Says whether it had to create the folder. */
async function emptyFolder(folder: string): Promise<boolean> {
  const created = await mkdir(folder, { recursive: true, mode: 0o700 }).catch(
    (error: NodeJS.ErrnoException) => {
      if (error.code === 'EEXIST') throw new UserError(`${folder} is a file. Name a new folder.`, 'invalid');
      throw new UserError(`Cannot create ${folder}: ${error.message.split(',')[0]}.`);
    },
  );
  if ((await readdir(folder)).some((name) => name !== 'lost+found')) {
    throw new UserError(
      `${folder} is not empty, and a backup overwrites nothing. Name a new folder.`,
      'invalid',
    );
  }
  return created !== undefined;
}

async function copyBridge(file: string, copy: string): Promise<void> {
  const store = openSqliteStore(file);
  await checkNotMoved(store.read).finally(store.close);
  await copySqliteFile(file, copy);
}

async function copyPostgres(location: StoreLocation & { databaseUrl: string }, copy: string): Promise<void> {
  const store = (await import('../../store/drivers/postgres.js')).openPostgresStore(location.databaseUrl);
  try {
    if (!(await describeServer(store.read)).hasTables) refuseMissing(location);
    await copyFromPostgres(store, copy);
  } finally {
    await store.close();
  }
}
