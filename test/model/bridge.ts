import { pino } from 'pino';
import { pruneVersions } from '../../src/store/ledger/remove.js';
import { listSuppressions } from '../../src/store/suppressions/changes.js';
import { startBridge, taxiiClient } from '../support/bridge.js';
import { makeFolder } from '../support/scratch.js';

const logger = pino({ level: 'silent' });

class Crash extends Error {}

/** A bridge on one SQLite file that can crash and restart, with no timers: nothing happens until `sync` is called. */
export async function mortalBridge({ clock, upstream, client, settings: first }) {
  const folder = makeFolder();
  let settings = { 'data-dir': folder.path, 'rate-limit': 0, ...first };
  let running = await start();
  const accounts = {};
  for (const name of ['red', 'green'])
    accounts[name] = await running.account(['*:read,write'], { name, maxTlp: name });
  const as = (name) => taxiiClient(running.url, accounts[name]);

  async function start() {
    const life = { stopping: new AbortController(), commitsLeft: Number.POSITIVE_INFINITY };
    // A killed process runs no handlers, so from the fatal transaction on nothing more is committed.
    const dutiesStore = (store) => ({
      ...store,
      write: (work) =>
        store.write(async (tx) => {
          const result = await work(tx);
          if (life.commitsLeft-- > 0) return result;
          life.stopping.abort();
          throw new Crash();
        }),
    });
    const options = {
      upstream,
      client: { ...client, signal: life.stopping.signal },
      settings,
      dutiesStore,
      clock,
      logger,
    };
    return Object.assign(life, await startBridge(options));
  }

  return {
    as,
    dataDir: folder.path,
    get context() {
      return running.context;
    },

    /** Runs these duties until nothing is due. Returns whether it was stopped or crashed, and needs a restart. */
    async sync(duties = ['pull']) {
      const { signal } = running.stopping;
      try {
        for (const name of duties) if (!signal.aborted) await running.duties[name].run(signal);
      } catch (error) {
        if (!(error instanceof Crash)) throw error;
      }
      return signal.aborted;
    },

    shutDown: () => running.stopping.abort(),
    crashAfter(commits) {
      running.commitsLeft = commits;
    },
    async restart(changes = {}) {
      await running.close();
      settings = { ...settings, ...changes };
      running = await start();
    },

    prune: () => running.store.write((tx) => pruneVersions(tx, clock.now(), 1000)),
    hasReadWhitelisted: async (entry) =>
      (await listSuppressions(running.store.read, 'whitelist')).some(({ key }) => key === entry),

    /** A collection that does not exist yet, or is closed because its enclave was lost, gives nothing. */
    async getObjects(enclave, account, query) {
      const { status, headers, body, text } = await as(account).get(
        `/intel/collections/${enclave.id}/objects/`,
        query,
      );
      if (status === 403 || status === 404) return {};
      if (status !== 200) throw new Error(`A poll gave ${status}: ${text}`);
      return { ...body, lastAdded: headers['x-taxii-date-added-last'] };
    },

    async close() {
      await running.close();
      folder.remove();
    },
  };
}
