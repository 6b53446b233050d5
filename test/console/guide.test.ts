import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { bin } from '../support/cli.js';
import { freePort } from '../support/postgres.js';
import { makeFolder } from '../support/scratch.js';

test('the commands of "Run your own community" end with a member polling over TLS', async () => {
  const guide = readFileSync(new URL('../../docs/community.md', import.meta.url), 'utf8');
  const [, ...steps] = [...guide.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) => commands);
  const port = await freePort();
  const script = steps
    .join('')
    .replace('HOST=intel.example.org PORT=8443', `HOST=localhost PORT=${port}`)
    .replace('0.0.0.0', '127.0.0.1');

  // In place of the first step's installation. It notes the server's process, so that the test can end it.
  const { path, remove } = makeFolder();
  mkdirSync(join(path, 'bin'));
  const command = `#!/bin/sh\n[ "$1" = serve ] && echo $$ >pid\nexec '${process.execPath}' '${bin}' "$@"\n`;
  writeFileSync(join(path, 'bin', 'enclave-bridge'), command, { mode: 0o755 });
  onTestFinished(() => {
    process.kill(Number(readFileSync(join(path, 'pid'), 'utf8')), 'SIGKILL');
    remove();
  });
  const env = { PATH: `${join(path, 'bin')}:${process.env.PATH}` };
  const run = (commands) =>
    promisify(execFile)('bash', ['-euc', commands], { cwd: path, env, timeout: 110_000 });

  const { stdout } = await run(script);
  expect(stdout).toMatch(/"name":"Invoice phishing".*198\.51\.100\.7\n$/s);
  const [, secret] = /Secret +(\w+)/.exec(readFileSync(join(path, 'serve.log'), 'utf8'));
  const signIn = await run(
    `curl -si --cacert cert.pem -d name=admin -d secret=${secret} https://localhost:${port}/console/sign-in`,
  );
  expect(signIn.stdout).toMatch(/303 .*HttpOnly; Secure/s);
});
