import type { Command } from 'commander';
import { pullSettings } from '../../config/settings/pull.js';
import type { SettingKey, Settings } from '../../config/table.js';
import { storeLocation } from '../../config/table.js';
import { UserError } from '../../errors/user-error.js';
import { announceNew } from '../../operations/missing-database.js';
import type { Store } from '../../store/store.js';
import { acquireSyncLock } from '../../store/sync/lock.js';
import { bridgeCommand, columns, print, withStore } from '../command.js';
import { describeBackfill } from './progress.js';
import type { Outcome } from './sync-once.js';

const NO_SERVER = 'No server runs on this database. Give --once to sync without one, or run `serve`.';

function refuseWithoutServer(): never {
  throw new UserError(NO_SERVER, 'invalid');
}

export function syncCommand(): Command {
  const keys = ['mappings', 'sample', 'upstream-url', 'upstream-rate', ...Object.keys(pullSettings)];
  const command = bridgeCommand(
    'sync',
    'Sync with the service now, or ask the running server to',
    keys as SettingKey[],
  )
    .option('--once', 'Where no server runs: do all that is due and that the quota allows, then exit')
    .option('--reconcile', 'Also look for deletions, tag edits and new scores, even if that is not due')
    .addHelpText('after', '\nIt can be interrupted, and resumes. Exits 1 if the service could not be read.');

  return command.action(async ({ once, reconcile }: { once?: boolean; reconcile?: boolean }) => {
    const { syncOnce } = await import('./sync-once.js');
    const stop = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
    async function viaServer(store: Store, settings: Settings): Promise<Outcome> {
      const given = command.options.find(
        (option) =>
          keys.includes(option.name()) && command.getOptionValue(option.attributeName()) !== undefined,
      );
      if (given)
        throw new UserError(
          `Another enclave-bridge is already syncing this database, with its own settings. Leave out ${given.long}.`,
        );
      const { askServer } = await import('./ask-server.js');
      return askServer(store, !!reconcile, stop.signal, async () => {
        const lock = await acquireSyncLock(store, storeLocation(settings));
        await lock?.release();
        return lock !== undefined;
      });
    }
    const outcome = await withStore(
      command,
      async (store, settings) => {
        const lock = await acquireSyncLock(store, storeLocation(settings));
        if (!lock) return viaServer(store, settings);
        if (!once) {
          await lock.release();
          throw new UserError(NO_SERVER, 'invalid');
        }
        const signal = AbortSignal.any([stop.signal, lock.lost]);
        return syncOnce(lock.store, settings, reconcile ? 'everything' : 'news', signal).finally(
          lock.release,
        );
      },
      once ? announceNew : refuseWithoutServer,
    );
    print(command, outcome, describe(outcome));
    if (stop.signal.aborted) throw new UserError('Interrupted. The next sync resumes from here.');
    const [failure] = outcome.failures;
    if (failure) throw new UserError(`The sync is not complete: ${failure.message}`);
  });
}

function describe({ calls, published, backfill, warnings, held }: Outcome): string[] {
  const total = Object.values(published).reduce((sum, count) => sum + count, 0);
  return [
    `New versions: ${total}. Calls to the service: ${calls}.`,
    ...columns(Object.entries(published).map((row) => ['', ...row])),
    ...(backfill ? [`The backfill goes on at the next sync: ${describeBackfill(backfill)}.`] : []),
    ...held.map(({ alias }) => `A mass revocation in ${alias} waits for \`revocations approve ${alias}\`.`),
    ...warnings.map(({ message }) => `warning: ${message}`),
  ];
}
