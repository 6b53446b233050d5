import { existsSync } from 'node:fs';
import { mkdir, realpath, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { systemClock } from '../../clock/clock.js';
import { UserError } from '../../errors/user-error.js';
import { HubDb } from '../../hub/db/database.js';
import { lockFile } from '../../sqlite/lock.js';
import { openSqliteStore } from '../../store/drivers/sqlite.js';
import { migrate } from '../../store/migrate.js';
import { openStore, type StoreLocation, sqliteFile } from '../../store/open.js';
import { MIGRATIONS } from '../../store/schema/migrations.js';
import type { Store } from '../../store/store.js';
import { copyToPostgres } from '../../store/transfer/copy.js';
import { unmarkMoved } from '../../store/transfer/moved.js';
import { copySqliteFile, isOpenElsewhere, sealSqliteFile } from '../../store/transfer/sqlite-file.js';
import { flush, giveToOwnerOf } from '../files.js';
import { refuseMissing } from '../missing-database.js';
import { writeBackup } from './backup.js';
import { checkBackup, FILES, PARTS, type Part } from './manifest.js';
import { type Resumption, resumeFrom } from './resume.js';

export interface RestoreOptions {
  only?: Part;
  /** Epoch milliseconds that every later `date_added` must follow. */
  datesAfter?: number;
}

export interface Restored extends Partial<Resumption> {
  restored: Part[];
  backupCreatedAt: string | null;
  /** The folder that now holds what was there before. */
  replaced: string | null;
}

/** Prepares everything beside the databases in use, so that a failure leaves those as they were. */
export async function restoreBackup(
  location: StoreLocation,
  folder: string,
  { only, datesAfter }: RestoreOptions,
): Promise<Restored> {
  const { dataDir, databaseUrl } = location;
  const { parts, createdAt } = await checkBackup(folder, only ? [only] : PARTS);
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  if ((await realpath(folder)) === (await realpath(dataDir))) {
    throw new UserError(`${folder} is the data dir. Name the folder that "backup" wrote.`, 'invalid');
  }
  const files = parts.filter((part) => part === 'hub' || !databaseUrl).map((part) => FILES[part]);
  const release = await excludeServers(location, files);
  const staged = join(dataDir, 'restoring');
  const aside = join(dataDir, `replaced-${new Date().toISOString().replace(/[-:.]/g, '')}`);
  try {
    await rm(staged, { recursive: true, force: true });
    await mkdir(staged, { mode: 0o700 });
    for (const part of parts) await stage(join(folder, FILES[part]), join(staged, FILES[part]));
    // Opening it refuses what a newer release wrote.
    if (parts.includes('hub')) new HubDb(staged, systemClock).close();
    const resumption = parts.includes('bridge') && (await prepareBridge(staged, location, datesAfter));

    if (resumption && databaseUrl) await replacePostgres(location, staged, aside, resumption.replacedWasRead);
    await replaceFiles(files, { dataDir, staged, aside });
    const replaced = existsSync(aside) ? aside : null;
    return { restored: parts, backupCreatedAt: createdAt, replaced, ...resumption };
  } finally {
    await rm(staged, { recursive: true, force: true });
    await release();
  }
}

/** For a database that other means have put back: pg_restore, or a snapshot of a volume. */
export async function resumeRestored(location: StoreLocation, datesAfter?: number): Promise<Restored> {
  const store = await openStore(location, { onMissing: refuseMissing });
  try {
    const release = await excludeServers(location, []);
    const resumption = await resumeFrom(store, undefined, datesAfter).finally(release);
    return { restored: [], backupCreatedAt: null, replaced: null, ...resumption };
  } finally {
    await store.close();
  }
}

/** Takes the sync lock without opening the database, which may be damaged. Resolves to what releases it. */
async function excludeServers(
  { dataDir, databaseUrl }: StoreLocation,
  files: readonly string[],
): Promise<() => unknown> {
  const release = databaseUrl
    ? await (await import('../../store/drivers/postgres.js')).lockSession(databaseUrl, () => undefined)
    : lockFile(join(dataDir, 'sync.lock'));
  await giveToOwnerOf(dataDir, join(dataDir, 'sync.lock'));
  if (release && !files.some((name) => isOpenElsewhere(join(dataDir, name)))) return release;
  await release?.();
  const where =
    databaseUrl && !release ? 'that PostgreSQL database. Stop every replica' : `${dataDir}. Stop it`;
  throw new UserError(`An enclave-bridge is running on ${where} first.`);
}

async function stage(file: string, copy: string): Promise<void> {
  await copySqliteFile(file, copy).catch((error: NodeJS.ErrnoException) => {
    if (!/^SQLITE_(NOTADB|CORRUPT)/.test(error.code ?? '')) throw error;
    throw new UserError(`The backup is damaged: ${file}: ${error.message}. Use another.`);
  });
}

async function prepareBridge(
  staged: string,
  location: StoreLocation,
  datesAfter?: number,
): Promise<Resumption> {
  const store = openSqliteStore(sqliteFile(staged));
  const replaced = await openAsItIs(location).catch(() => undefined);
  try {
    // Migrating would turn any other SQLite file into an empty bridge.
    await store.write(unmarkMoved).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'SQLITE_ERROR'
        ? new UserError(`${FILES.bridge} is not a bridge's database.`)
        : error;
    });
    await migrate(store, MIGRATIONS);
    return await resumeFrom(store, replaced?.read, datesAfter);
  } finally {
    await replaced?.close();
    await store.close();
  }
}

async function openAsItIs({ dataDir, databaseUrl }: StoreLocation): Promise<Store | undefined> {
  if (databaseUrl) return (await import('../../store/drivers/postgres.js')).openPostgresStore(databaseUrl);
  return existsSync(sqliteFile(dataDir)) ? openSqliteStore(sqliteFile(dataDir)) : undefined;
}

async function replacePostgres(
  location: StoreLocation,
  staged: string,
  aside: string,
  holdsData: boolean,
): Promise<void> {
  const store = await openStore(location);
  try {
    if (holdsData) await writeBackup(location, aside);
    await store.write((tx) => copyToPostgres(sqliteFile(staged), tx, { replace: true }));
  } finally {
    await store.close();
  }
}

async function replaceFiles(
  files: readonly string[],
  { dataDir, staged, aside }: Record<'dataDir' | 'staged' | 'aside', string>,
): Promise<void> {
  for (const name of files) {
    sealSqliteFile(join(staged, name));
    await flush(join(staged, name));
    await giveToOwnerOf(dataDir, join(staged, name));
  }
  for (const name of files) {
    const saved = existsSync(join(aside, name));
    // A log left behind would be replayed into the restored database.
    for (const old of [name, `${name}-wal`, `${name}-shm`].filter((each) =>
      existsSync(join(dataDir, each)),
    )) {
      await mkdir(aside, { recursive: true, mode: 0o700 });
      await (saved ? rm(join(dataDir, old)) : rename(join(dataDir, old), join(aside, old)));
    }
    await rename(join(staged, name), join(dataDir, name));
  }
  await flush(dataDir);
}
