import { accessSync, constants, existsSync, statfsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Settings } from '../../config/table.js';
import { storeLocation } from '../../config/table.js';
import { findMove } from '../../service/pull/binding.js';
import { describeServer, type PostgresServer, unfitness } from '../../store/drivers/postgres-server.js';
import { listHeldRevocations } from '../../store/facts/removals.js';
import { openStore, sqliteFile } from '../../store/open.js';
import { summariseOutbox } from '../../store/outbox/overview.js';
import type { Db } from '../../store/store.js';
import { readPullState } from '../../store/sync/state.js';
import { listWarnings } from '../../store/sync/warnings.js';
import { identifyUpstream } from '../bound-link.js';
import { checkSources } from './check-sources.js';
import { attempt, type Diagnosis, type Report } from './diagnosis.js';

const GIB = 2 ** 30;
const MOST_SHOWN = 5;

/** The data dir, the database, and what an earlier run left for the operator. It creates no folder or file. */
export async function checkDatabase(settings: Settings, report: Report): Promise<void> {
  const { dataDir, databaseUrl } = storeLocation(settings);
  const file = resolve(sqliteFile(dataDir));
  if (!databaseUrl || !settings['upstream-url'])
    await attempt(report, 'data dir', 'Name a folder that this user may write to with --data-dir.', () =>
      report(checkFolder(resolve(dataDir))),
    );
  if (!databaseUrl && !existsSync(file))
    return report({ check: 'database', result: 'skipped', detail: 'the first start creates it' });

  const remedy = databaseUrl
    ? 'Check BRIDGE_DATABASE_URL and its sslmode, that the server is running, and that the role may create tables.'
    : `Check the owner and the mode of ${file}. If it is damaged, use \`enclave-bridge restore-backup\`.`;
  await attempt(report, 'database', remedy, async () => {
    const store = await openStore({ dataDir, databaseUrl });
    try {
      await store.write(async () => undefined);
      report(
        databaseUrl
          ? checkPostgres(await describeServer(store.read))
          : { check: 'database', result: 'ok', detail: `SQLite, ${file}` },
      );
      for (const finding of await checkState(store.read, settings)) report(finding);
      for (const finding of await checkSources(store.read, Date.now())) report(finding);
    } finally {
      await store.close();
    }
  });
}

function checkPostgres(server: PostgresServer): Diagnosis {
  const check = 'database';
  const unfit = unfitness(server);
  if (unfit) {
    const remedy =
      'Take a `backup`, then run `restore-backup` with BRIDGE_DATABASE_URL set to the new database.';
    return { check, result: 'failure', detail: unfit, remedy };
  }
  const detail = `PostgreSQL ${server.version}, ${server.encrypted ? 'over TLS' : 'not encrypted'}`;
  if (server.encrypted || server.local) return { check, result: 'ok', detail };
  const remedy =
    'Reports cross the network in clear. Turn on TLS in the server, and add ?sslmode=verify-full to the URL.';
  return { check, result: 'warning', detail, remedy };
}

function checkFolder(folder: string): Diagnosis {
  let existing = folder;
  while (!existsSync(existing)) existing = dirname(existing);
  if (!statSync(existing).isDirectory()) throw new Error(`${existing} is not a folder`);
  accessSync(existing, constants.W_OK | constants.X_OK);
  const { bavail, bsize } = statfsSync(existing);
  const free = (bavail * bsize) / GIB;
  const detail = `${folder}, ${free.toFixed(1)} GiB free`;
  if (free >= 0.5) return { check: 'data dir', result: 'ok', detail };
  const remedy = 'Free some space or shorten --retention. On a full disk, sync and pushes stop.';
  return { check: 'data dir', result: 'warning', detail, remedy };
}

async function checkState(db: Db, settings: Settings): Promise<Diagnosis[]> {
  const move = await findMove(db, identifyUpstream(settings));
  const failures = Object.entries(await readPullState(db, 'failures'));
  const { failures: refused } = await summariseOutbox(db);
  const findings: Diagnosis[] = [];
  if (move) {
    const result = settings['upstream-moved'] ? 'warning' : 'failure';
    findings.push({ check: 'same upstream', result, detail: move.change, remedy: move.advice });
  }
  const warn = (check: string, lines: readonly string[], remedy: string): void => {
    const more = lines.length > MOST_SHOWN ? [`and ${lines.length - MOST_SHOWN} more`] : [];
    const detail = [...lines.slice(0, MOST_SHOWN), ...more].join('\n');
    if (lines.length > 0) findings.push({ check, result: 'warning', detail, remedy });
  };
  warn(
    'sync',
    failures.map(
      ([job, { since, message }]) => `${job} fails since ${new Date(since).toISOString()}: ${message}`,
    ),
    'Sync tries again by itself. The checks below show whether the service answers now.',
  );
  warn(
    'sync warnings',
    (await listWarnings(db)).map(({ code, message }) => `${code}: ${message}`),
    'docs/troubleshooting.md says what to do about each kind.',
  );
  warn(
    'revocations',
    (await listHeldRevocations(db)).map(
      ({ alias, objects, total }) =>
        `${objects} of ${total} objects in ${alias} are gone upstream and still served`,
    ),
    'If that is right, run `enclave-bridge revocations approve COLLECTION`.',
  );
  warn(
    'pushes',
    refused > 0 ? [`the service refused ${refused}`] : [],
    '`enclave-bridge outbox list` gives the reasons. Mend them, then retry or drop each.',
  );
  return findings;
}
