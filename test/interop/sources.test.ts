import { execFileSync, spawn } from 'node:child_process';
import { pbkdf2Sync } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { startOpenTaxii } from '../bench/taxii/opentaxii.js';
import { indicator } from '../push/objects.js';
import { hosts, setVariable, sourceScene } from '../sources/rig.js';
import { freePort } from '../support/postgres.js';
import { pythonWith } from '../support/python.js';
import { scratchFolder } from '../support/scratch.js';

// Sources against other people's servers and writers.

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));
const COLLECTION = '91a7b528-80eb-42ed-a74d-c6fbd5a26116';
const SLOW = { timeout: 900_000 };

async function startMedallion(release) {
  const python = await pythonWith(beside(`medallion${release}-requirements.txt`));
  const [data, config] = ['data.json', 'config.json'].map((name) => join(scratchFolder(), name));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const collection = {
    id: COLLECTION,
    title: 'Shared',
    can_read: true,
    can_write: true,
    media_types: [],
    objects: [],
    manifest: [],
  };
  const root = {
    information: { title: 'Root', max_content_length: 10_000_000 },
    status: [],
    collections: [collection],
  };
  writeFileSync(
    data,
    JSON.stringify({ '/discovery': { title: 'Medallion', api_roots: [`${url}/root/`] }, root }),
  );
  const backend = {
    module: `medallion.backends${release === 3 ? '' : '.taxii'}.memory_backend`,
    module_class: 'MemoryBackend',
    filename: data,
  };
  const digest = pbkdf2Sync('password', 'salt', 1, 32, 'sha256').toString('hex');
  const auth = {
    module: 'medallion.backends.auth.memory_auth',
    module_class: 'AuthMemoryBackend',
    users: { us: `pbkdf2:sha256:1$salt$${digest}` },
  };
  writeFileSync(
    config,
    JSON.stringify({ backend, auth, users: { us: 'password' }, taxii: { max_page_size: 20 } }),
  );
  const main = 'from medallion.scripts.run import main; main()';
  const child = spawn(python, ['-c', main, '--port', String(port), '--log-level', 'ERROR', config], {
    stdio: 'ignore',
  });
  onTestFinished(() => void child.kill());
  await expect.poll(() => fetch(url).then(Boolean, () => false), { timeout: 60_000 }).toBe(true);
  const stix =
    release === 3 ? 'application/taxii+json;version=2.1' : 'application/vnd.oasis.stix+json; version=2.0';
  const accept = release === 3 ? stix : 'application/vnd.oasis.taxii+json; version=2.0';
  async function call(method, path, body?) {
    const headers = { accept, 'content-type': stix, authorization: `Basic ${btoa('us:password')}` };
    const reply = await fetch(`${url}/root/collections/${COLLECTION}/objects/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    expect(reply.status, await reply.text()).toBeLessThan(300);
  }
  setVariable('PEER', 'password');
  const discovery = `${url}/${release === 3 ? 'taxii2' : 'taxii'}/`;
  return {
    call,
    settings: { url: discovery, format: 'taxii', collection: 'Shared', user: 'us', 'secret-env': 'PEER' },
  };
}

test('medallion 3: objects that share a date are all read, and a deletion is found', SLOW, async () => {
  const [{ call, settings }, { add, poll, blocked }] = [await startMedallion(3), await sourceScene()];
  const all = hosts(130);
  const objects = all.map((name) => indicator(name));
  await call('POST', '', { objects: objects.slice(0, 70) });
  await add(settings);
  expect(await poll()).toMatchObject({ added: 70, notes: [] });
  await call('POST', '', { objects: objects.slice(70) });
  await call('DELETE', `${objects[0].id}/`);
  expect(await poll()).toMatchObject({ added: 60, withdrawn: 1, notes: [] });
  expect(await blocked('feed')).toEqual(all.slice(1));
  expect(await poll()).toMatchObject({ added: 0, changed: 0, withdrawn: 0 });
});

test('medallion 1.1: TAXII 2.0 is read by ranges, and lifted to STIX 2.1', SLOW, async () => {
  const [{ call, settings }, { add, poll, blocked }] = [await startMedallion(1), await sourceScene()];
  const all = hosts(90);
  const old = { spec_version: undefined, pattern_type: undefined, labels: ['malicious-activity'] };
  const post = (names) =>
    call('POST', '', {
      type: 'bundle',
      spec_version: '2.0',
      objects: names.map((name) => indicator(name, old)),
    });
  await post(all.slice(0, 50));
  expect((await add(settings)).preview.notes[0]).toContain('TAXII 2.0');
  expect(await poll()).toMatchObject({ added: 50, notes: [] });
  await post(all.slice(50));
  expect(await poll()).toMatchObject({ added: 40, withdrawn: 0, notes: [] });
  expect(await blocked('feed')).toEqual(all);
});

test('OpenTAXII: every page is read, and the next poll is at rest', SLOW, async () => {
  const server = await startOpenTaxii(6000);
  onTestFinished(server.close);
  const { add, poll } = await sourceScene();
  setVariable('PEER', server.token);
  await add({ url: `${server.url}/taxii2/`, collection: 'Bench', format: 'taxii', 'secret-env': 'PEER' });
  expect(await poll()).toMatchObject({ added: 6000, notes: [] });
  expect(await poll()).toMatchObject({ outcome: 'done', added: 0, changed: 0, withdrawn: 0, notes: [] });
});

test('a feed that PyMISP writes, and a deletion in it', SLOW, async () => {
  const python = await pythonWith(beside('misp-requirements.txt'));
  const { site, add, poll, blocked } = await sourceScene();
  function write(...args) {
    const folder = scratchFolder();
    execFileSync(python, [beside('pymisp_feed.py'), folder, ...args]);
    for (const name of readdirSync(folder)) site.pages[`/${name}`] = readFileSync(join(folder, name));
  }
  const kept = ['5d41402abc4b2a76b9719d911017c592', 'kept.example.com'];
  write();
  await add({ url: site.url, format: 'misp' });
  await poll();
  expect(await blocked('feed')).toEqual(['192.0.2.1', ...kept]);
  write('later');
  await poll();
  expect(await blocked('feed')).toEqual(kept);
});
