// Starts an installed enclave-bridge in the current folder, polls the sample, and stops it.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const server = spawn(process.argv[2], ['serve', '--port', '0', '--json', '--log-level', 'warn'], {
  stdio: ['ignore', 'pipe', 'inherit'],
  timeout: 120_000,
  killSignal: 'SIGKILL',
});
const exited = once(server, 'exit');

try {
  const [line] = await Promise.race([once(createInterface(server.stdout), 'line'), exited]);
  assert.equal(typeof line, 'string', 'The server ended before it was ready');
  const { url, account, list } = JSON.parse(line);
  const headers = {
    accept: 'application/taxii+json;version=2.1',
    authorization: `Basic ${btoa(`${account.name}:${account.secret}`)}`,
  };
  const get = async (path) => (await fetch(`${url}/intel/collections/${path}`, { headers })).json();

  let indicators = 0;
  for (const deadline = Date.now() + 60_000; indicators === 0 && Date.now() < deadline; ) {
    for (const { id } of (await get('')).collections ?? []) {
      indicators += (await get(`${id}/objects/?match[type]=indicator`)).objects?.length ?? 0;
    }
  }
  assert(indicators > 0, 'The sample was not served');
  assert.match(await (await fetch(list)).text(), /^\d+\.\d+/, 'The list that it printed has no address');
  console.log(`A first start served ${indicators} indicators.`);
} finally {
  server.kill('SIGTERM');
}
assert.equal((await exited)[0], 0);
