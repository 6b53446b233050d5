import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { standardMarking } from '../../src/stix/standard-markings.js';
import { hasShared, sharedFolder } from '../support/shared.js';
import { entryOf } from './objects.js';
import { pushScene } from './rig.js';

const folder = `${sharedFolder}stix-samples/`;
const files = hasShared ? readdirSync(folder).filter((name) => !name.endsWith('.md')) : [];

/** How many objects of a file would break a consumer, by the property at fault. */
const BROKEN = {
  'elevator-apt1-appendix-g.json': { pattern: 45, target_ref: 47 },
  'opencti-platform-dataset.json': { created: 1, is_family: 2, modified: 1, region: 4, result: 1 },
};

// Written apart from the bridge's own parser and tables, so that it can disagree with them.
const PLAIN =
  /^\[(?:(?:domain-name|ipv4-addr|url|email-addr):value|file:hashes\.'?(?:md5|sha-?1|sha-?256)'?) ?= ?'([^'\\]+)'\]$/i;

describe.skipIf(!hasShared)("other publishers' files", () => {
  it('take the APT1 report into the enclave', async () => {
    const rig = await pushScene();
    const body = readFileSync(`${folder}oasis-apt1.json`);
    const sent = JSON.parse(body).objects.find(({ type }) => type === 'report');
    const status = await rig.push(body);
    expect(status).toMatchObject({ status: 'complete', success_count: 76, failure_count: 0 });

    const [upstream, ...others] = await rig.reports();
    expect(others).toEqual([]);
    expect(upstream).toMatchObject({ title: sent.name, tags: [] });
    expect(upstream.values).toEqual(expect.arrayContaining(['223.166.0.0/15', 'hugesoft.org']));
    expect(entryOf(status, sent).message).toContain(upstream.id);
  });

  it.each(files)('%s posts as it is, and again at no cost', async (name) => {
    const rig = await pushScene();
    const body = readFileSync(folder + name);
    const content = JSON.parse(body);
    const status = await rig.push(body);
    const faults = {};
    for (const { message } of status.failures ?? []) {
      const [property] = message.split(' ');
      faults[property] = (faults[property] ?? 0) + 1;
    }
    expect(faults).toEqual(BROKEN[name] ?? {});
    expect(status.status).toBe('complete');

    const failed = new Set(status.failures?.map(({ id }) => id));
    const accepted = (content.objects ?? [content]).filter(({ id }) => !failed.has(id));
    const served = new Map((await rig.served()).map((object) => [object.id, object]));
    expect(served.size).toBe(accepted.length);
    expect(accepted.map(({ id }) => served.get(id))).toEqual(
      accepted.map(
        (object) =>
          standardMarking(object.id) ?? (object.spec_version ? object : expect.objectContaining(object)),
      ),
    );

    const found = new Set((await rig.reports()).flatMap(({ values }) => values.map((v) => v.toLowerCase())));
    const plain = accepted.flatMap(({ pattern }) => PLAIN.exec(pattern)?.[1].toLowerCase() ?? []);
    expect(plain.filter((value) => !found.has(value))).toEqual([]);

    const before = await rig.manifest();
    const calls = await rig.proxy.during(async () =>
      expect((await rig.push(body)).success_count).toBe(status.success_count),
    );
    expect(calls).toEqual([]);
    expect(await rig.manifest()).toEqual(before);
  });
});
