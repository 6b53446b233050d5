import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { renderConfiguration } from '../../scripts/docs/configuration.js';
import { bridgeCommand, settingsOf } from '../../src/cli/command.js';
import { createProgram } from '../../src/cli/program.js';
import { resolveSettings } from '../../src/config/resolve.js';
import { SETTINGS } from '../../src/config/table.js';
import { runCli, spawnServer, upstreamVariables } from '../support/cli.js';
import { startHub } from '../support/hub.js';
import { freePort } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';

const SECRET = 'hunter2hunter2';
const SECRET_KEYS = Object.keys(SETTINGS).filter((key) => SETTINGS[key].kind === 'secret');

function saved(content) {
  const file = join(scratchFolder(), 'bridge.yaml');
  writeFileSync(file, content);
  return file;
}

const fromFile = (content, variables = {}) =>
  resolveSettings({ flags: { config: saved(content) }, variables });

function refusalOf(content, variables = {}) {
  try {
    fromFile(content, variables);
  } catch (error) {
    expect(error.kind).toBe('invalid');
    return error.message;
  }
  throw new Error('It was accepted');
}

test('a flag beats a variable, which beats the file, which beats the default', () => {
  const config = saved('port: 1\nhost: file\nlog-level: warn\nbackfill: 1d');
  const variables = { BRIDGE_CONFIG: config, BRIDGE_PORT: '2', BRIDGE_HOST: 'variable', BRIDGE_BACKFILL: '' };
  expect(resolveSettings({ flags: { port: '3' }, variables })).toMatchObject({
    port: 3,
    host: 'variable',
    'log-level': 'warn',
    backfill: 86_400_000,
    'sync-interval': 60_000,
  });
});

test.each([
  ['sample: false', [], false],
  ['sample: false', ['--sample'], true],
  ['sample: true', ['--no-sample'], false],
  ['', [], true],
])('with "%s" in the file and the flags %j, a switch is %s', (content, flags, value) => {
  const command = bridgeCommand('test', '', ['sample']);
  command.parse(['--config', saved(content), ...flags], { from: 'user' });
  expect(settingsOf(command).sample).toBe(value);
});

test('a path in the file is relative to the file, and a variable may hold a structure', () => {
  const config = saved('data-dir: state');
  const variables = { BRIDGE_COLLECTIONS: '{"No": {"default_tlp": "TLP:RED"}, 007: {benign: yes}}' };
  const settings = resolveSettings({ flags: { config }, variables });
  expect(settings['data-dir']).toBe(join(config, '../state'));
  expect(settings.collections).toEqual({ No: { defaultTlp: 'red' }, '007': { benign: true } });
});

test('every mistake is reported at once, and a mistyped name gives the nearest', () => {
  const content = 'sync-intervall: 5m\nport: eighty\ncollections:\n  Alpha:\n    defualt-tlp: red';
  const message = refusalOf(content, { BRIDGE_UPSTREAM_URI: 'x', BRIDGE_OF_ANOTHER_PROGRAM: 'x' });
  expect(message.split('\n')).toEqual([
    'BRIDGE_UPSTREAM_URI: unknown variable; did you mean BRIDGE_UPSTREAM_URL?',
    expect.stringContaining('unknown key "sync-intervall"; did you mean "sync-interval"?'),
    expect.stringContaining('port: "eighty" is not a whole number from 0 to 65535'),
    expect.stringContaining('collections.Alpha: unknown key "defualt-tlp"; did you mean "default-tlp"?'),
  ]);
});

const PLAIN = 'port: 9000\nnever-publish:\n  - bücher.example\n';

test.each([
  ['a BOM and CRLF', `\uFEFF${PLAIN.replaceAll('\n', '\r\n')}`],
  ['no-break spaces', PLAIN.replaceAll(' ', '\u00a0')],
  ['Windows-1252', Buffer.from(PLAIN, 'latin1')],
  ['UTF-16', Buffer.from(`\uFEFF${PLAIN}`, 'utf16le')],
  ['JSON', '{\n\t"port": 9000,\n\t"neverPublish": ["bücher.example"]\n}'],
  ['other spellings', 'PORT: "9000"\nnever_publish: bücher.example,\nhost:\n'],
  ['an anchor', 'port: &p 9000\nnever-publish: [bücher.example]\nrate-limit: *p\n'],
])('a file with %s is read', (_name, content) => {
  expect(fromFile(content)).toMatchObject({
    port: 9000,
    'never-publish': ['bücher.example'],
    host: '127.0.0.1',
  });
});

