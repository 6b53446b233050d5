import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { exitCodeOf } from '../../src/cli/exit.js';
import { createProgram } from '../../src/cli/program.js';
import { describeFailure } from '../../src/server/failure.js';
import { indicator } from '../push/objects.js';
import { taxiiClient } from '../support/bridge.js';
import { runCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { addCollection } from '../support/store.js';
import { certificate, saveFiles } from './certificates.js';
import { PATIENTLY, scratchBridge, statusOf } from './fixture.js';

/** Runs commands in this process, which is far quicker than starting one for each. */
function commandLine(dataDir = scratchFolder()) {
  return async (line, ...more) => {
    const output = { stdout: '', stderr: '', code: 0 };
    const spies = ['stdout', 'stderr'].map((stream) =>
      vi.spyOn(process[stream], 'write').mockImplementation((text) => {
        output[stream] += text;
        return true;
      }),
    );
    try {
      await createProgram().parseAsync([...line.split(' '), ...more, '--data-dir', dataDir], {
        from: 'user',
      });
    } catch (error) {
      const { message, kind } = describeFailure(error);
      output.code = error.code?.startsWith('commander.') ? 2 : exitCodeOf(kind);
      output.stderr += message;
    } finally {
      for (const spy of spies) spy.mockRestore();
    }
    return { ...output, json: () => JSON.parse(output.stdout) };
  };
}

test('an account added before the first start works, and only its hash is stored', async () => {
  const dataDir = join(scratchFolder(), 'data');
  const grants = ['--grant', '*:read', '--grant', 'Phishing:read,write,manage'];
  const added = await runCli([
    'account',
    'add',
    'soc',
    ...grants,
    '--max-tlp',
    'green',
    '--json',
    '--data-dir',
    dataDir,
  ]);
  expect(added.json()).toEqual({ name: 'soc', secret: expect.stringMatching(/^[\da-f]{64}$/) });
  expect(readFileSync(join(dataDir, 'bridge.db'), 'latin1')).not.toContain(added.json().secret);

  const bridge = await scratchBridge({ settings: { 'data-dir': dataDir } });
  await addCollection(bridge.store, { alias: 'phishing' });
  await addCollection(bridge.store, { alias: 'other' });
  const seen = await taxiiClient(bridge.url, added.json()).collections();
  expect(Object.fromEntries(seen.map(({ alias, can_write }) => [alias, can_write]))).toEqual({
    phishing: true,
    other: false,
  });
});

test('changes reach a running server with no restart', async () => {
  const bridge = await scratchBridge();
  const run = commandLine(bridge.dataDir);
  const client = taxiiClient(bridge.url, (await run('account add soc --grant *:read --json')).json());
  expect(await statusOf(client)).toBe(200);

  for (const [line, status] of [
    ['disable soc', 401],
    ['enable SOC', 200],
    ['expire soc', 401],
    ['expire soc never', 200],
    ['remove soc', 401],
  ]) {
    expect((await run(`account ${line}`)).code).toBe(0);
    await expect.poll(() => statusOf(client), PATIENTLY).toBe(status);
  }
});

test('set changes what is named and keeps the rest', async () => {
  const run = commandLine();
  await run('account add soc --grant a:read --max-tlp TLP:AMBER --operator --allow 192.0.2.7/24,::1');
  const set = await run(
    'account set soc --rate-limit 10 --empty-objects --live-only --expires 2031-01-31T09:00+01:00 --json',
  );
  expect(set.json()).toMatchObject({
    grants: ['a:read'],
    maxTlp: 'amber',
    operator: true,
    emptyObjects: true,
    liveOnly: true,
    rateLimit: 10,
    allowlist: ['192.0.2.0/24', '::1/128'],
    expiresAt: '2031-01-31T08:00:00.000Z',
  });
  await run('account set soc --rate-limit default --allow any --no-operator --expires never');
  expect((await run('account list --json')).json()).toMatchObject([
    { name: 'soc', rateLimit: null, allowlist: [], operator: false, expiresAt: null, emptyObjects: true },
  ]);
  expect((await run('account show soc')).stdout).toMatch(/^max TLP +amber$.*^live only +yes$/ms);
  expect((await run('account set soc --no-live-only --json')).json().liveOnly).toBe(false);
});

test('a grant by alias is replaced and revoked by id, and an unknown collection is a warning', async () => {
  const bridge = await scratchBridge();
  const { id } = await addCollection(bridge.store, { alias: 'phishing' });
  const run = commandLine(bridge.dataDir);
  const added = await run('account add soc --grant phishing:read,write --grant fishing:read');
  expect(added.stderr).toMatch(/^warning: no collection has the id or alias fishing/);
  expect((await run(`account grant soc ${id}:read --json`)).json().grants).toEqual([
    'fishing:read',
    `${id}:read`,
  ]);
  expect((await run('account revoke soc phishing fishing --json')).json().grants).toEqual([]);
});

test('rotate keeps the old secret for a day unless told otherwise', async () => {
  const run = commandLine();
  await run('account add soc');
  const hours =
    (Date.parse((await run('account rotate soc --json')).json().oldSecretEndsAt) - Date.now()) / 3.6e6;
  expect(hours).toBeCloseTo(24, 0);
  expect((await run('account rotate soc --overlap 0 --json')).json().oldSecretEndsAt).toBeNull();
});

test('a certificate is taken from a file however it was saved, and stands for one account', async () => {
  const { cert, fingerprint } = await certificate('soc');
  const crlf = cert.replaceAll('\n', '\r\n');
  const files = saveFiles(scratchFolder(), {
    cert,
    windows: `\uFEFF${crlf}`,
    powershell: Buffer.from(`\uFEFF${crlf}`, 'utf16le'),
    indented: cert.replace(/^/gm, '  '),
    der: new X509Certificate(cert).raw,
  });
  const run = commandLine();
  await run('account add soc');
  for (const given of [...Object.values(files), `sha256 Fingerprint=${fingerprint}`]) {
    expect((await run('account set soc --json --certificate', given)).json().certificates).toEqual([
      `sha256:${fingerprint.replaceAll(':', '').toLowerCase()}`,
    ]);
  }
  const second = await run('account add other --certificate', files.cert);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('already stands for soc') });
});

