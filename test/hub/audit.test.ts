import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { authority, saveFiles, serverCertificate } from '../access/certificates.js';
import { runCli, spawnServer } from '../support/cli.js';
import { startHub } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';

test("the hub's log says who made, changed and deleted what, and nothing of refusals or of the text", async () => {
  const hub = await startHub();
  onTestFinished(hub.close);
  const [enclaveId, other] = [hub.addEnclave('Incidents'), hub.addEnclave('Other')];
  const [ana, reader] = [hub.addUser([enclaveId, other]), hub.addUser({ [enclaveId]: 'read' })];
  const reportId = await ana.submit(enclaveId, { title: 'Secret title', body: '192.0.2.1', tags: ['x'] });
  await ana.edit(reportId, { body: '192.0.2.2' });
  expect((await reader.call('DELETE', `/1.3/reports/${reportId}`)).status).toBeGreaterThan(399);
  await ana.move(reportId, other);
  await ana.remove(reportId);
  await ana.whitelist('192.0.2.9');
  const file = join(scratchFolder(), 'feed.csv');
  writeFileSync(file, 'value,score\n192.0.2.3,high\n');
  const run = (...args) => runCli(['hub', ...args, '--data-dir', hub.dataDir]);
  await run('source', 'import', file);

  const { stdout } = await run('audit', 'export', '--since', '1h');
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { action: 'report-created', by: ana.email, reportId, enclaveId },
    { action: 'tags-changed', call: expect.stringContaining(reportId) },
    { action: 'report-edited', reportId },
    { action: 'report-moved', enclaveId: other },
    { action: 'report-deleted', reportId },
    { action: 'whitelist-changed' },
    { action: 'source-import', by: expect.stringContaining('command line'), arguments: [file] },
  ]);
  expect(stdout).not.toContain('Secret');
});

test('hub serve ends TLS', async () => {
  const [folder, ca] = [scratchFolder(), await authority('ca')];
  const { cert, key } = await serverCertificate(ca);
  const files = saveFiles(folder, { cert, key });
  const server = await spawnServer([
    'hub',
    'serve',
    '--data-dir',
    folder,
    '--tls-cert',
    files.cert,
    '--tls-key',
    files.key,
  ]);
  const dispatcher = new Agent({ connect: { ca: ca.cert } });
  onTestFinished(() => dispatcher.close().finally(() => server.stop()));
  expect(server.url).toMatch(/^https:/);
  const { body } = await request(`${server.url}/healthz`, { dispatcher });
  expect(await body.json()).toEqual({ status: 'ok' });
});
