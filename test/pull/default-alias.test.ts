import { expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { addRedactionTerm } from '../../src/hub/admin/redaction.js';
import { pullScene, tlpOf } from './rig.js';

const A = '203.0.113.7';

/** Every version that an enclave is served with, when its entry is keyed by the alias that it is about to get. */
async function servedWith(entry, gainedLater) {
  const rig = await pullScene({ settings: { collections: { 'member-incidents': entry }, backfill: DAY } });
  addRedactionTerm(rig.hub.db, undefined, { term: 'Acme', category: 'secret' });
  if (gainedLater) await rig.run();
  const enclave = rig.addEnclave('Member Incidents');
  await rig.submit(`Acme saw ${A}`, { enclave });
  await rig.cycle();
  expect(await rig.warnings()).toEqual([]);
  expect((await rig.collection(enclave)).alias).toBe(entry.alias ?? 'member-incidents');
  return (await rig.versions(enclave)).filter(({ type }) => type === 'report' || type === 'indicator');
}

test.each([
  ['at the first start', false],
  ['while serving', true],
])(
  'an entry keyed by the default alias holds from the first object of an enclave met %s',
  async (_, later) => {
    expect(await servedWith({ expose: false }, later)).toEqual([]);
    expect(await servedWith({ expose: false, alias: 'member-incidents' }, later)).toEqual([]);
    expect((await servedWith({ defaultTlp: 'red', alias: 'ours' }, later)).map(tlpOf)).toEqual([
      'red',
      'red',
    ]);
    const redacted = JSON.stringify(await servedWith({ redact: true }, later));
    expect(redacted).toContain(A);
    expect(redacted).not.toContain('Acme');
  },
);
