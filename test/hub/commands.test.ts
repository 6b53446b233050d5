import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { hubCommand } from '../../src/cli/hub/command.js';
import { systemClock } from '../../src/clock/clock.js';
import { seedSample } from '../../src/hub/sample/seed.js';
import { hubUser, startHub } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';

/** A running hub, and its commands, which open the same database on a connection of their own. */
async function administered(dataDir = scratchFolder()) {
  const hub = await startHub({ dataDir });
  onTestFinished(() => hub.close());
  async function run(...args) {
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    try {
      await hubCommand().parseAsync([...args, '--data-dir', dataDir, '--json'], { from: 'user' });
      const printed = JSON.parse(String(write.mock.lastCall[0]));
      return process.exitCode ? { ...printed, exitCode: process.exitCode } : printed;
    } finally {
      write.mockRestore();
      process.exitCode = 0;
    }
  }
  const addUser = async (...args) => hubUser(hub.url, await run('user', 'add', ...args), hub.settled);
  return { hub, run, addUser };
}

test('companies, enclaves, users and quotas take effect on a running hub', async () => {
  const { hub, run, addUser } = await administered();
  await run('company', 'add', 'North');
  const { id } = await run('enclave', 'add', 'Incidents');
  const user = await addUser('a@example.org', '--company', 'north', '--grant', `${id}:read`);
  await expect(user.submit(id, { body: 'Text' })).rejects.toThrow('403');
  await run('user', 'grant', 'a@example.org', 'incidents:Read, create');
  await user.submit(id, { body: '192.0.2.1' });
  await run('enclave', 'update', id, '--name', 'Cases');
  await run('quota', 'set', '--company', 'North', '--daily', '300');

  expect(await run('enclave', 'list')).toMatchObject([{ id, name: 'Cases', reports: 1, indicators: 1 }]);
  expect(await run('user', 'list')).toMatchObject([
    { company: 'North', grants: [{ enclave: id, permissions: ['read', 'create'] }] },
  ]);
  expect(await user.get('/1.3/request-quotas')).toMatchObject([{ maxRequests: 300 }]);
  await expect(run('enclave', 'remove', 'Cases')).rejects.toThrow('--force');
  await expect(run('company', 'remove', 'North')).rejects.toThrow('still has users');
  await expect(run('user', 'add', 'b@example.org', '--grant', 'Typo:read')).rejects.toThrow(
    'no enclave "Typo"',
  );

  await run('user', 'revoke', 'a@example.org', id);
  const rotated = hubUser(hub.url, await run('user', 'rotate', 'a@example.org'));
  expect(await rotated.get('/1.3/enclaves')).toEqual([]);
  await run('user', 'remove', 'a@example.org');
  await expect(rotated.get('/1.3/ping')).rejects.toThrow('Invalid oauth2');
  await run('company', 'remove', 'North');
  await run('enclave', 'remove', id, '--force');
  expect([await run('user', 'list'), await run('company', 'list'), await run('enclave', 'list')]).toEqual([
    [],
    [],
    [],
  ]);
});

test('malware names and redaction terms take effect on a running hub', async () => {
  const { hub, run } = await administered();
  const enclave = hub.addEnclave('Main');
  const user = hub.addUser([enclave]);
  await user.submit(enclave, { body: 'Grey Heron and Emotet' });
  await run('malware', 'add', 'grey heron');
  await run('malware', 'remove', 'Emotet');
  await user.submit(enclave, { body: 'Grey Heron and Emotet' });
  expect((await user.reports(enclave)).map(({ values }) => values)).toEqual([['GREY HERON'], ['EMOTET']]);

  const redacted = async () =>
    (await user.post('/1.3/redaction/report', { title: 'Acme', reportBody: '' })).title;
  await run('redaction', 'add', 'Acme', '--category', 'company');
  expect(await redacted()).toBe('<company>');
  await run('redaction', 'remove', 'acme');
  expect(await redacted()).toBe('Acme');
});

test('an imported source feeds summaries and priority scores, and can be replaced and removed', async () => {
  const { hub, run } = await administered();
  const enclave = hub.addEnclave('Main');
  const user = hub.addUser([enclave]);
  const values = ['192.0.2.1', '192.0.2.2'];
  await user.submit(enclave, { body: values.join(' ') });
  const file = join(scratchFolder(), 'Daily feed.csv');
  const load = (rows, ...flags) => {
    writeFileSync(file, `value,score\n${rows}`);
    return run('source', 'import', file, ...flags);
  };
  const levels = async () =>
    (await user.post('/1.3/indicators/summaries', values)).items.map((item) => item.severityLevel);

  expect((await load('192.0.2.1,90', '--dry-run')).entries).toMatchObject([{ severity: 'high' }]);
  expect(await run('source', 'list')).toEqual([]);
  expect(await load('192.0.2.1,90\n192.0.2.2,50')).toMatchObject({
    source: 'Daily feed',
    imported: 2,
    scale: 100,
  });
  expect(await levels()).toEqual([3, 2]);
  const found = await user.post('/2.0/indicators/search', { enclaveGuids: [enclave], sortOrder: 'ASC' });
  expect(found.items.map((item) => item.priorityScore)).toEqual(['HIGH', 'MEDIUM']);

  // The source keeps its scale, and a file with a bad row withdraws nothing.
  expect(await load('192.0.2.1,3\n192.0.2.2,oops', '--replace')).toMatchObject({ withdrawn: 0, exitCode: 3 });
  expect(await levels()).toEqual([1, 2]);
  expect(await load('192.0.2.1,3', '--replace')).toMatchObject({ withdrawn: 1 });
  expect(await levels()).toEqual([1]);
  await expect(load('192.0.2.1,3', '--restricted')).rejects.toThrow('Every user can read');
  await run('source', 'remove', 'daily feed');
  await load('192.0.2.1,3', '--name', 'Paid', '--restricted');
  expect(await levels()).toEqual([]);
  await expect(run('source', 'import', `${file}.missing`)).rejects.toThrow('cannot be read');
});

test('the sample has every severity, holds only reserved names and addresses, and is made once', async () => {
  const dataDir = scratchFolder();
  expect([seedSample(dataDir, systemClock), seedSample(dataDir, systemClock)]).toEqual([true, false]);
  const { hub, run } = await administered(dataDir);
  await hub.settled();
  const enclaves = await run('enclave', 'list');
  expect(enclaves.map(({ name, reports }) => [name, reports])).toEqual([
    ['Sample Incidents', 20],
    ['Sample Community', 10],
    ['Sample Scores', 0],
  ]);
  const user = hub.addUser(enclaves.map(({ id }) => id));
  const { items } = await user.post('/2.0/indicators/search', {
    enclaveGuids: [enclaves[0].id, enclaves[1].id],
    pageSize: 999,
  });
  expect(new Set(items.map((item) => item.priorityScore))).toEqual(
    new Set(['UNKNOWN', 'BENIGN', 'LOW', 'MEDIUM', 'HIGH']),
  );
  const reachable = items
    .map((item) => item.observable)
    .filter(({ type }) => /IP|CIDR|URL|DOMAIN|EMAIL/.test(type));
  const reserved = /^(?:192\.0\.2|198\.51\.100|203\.0\.113)\.|^2001:db8:|\.example\.(?:com|net|org)(?:\/|$)/;
  expect(reachable.filter(({ value }) => !reserved.test(value))).toEqual([]);
});