test.for([
  ['add SOC', 1, 'An account named soc already exists'],
  ['add a:b', 2, 'is not an account name'],
  ['add x --grant phishing', 2, 'is not a grant'],
  ['add x --grant a:read,admin', 2, '"admin" is not a right'],
  ['add x --grant a:none,read', 2, '"none" is not a right'],
  ['add x --max-tlp purple', 2, 'is not one of clear, green'],
  ['add x --allow 192.0.2.0/33', 2, 'is not an address or CIDR block'],
  ['add x --allow any --allow 192.0.2.1', 2, 'is not an address or CIDR block'],
  ['add x --expires 2031-02-30', 2, 'Give a date'],
  ['add x --expires 999999999999d', 2, 'Give a date'],
  ['add x --rate-limit 1.5', 2, 'is not a whole number'],
  ['add x --certificate missing.pem', 2, 'Cannot read the certificate missing.pem'],
  ['set soc', 2, 'Say what to change'],
  ['revoke soc phishing', 3, 'soc has no grant for phishing'],
  ['rotate nobody', 3, 'There is no account named "nobody"'],
])('account %s is refused, and changes nothing', async ([line, code, message]) => {
  const run = commandLine();
  await run('account add soc');
  const before = await run('account list --json');
  expect(await run(`account ${line}`)).toMatchObject({
    code,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
  expect((await run('account list --json')).stdout).toBe(before.stdout);
});

test('the audit log is exported as JSON Lines, filtered, with no secret', async () => {
  const bridge = await scratchBridge();
  const collection = await addCollection(bridge.store, { alias: 'phishing' });
  const run = commandLine(bridge.dataDir);
  const account = (await run('account add soc --grant *:read,write --json')).json();
  await run('account add other');
  await run('account set other --max-tlp green');
  await taxiiClient(bridge.url, account).post(collection.id, [indicator('a.example.com')]);
  await bridge.access.audit.flush();

  const exported = async (flags) =>
    (await run(`audit export ${flags}`)).stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  const all = await exported('--since 1h');
  expect(all.map(({ action }) => action)).toEqual([
    'account-added',
    'account-added',
    'account-changed',
    'push',
  ]);
  expect(all[2]).toMatchObject({
    by: expect.stringContaining('command line'),
    changes: { maxTlp: { from: 'red', to: 'green' } },
  });
  expect(JSON.stringify(all)).not.toMatch(/[\da-f]{64}/);
  expect(await exported('--account OTHER --action account-changed,push')).toEqual([all[2]]);
  expect(await exported('--collection phishing')).toEqual([all[3]]);
  expect(await exported('--until 2020-01-01')).toEqual([]);
  expect((await run('audit export --action reed')).code).toBe(2);
  expect((await run('audit export --collection fishing')).code).toBe(3);
});