test.each([
  ['collections:\n  *:\n    benign: true', /line 2, .*put quotes/],
  ['collections:\n\tAlpha: {}', /line 2, .*spaces, not tabs/],
  ['port: 1\nport: 2', /line 2, .*given twice/],
  ['- port: 1', /expected a map/],
])('the file %j is refused with its cause', (content, cause) => {
  expect(refusalOf(content)).toMatch(cause);
});

test.each([
  ...[...'*&!|>@`%"[{'].map((first) => `upstream-secret: ${first}${SECRET}`),
  `port: 1\nupstream-secret:${SECRET}`,
  `{upstream-secret:${SECRET}}`,
  `upstream-secret=${SECRET}`,
  `database-url: mysql://bridge:${SECRET}@db/bridge`,
  `upstream-url: https://key:${SECRET}@service.example`,
  `upstream-url: key:${SECRET}@service.example`,
])('the mistake in %j is refused without showing the secret', (content) => {
  expect(refusalOf(content)).not.toContain(SECRET);
});

test.each(SECRET_KEYS)('--%s is refused, without showing its value', async (key) => {
  const error = await createProgram()
    .parseAsync(['backup', `--${key}=${SECRET}`], { from: 'user' })
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: 'invalid', message: expect.stringContaining('Set BRIDGE_') });
  expect(error.message).not.toContain(SECRET);
});

test('secrets reach no log or message, even when they are wrong', async () => {
  const hub = await startHub();
  onTestFinished(hub.close);
  const dataDir = scratchFolder();
  const env = upstreamVariables(hub, { apiKey: 'key', apiSecret: SECRET });
  const server = await spawnServer(['serve', '--data-dir', dataDir, '--log-level', 'debug'], { env });
  onTestFinished(() => server.stop('SIGKILL'));
  await expect.poll(() => server.output.stderr, { timeout: 60_000 }).toContain('sync failed');
  const health = ['health', '--port', new URL(server.url).port];
  expect(await runCli(health)).toMatchObject({ code: 0 });
  expect(await runCli([...health, '--host', '[127.0.0.1]'])).toMatchObject({ code: 0 });
  const served = await server.stop();
  expect(await runCli(health)).toMatchObject({ code: 1, stdout: expect.stringContaining('ECONNREFUSED') });

  const BRIDGE_DATABASE_URL = `postgres://bridge:${SECRET}@127.0.0.1:${await freePort()}/bridge`;
  const refused = await runCli(['account', 'list'], { env: { BRIDGE_DATABASE_URL } });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('ECONNREFUSED') });
  const output = JSON.stringify([served, refused]);
  for (const form of [SECRET, btoa(`key:${SECRET}`)]) expect(output).not.toContain(form);
});

test("the manual's example is a valid file", () => {
  const [, example] = /```yaml\n(.*?)```/s.exec(renderConfiguration());
  expect(fromFile(example)).toMatchObject({
    'sync-interval': 300_000,
    views: { blocklist: { from: ['*'] } },
  });
});

test('the variables that Kubernetes injects for a service named "bridge" are no settings', () => {
  const variables = {
    BRIDGE_PORT: 'tcp://10.0.0.11:8421',
    BRIDGE_PORT_8421_TCP: 'tcp://10.0.0.11:8421',
    BRIDGE_PORT_8421_TCP_PORT: '8421',
    BRIDGE_SERVICE_HOST: '10.0.0.11',
    BRIDGE_SERVICE_PORT: '8421',
  };
  expect(fromFile('port: 9000', variables)).toMatchObject({ port: 9000, host: '127.0.0.1' });
  expect(refusalOf('', { BRIDGE_PORT: 'http://localhost:1' })).toContain('BRIDGE_PORT');
});
