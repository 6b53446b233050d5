import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { taxiiClient } from '../../support/bridge.js';
import { runCli, spawnServer, upstreamVariables } from '../../support/cli.js';
import { startPostgres } from '../../support/postgres.js';
import { makeFolder } from '../../support/scratch.js';

/**
 * `enclave-bridge serve` with its defaults, in front of a hub in another process. The rate limit is on, and too
 * high to be met. `upstream` names another service, as `{ url, id }`, and `program` another build's command.
 */
export async function startBridge({
  postgres = false,
  upstream = undefined,
  args = [],
  program = undefined,
} = {}) {
  const folder = makeFolder();
  const cli = async (dir, ...words) =>
    (await runCli([...words, '--data-dir', join(folder.path, dir), '--json'])).json();
  const { id } = upstream ?? (await cli('hub', 'hub', 'enclave', 'add', 'Bench'));
  const keys =
    upstream ??
    (await cli('hub', 'hub', 'user', 'add', 'bridge@example.org', '--grant', `${id}:read,create,update`));
  const hub = upstream ?? (await spawnServer(['hub', 'serve', '--data-dir', join(folder.path, 'hub')]));
  const database = postgres ? await startPostgres({ durable: true }) : undefined;
  const env = { ...upstreamVariables(hub, keys), BRIDGE_DATABASE_URL: database?.url };
  const dataDir = join(folder.path, 'bridge');
  const serve = () =>
    spawnServer(['serve', '--data-dir', dataDir, '--rate-limit', '100000000', ...args], {
      env,
      program,
    });
  let server = await serve();
  const { account } = server;
  while ((await taxiiClient(server.url, account).collections()).length === 0) await setTimeout(100);

  return {
    get url() {
      return server.url;
    },
    get pid() {
      return server.child.pid;
    },
    location: { dataDir, databaseUrl: database?.url },
    collectionId: id,
    path: `/intel/collections/${id}/objects/`,
    token: account.secret,
    log: () => server.output.stderr,
    /** The most memory that the process has had resident since it started, in MB. Linux only. */
    peakMemory: () =>
      (/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, 'utf8'))[1] * 1024) / 1e6,
    /** The processor time that it has used, which others on the machine do not stretch. Linux only. */
    cpuSeconds() {
      const fields = readFileSync(`/proc/${server.child.pid}/stat`, 'utf8').split(') ')[1].split(' ');
      return (Number(fields[11]) + Number(fields[12])) / 100;
    },
    async restart(meanwhile) {
      await server.stop();
      const result = await meanwhile();
      server = await serve();
      return result;
    },
    async close() {
      await server.stop();
      await hub.stop?.();
      await database?.close();
      folder.remove();
    },
  };
}
